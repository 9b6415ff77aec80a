# Risky patterns. Each is matched against one line, so none follows data.
# tests/test_patterns.py has a case for each.
#
# `languages` are families: js includes TypeScript and pages, c includes C++, `build`
# is Dockerfiles and the like, and `other` is any language that has no semgrep rules.
# A line that has none of the lower-case `keywords` cannot match.
# The items of `regex` are joined. The flawed expression runs from the start of a match
# to the end of that argument.
shared:
  - &code [python, js, c, go, other]
  - &sql (?i:select\s.{1,200}\sfrom\s|insert\s+into\s|update\s+\S+\s+set\s|delete\s+from\s).*
  # Where a value goes. Names of tables and lists of placeholders have to be written in.
  - &value (?:[=<>]|(?i:\blike|\bvalues\s*\())\s*['"]?%?
  # A call of the bare function, not of a method, and not its definition.
  - &bare (?<![\w.>])(?<!def )(?<!function )
  # The first argument is more than one plain string.
  - &computed \(\s*(?!\)|$|(?:"[^"]*"|'[^']*')\s*[,)])

patterns:
  - flaw: sql-injection
    severity: medium
    languages: *code
    keywords: [select, insert, update, delete]
    regex: ['\bf["'']+\s*', *sql, *value, '\{',
            '|(?<!\w)`\s*', *sql, *value, '\$\{',
            '|Sprintf\(["`]\s*', *sql, *value, '%[sv]',
            '|["'']\s*', *sql, *value, '["'']\s*\+\s*\w',
            '|["'']\s*', *sql, *value, '(?:%s|\{).*["'']\s*(?:%\s*[\w(]|\.format\()']
    message: SQL is built from variables, which allows SQL injection. Pass the values as query parameters.

  - flaw: command-injection
    severity: medium
    languages: [python]
    keywords: [shell, system, popen, getoutput]
    regex: ['\bshell\s*=\s*True\b|\b(?:os\.system|os\.popen|getoutput)', *computed]
    message: A shell runs this command, so input in it allows command injection. Pass a list of arguments to subprocess, with no shell.

  - flaw: command-injection
    severity: medium
    languages: [js]
    keywords: [exec]
    regex: ['(?:', *bare, '|\b(?:child_process|cp)\.)exec(?:Sync)?\(\s*(?:`[^`]*?\$\{|[^,"'']*(?:"[^"]*"|''[^'']*'')\s*\+)']
    message: A shell runs a command built from variables, which allows command injection. Use execFile with a list of arguments.

  - flaw: command-injection
    severity: medium
    languages: [go]
    keywords: [exec.command]
    regex: ['exec\.Command(?:Context)?\(.*"(?:/bin/)?(?:ba)?sh",\s*"-c",(?!\s*"[^"]*"\))']
    message: A shell runs a computed command, which allows command injection. Pass the program and its arguments apart.

  # After a macro, semgrep can take this call for a declaration.
  - flaw: command-injection
    severity: high
    languages: [c]
    keywords: [system, popen]
    regex: [*bare, '(?:system|popen)\s*\(\s*(?=argv\s*\[|getenv\s*\()']
    message: Outside input reaches a shell, which allows command injection. Use execv.

  - flaw: command-injection
    severity: medium
    languages: [c]
    keywords: [system, popen]
    regex: [*bare, '(?:system|popen)', *computed]
    message: A shell runs a computed command, which allows command injection. Use execv.

  - flaw: code-injection
    severity: medium
    languages: [python]
    keywords: [eval, exec]
    regex: [*bare, '(?:eval|exec)', *computed]
    message: eval or exec runs computed text as code. Parse the data instead, with json or ast.literal_eval.

  - flaw: code-injection
    severity: medium
    languages: [js]
    keywords: [eval, function]
    regex: ['(?:', *bare, 'eval|\bnew Function)', *computed]
    message: eval or new Function runs computed text as code. Use JSON.parse.

  - flaw: unsafe-deserialization
    severity: medium
    languages: [python]
    keywords: [pickle, marshal, dill, yaml.]
    regex: ['\b(?:c?[pP]ickle|marshal|dill)\.loads?\(|\byaml\.(?:unsafe_load\(|load(?:_all)?\((?!.*(?:Safe|Base)Loader))']
    message: Deserializing untrusted data this way runs arbitrary code. Use JSON, or yaml.safe_load.

  - flaw: buffer-overflow
    severity: high
    languages: [c]
    keywords: [gets, scanf]
    regex: [*bare, '(?:gets\s*\(|f?scanf\s*\((?:\s*\w+,)?\s*"[^"]*%s)']
    message: This call does not bound what it reads, so input can overflow the buffer. Use fgets.

  - flaw: buffer-overflow
    severity: low
    languages: [c]
    keywords: [strc, sprintf]
    regex: [*bare, '(?:str(?:cpy|cat)\s*\((?![^,]*,\s*"[^"]*"\s*\))(?:[^,]*,)?',
            '|v?sprintf\s*\((?![^,]*,\s*"(?:[^"%]|%[-\d.lzh]*[^-\d.lzhs"])*")[^;]*)']
    message: This call does not bound what it writes, so it can overflow the buffer. Use snprintf, or check the length first.

  - flaw: format-string
    severity: medium
    languages: [c]
    keywords: [printf]
    regex: [*bare, 'printf\s*\(\s*[a-z][\w.>\[\]-]*\s*\)']
    message: A variable is used as the format string. Write printf("%s", value).

  - flaw: tls-verification-off
    severity: high
    languages: *code
    keywords: [verif, cert_none, rejectunauthorized]
    regex: ['\bverify\s*=\s*False\b|_create_unverified_context|=\s*ssl\.CERT_NONE',
            '|InsecureSkipVerify\s*[:=]\s*true|rejectUnauthorized\s*:\s*false|SSL_VERIFYPEER\s*,\s*(?:0|false)']
    message: Verification of the certificate or signature is off, so anyone in between can pose as the other side.

  - flaw: cross-site-scripting
    severity: medium
    languages: [js]
    keywords: [html, document.write]
    regex: ['\.(?:inner|outer)HTML\s*\+?=(?!=)(?!\s*(?:"[^"]*"|''[^'']*'')\s*;?\s*$)',
            '(?!\s*[\w.]*(?i:sanitize|escape|createHTML)\w*\()|dangerouslySetInnerHTML|\bdocument\.write\(']
    message: Computed text is inserted as HTML, which allows cross-site scripting. Use textContent, or sanitize it.

  - flaw: path-traversal
    severity: medium
    languages: [python, js]
    keywords: [req]
    regex: ['\b(?:open|send_file|sendFile|readFile(?:Sync)?|path\.join)\(.*\breq(?:uest)?\.(?:args|form|GET|POST|query|params|body)\b']
    message: A file's path comes from the request, so '../' reaches other files. Resolve it, and check that it stays in its directory.

  # As a checksum or an id these are fine, so the line must speak of a secret.
  - flaw: weak-hash
    severity: medium
    languages: *code
    keywords: [md5, sha1]
    regex: ['^(?!.*usedforsecurity\s*=\s*False)(?=.*(?i:passw|pwd|secret|signature|credential)).*?',
            '(?:\bhashlib\.(?:md5\(|sha1\(|new\(["''](?i:md5|sha1))|createHash\(["''](?:md5|sha1)["'']|(?<![\w.])(?:md5|sha1)(?:\.New|\.Sum)?\()']
    message: MD5 and SHA-1 are too weak to protect a secret. Use scrypt or Argon2 for a password, and HMAC with SHA-256 for a signature.

  - flaw: weak-cipher
    severity: medium
    languages: *code
    keywords: [ecb, des, rc4, createcipher]
    regex: ['\bMODE_ECB\b|\bmodes\.ECB\(|\b(?:DES|ARC4)\.new\(|\b(?:des|rc4)\.NewCipher\(|\bcreateCipher\(',
            '|createCipheriv\(["''](?:des|rc4|[\w-]+-ecb)|\bEVP_(?:des_cbc|rc4|\w+_ecb)\(']
    message: This cipher or mode does not keep data secret. Use AES-GCM with a new nonce for each message.

  - flaw: timing-attack
    severity: low
    languages: [python, js, go]
    keywords: [hmac, signature]
    regex: ['(?i:\b(?:expected|computed|calculated)_?(?:hmac|signature))\s*[!=]==?\s*(?!None|null|nil|undefined)[a-zA-Z]',
            '|[!=]==?\s*(?:(?i:(?:expected|computed|calculated)_?(?:hmac|signature))\b|hmac\.new\(|crypto\.createHmac\()']
    message: The time that this comparison takes shows how much of a forged signature is right. Use hmac.compare_digest, crypto.timingSafeEqual or hmac.Equal.

  - flaw: insecure-download
    severity: medium
    languages: [bash, build, python, js, go]
    keywords: ['http://']
    regex: ['\bhttp://(?!localhost|127\.|[\w.-]*(?:example|\.test\b|\.local\b))[\w-]+\.[^\s"''`]+\.(?:exe|msi|dmg|pkg|sh|jar)(?=["''`\s]|$)']
    message: A program is downloaded over plain HTTP, so anyone in between can replace it. Use HTTPS.

  - flaw: weak-random
    severity: medium
    languages: [python, js]
    keywords: [random]
    regex: ['(?i:token|secret|password|nonce|salt)\w*\s*=.*\b(?:random\.(?:rand|choice)|Math\.random)']
    message: A secret is made with a predictable generator. Use secrets or crypto.

  - flaw: debug-mode
    severity: medium
    languages: [python]
    keywords: [debug]
    regex: ['\.run\(.*\bdebug\s*=\s*True\b']
    message: The debugger lets anyone who reaches the server run code on it.

  - flaw: insecure-temporary-file
    severity: low
    languages: [python, c]
    keywords: [mktemp, tmpnam]
    regex: ['(?:\btempfile\.|(?<![\w.]))(?:mktemp|tmpnam)\(']
    message: Another user can take this name before it is opened. Use mkstemp.

  - flaw: download-piped-to-shell
    severity: medium
    languages: [bash, build]
    keywords: [curl, wget]
    regex: ['\b(?:curl|wget)\b[^|]*\|\s*(?:sudo\s+)?(?:ba|z)?sh\b']
    message: A download is run unchecked. Save it, and check its hash first.

  - flaw: world-writable
    severity: medium
    languages: [bash, build, python, js, c, go, other]
    keywords: [chmod]
    regex: ['\bchmod\b.*\b(?:0o?)?777\b']
    message: Every user can change this file. Give it a narrower mode.
