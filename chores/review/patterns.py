"""Risky patterns. Each is matched against one line, so none follows data."""

from typing import NamedTuple

from chores.review.languages import BUILD_FILE, OTHER

# Families of languages.
PYTHON, JAVASCRIPT, C, GO = ("python",), ("js",), ("c",), ("go",)
SHELL = ("bash", BUILD_FILE)
CODE = (*PYTHON, *JAVASCRIPT, *C, *GO, OTHER)


class Pattern(NamedTuple):
    flaw: str
    severity: str
    languages: tuple[str, ...]
    # In lower case, with spaces between. A line that has none of them cannot match.
    keywords: str
    # The flawed expression runs from the start of a match to the end of that argument.
    regex: str
    message: str


_SQL = (
    r"(?i:select\s.{1,200}\sfrom\s|insert\s+into\s|update\s+\S+\s+set\s"
    r"|delete\s+from\s)"
)
# Where a value goes. Names of tables and lists of placeholders have to be written in.
_VALUE = r"""(?:[=<>]|(?i:\blike|\bvalues\s*\())\s*['"]?%?"""
# A call of the bare function, not of a method, and not its definition.
_BARE = r"(?<![\w.>])(?<!def )(?<!function )"
# The first argument is more than one plain string.
_COMPUTED = r"""\(\s*(?!\)|$|(?:"[^"]*"|'[^']*')\s*[,)])"""

PATTERNS = (
    Pattern(
        "sql-injection",
        "medium",
        CODE,
        "select insert update delete",
        rf"""\bf["']+\s*{_SQL}.*{_VALUE}\{{|(?<!\w)`\s*{_SQL}.*{_VALUE}\$\{{"""
        rf"""|Sprintf\(["`]\s*{_SQL}.*{_VALUE}%[sv]|["']\s*{_SQL}.*{_VALUE}["']\s*\+\s*\w"""
        rf"""|["']\s*{_SQL}.*{_VALUE}(?:%s|\{{).*["']\s*(?:%\s*[\w(]|\.format\()""",
        "SQL is built from variables, which allows SQL injection. Pass the values "
        "as query parameters.",
    ),
    Pattern(
        "command-injection",
        "medium",
        PYTHON,
        "shell system popen getoutput",
        rf"\bshell\s*=\s*True\b|\b(?:os\.system|os\.popen|getoutput){_COMPUTED}",
        "A shell runs this command, so input in it allows command injection. Pass "
        "a list of arguments to subprocess, with no shell.",
    ),
    Pattern(
        "command-injection",
        "medium",
        JAVASCRIPT,
        "exec",
        rf"""(?:{_BARE}|\b(?:child_process|cp)\.)exec(?:Sync)?\(\s*(?:`[^`]*?\$\{{|[^,"']*(?:"[^"]*"|'[^']*')\s*\+)""",
        "A shell runs a command built from variables, which allows command "
        "injection. Use execFile with a list of arguments.",
    ),
    Pattern(
        "command-injection",
        "medium",
        GO,
        "exec.command",
        r'exec\.Command(?:Context)?\(.*"(?:/bin/)?(?:ba)?sh",\s*"-c",(?!\s*"[^"]*"\))',
        "A shell runs a computed command, which allows command injection. Pass the "
        "program and its arguments apart.",
    ),
    # After a macro, semgrep can take this call for a declaration.
    Pattern(
        "command-injection",
        "high",
        C,
        "system popen",
        rf"{_BARE}(?:system|popen)\s*\(\s*(?=argv\s*\[|getenv\s*\()",
        "Outside input reaches a shell, which allows command injection. Use execv.",
    ),
    Pattern(
        "command-injection",
        "medium",
        C,
        "system popen",
        rf"{_BARE}(?:system|popen){_COMPUTED}",
        "A shell runs a computed command, which allows command injection. Use execv.",
    ),
    Pattern(
        "code-injection",
        "medium",
        PYTHON,
        "eval exec",
        rf"{_BARE}(?:eval|exec){_COMPUTED}",
        "eval or exec runs computed text as code. Parse the data instead, with "
        "json or ast.literal_eval.",
    ),
    Pattern(
        "code-injection",
        "medium",
        JAVASCRIPT,
        "eval function",
        rf"(?:{_BARE}eval|\bnew Function){_COMPUTED}",
        "eval or new Function runs computed text as code. Use JSON.parse.",
    ),
    Pattern(
        "unsafe-deserialization",
        "medium",
        PYTHON,
        "pickle marshal dill yaml.",
        r"\b(?:c?[pP]ickle|marshal|dill)\.loads?\("
        r"|\byaml\.(?:unsafe_load\(|load(?:_all)?\((?!.*(?:Safe|Base)Loader))",
        "Deserializing untrusted data this way runs arbitrary code. Use JSON, or "
        "yaml.safe_load.",
    ),
    Pattern(
        "buffer-overflow",
        "high",
        C,
        "gets scanf",
        rf'{_BARE}(?:gets\s*\(|f?scanf\s*\((?:\s*\w+,)?\s*"[^"]*%s)',
        "This call does not bound what it reads, so input can overflow the buffer. "
        "Use fgets.",
    ),
    Pattern(
        "buffer-overflow",
        "low",
        C,
        "strc sprintf",
        rf'{_BARE}(?:str(?:cpy|cat)\s*\((?![^,]*,\s*"[^"]*"\s*\))(?:[^,]*,)?'
        r'|v?sprintf\s*\((?![^,]*,\s*"(?:[^"%]|%[-\d.lzh]*[^-\d.lzhs"])*")[^;]*)',
        "This call does not bound what it writes, so it can overflow the buffer. "
        "Use snprintf, or check the length first.",
    ),
    Pattern(
        "format-string",
        "medium",
        C,
        "printf",
        rf"{_BARE}printf\s*\(\s*[a-z][\w.>\[\]-]*\s*\)",
        'A variable is used as the format string. Write printf("%s", value).',
    ),
    Pattern(
        "tls-verification-off",
        "high",
        CODE,
        "verif cert_none rejectunauthorized",
        r"\bverify\s*=\s*False\b|_create_unverified_context|=\s*ssl\.CERT_NONE"
        r"|InsecureSkipVerify\s*[:=]\s*true|rejectUnauthorized\s*:\s*false"
        r"|SSL_VERIFYPEER\s*,\s*(?:0|false)",
        "Verification of the certificate or signature is off, so anyone in "
        "between can pose as the other side.",
    ),
    Pattern(
        "cross-site-scripting",
        "medium",
        JAVASCRIPT,
        "html document.write",
        r"""\.(?:inner|outer)HTML\s*\+?=(?!=)(?!\s*(?:"[^"]*"|'[^']*')\s*;?\s*$)"""
        r"(?!\s*[\w.]*(?i:sanitize|escape|createHTML)\w*\()"
        r"|dangerouslySetInnerHTML|\bdocument\.write\(",
        "Computed text is inserted as HTML, which allows cross-site scripting. Use "
        "textContent, or sanitize it.",
    ),
    Pattern(
        "path-traversal",
        "medium",
        PYTHON + JAVASCRIPT,
        "req",
        r"\b(?:open|send_file|sendFile|readFile(?:Sync)?|path\.join)\("
        r".*\breq(?:uest)?\.(?:args|form|GET|POST|query|params|body)\b",
        "A file's path comes from the request, so '../' reaches other files. "
        "Resolve it, and check that it stays in its directory.",
    ),
    Pattern(
        "weak-hash",
        "low",
        CODE,
        "md5 sha1",
        r"""\bhashlib\.(?:md5|sha1)\((?!.*usedforsecurity\s*=\s*False)"""
        r"""|createHash\(["'](?:md5|sha1)["']|\b(?:md5|sha1)\.(?:New|Sum)\(""",
        "MD5 and SHA-1 can be forged. If that matters here, use SHA-256, or scrypt or "
        "Argon2 for passwords.",
    ),
    Pattern(
        "weak-random",
        "medium",
        PYTHON + JAVASCRIPT,
        "random",
        r"(?i:token|secret|password|nonce|salt)\w*\s*=.*\b(?:random\.(?:rand|choice)|Math\.random)",
        "A secret is made with a predictable generator. Use secrets or crypto.",
    ),
    Pattern(
        "debug-mode",
        "medium",
        PYTHON,
        "debug",
        r"\.run\(.*\bdebug\s*=\s*True\b",
        "The debugger lets anyone who reaches the server run code on it.",
    ),
    Pattern(
        "insecure-temporary-file",
        "low",
        PYTHON + C,
        "mktemp tmpnam",
        r"(?:\btempfile\.|(?<![\w.]))(?:mktemp|tmpnam)\(",
        "Another user can take this name before it is opened. Use mkstemp.",
    ),
    Pattern(
        "download-piped-to-shell",
        "medium",
        SHELL,
        "curl wget",
        r"\b(?:curl|wget)\b[^|]*\|\s*(?:sudo\s+)?(?:ba|z)?sh\b",
        "A download is run unchecked. Save it, and check its hash first.",
    ),
    Pattern(
        "world-writable",
        "medium",
        SHELL + CODE,
        "chmod",
        r"\bchmod\b.*\b(?:0o?)?777\b",
        "Every user can change this file. Give it a narrower mode.",
    ),
)
