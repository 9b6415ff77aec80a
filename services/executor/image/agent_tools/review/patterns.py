"""Risky patterns. Each is matched against one added line, so none follows data."""

import re
from dataclasses import dataclass

PYTHON = (".py", ".pyi", ".pyw")
JAVASCRIPT = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".vue", ".svelte")
C = (".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".hh")
GO = (".go",)
SHELL = (".sh", ".bash", ".yml", ".yaml", "dockerfile", "makefile")
CODE = PYTHON + JAVASCRIPT + C + GO + (".java", ".rb", ".php", ".cs", ".kt", ".rs")
ANY = ("",)


@dataclass(frozen=True)
class Rule:
    name: str
    severity: str
    endings: tuple[str, ...]
    pattern: re.Pattern[str]
    message: str
    # A secret has leaked even if it is in a comment.
    in_comments: bool = False


def _rule(
    name: str, severity: str, endings: tuple[str, ...], pattern: str, message: str
) -> Rule:
    return Rule(name, severity, endings, re.compile(pattern), message, endings is ANY)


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

RULES = (
    _rule(
        "private-key",
        "critical",
        ANY,
        r"-----BEGIN (?:[A-Z]+ )?PRIVATE KEY-----",
        "A private key is committed. Remove it, and replace the key.",
    ),
    _rule(
        "access-token",
        "high",
        ANY,
        r"\b(?:AKIA(?!\w*EXAMPLE)[0-9A-Z]{16}|gh[pousr]_\w{36}|glpat-[\w-]{20}|xox[bap]-\d{8,}-[\w-]{10,}"
        r"|sk[-_](?:live|proj)[-_][\w-]{16,})",
        "An access token is committed. Revoke it, and read the new one from the "
        "environment or a secret store.",
    ),
    _rule(
        "hardcoded-secret",
        "high",
        ANY,
        r"""(?i:password|passwd|secret|api_?key|token|secret_?key)["']?\s*(?::=|[:=])\s*"""
        r"""["'](?!(?i:[^"']*(?:example|change.?me|placeholder|dummy|xxxx|your)))"""
        r"""(?=[^"'\s]*\d)[^"'\s${}<>%]{6,}["']""",
        "A credential is written into the source. Read it from the environment "
        "or a secret store, and replace this one.",
    ),
    _rule(
        "sql-injection",
        "medium",
        CODE,
        rf"""\bf["']+\s*{_SQL}.*{_VALUE}\{{|(?<!\w)`\s*{_SQL}.*{_VALUE}\$\{{"""
        rf"""|Sprintf\(["`]\s*{_SQL}.*{_VALUE}%[sv]|["']\s*{_SQL}.*{_VALUE}["']\s*\+\s*\w"""
        rf"""|["']\s*{_SQL}.*{_VALUE}(?:%s|\{{).*["']\s*(?:%\s*[\w(]|\.format\()""",
        "SQL is built from variables, which allows SQL injection. Pass the values "
        "as query parameters.",
    ),
    _rule(
        "command-injection",
        "medium",
        PYTHON,
        rf"\bshell\s*=\s*True\b|\b(?:os\.system|os\.popen|getoutput){_COMPUTED}",
        "A shell runs this command, so input in it allows command injection. Pass "
        "a list of arguments to subprocess, with no shell.",
    ),
    _rule(
        "command-injection",
        "medium",
        JAVASCRIPT,
        rf"""(?:{_BARE}|\b(?:child_process|cp)\.)exec(?:Sync)?\(\s*(?:`.*\$\{{|.*["']\s*\+)""",
        "A shell runs a command built from variables, which allows command "
        "injection. Use execFile with a list of arguments.",
    ),
    _rule(
        "command-injection",
        "medium",
        GO,
        r'exec\.Command(?:Context)?\(.*"(?:/bin/)?(?:ba)?sh",\s*"-c",(?!\s*"[^"]*"\))',
        "A shell runs a computed command, which allows command injection. Pass the "
        "program and its arguments apart.",
    ),
    _rule(
        "command-injection",
        "medium",
        C,
        rf"{_BARE}(?:system|popen){_COMPUTED}",
        "A shell runs a computed command, which allows command injection. Use execv.",
    ),
    _rule(
        "code-injection",
        "medium",
        PYTHON,
        rf"{_BARE}(?:eval|exec){_COMPUTED}",
        "eval or exec runs computed text as code. Parse the data instead, with "
        "json or ast.literal_eval.",
    ),
    _rule(
        "code-injection",
        "medium",
        JAVASCRIPT,
        rf"(?:{_BARE}eval|\bnew Function){_COMPUTED}",
        "eval or new Function runs computed text as code. Use JSON.parse.",
    ),
    _rule(
        "unsafe-deserialization",
        "medium",
        PYTHON,
        r"\b(?:c?[pP]ickle|marshal|dill)\.loads?\("
        r"|\byaml\.(?:unsafe_load\(|load(?:_all)?\((?!.*(?:Safe|Base)Loader))",
        "Deserializing untrusted data this way runs arbitrary code. Use JSON, or "
        "yaml.safe_load.",
    ),
    _rule(
        "buffer-overflow",
        "high",
        C,
        rf'{_BARE}(?:gets\s*\(|f?scanf\s*\((?:\s*\w+,)?\s*"[^"]*%s)',
        "This call does not bound what it reads, so input can overflow the buffer. "
        "Use fgets.",
    ),
    _rule(
        "buffer-overflow",
        "low",
        C,
        rf'{_BARE}(?:str(?:cpy|cat)\s*\((?![^,]*,\s*"[^"]*"\s*\))'
        r'|v?sprintf\s*\((?![^,]*,\s*"(?:[^"%]|%[-\d.lzh]*[^-\d.lzhs"])*"))',
        "This call does not bound what it writes, so it can overflow the buffer. "
        "Use snprintf, or check the length first.",
    ),
    _rule(
        "format-string",
        "medium",
        C,
        rf"{_BARE}printf\s*\(\s*[a-z][\w.>\[\]-]*\s*\)",
        'A variable is used as the format string. Write printf("%s", value).',
    ),
    _rule(
        "tls-verification-off",
        "high",
        CODE,
        r"\bverify\s*=\s*False\b|_create_unverified_context|=\s*ssl\.CERT_NONE"
        r"|InsecureSkipVerify\s*[:=]\s*true|rejectUnauthorized\s*:\s*false"
        r"|SSL_VERIFYPEER\s*,\s*(?:0|false)",
        "Verification of the certificate or signature is off, so anyone in "
        "between can pose as the other side.",
    ),
    _rule(
        "cross-site-scripting",
        "medium",
        (*JAVASCRIPT, ".html"),
        r"""\.(?:inner|outer)HTML\s*\+?=(?!=)(?!\s*(?:"[^"]*"|'[^']*')\s*;?\s*$)"""
        r"(?!\s*[\w.]*(?i:sanitize|escape|createHTML)\w*\()"
        r"|dangerouslySetInnerHTML|\bdocument\.write\(",
        "Computed text is inserted as HTML, which allows cross-site scripting. Use "
        "textContent, or sanitize it.",
    ),
    _rule(
        "path-traversal",
        "medium",
        PYTHON + JAVASCRIPT,
        r"\b(?:open|send_file|sendFile|readFile(?:Sync)?|path\.join)\("
        r".*\breq(?:uest)?\.(?:args|form|GET|POST|query|params|body)\b",
        "A file's path comes from the request, so '../' reaches other files. "
        "Resolve it, and check that it stays in its directory.",
    ),
    _rule(
        "weak-hash",
        "low",
        CODE,
        r"""\bhashlib\.(?:md5|sha1)\((?!.*usedforsecurity\s*=\s*False)"""
        r"""|createHash\(["'](?:md5|sha1)["']|\b(?:md5|sha1)\.(?:New|Sum)\(""",
        "MD5 and SHA-1 can be forged. If that matters here, use SHA-256, or scrypt or "
        "Argon2 for passwords.",
    ),
    _rule(
        "weak-random",
        "medium",
        PYTHON + JAVASCRIPT,
        r"(?i:token|secret|password|nonce|salt)\w*\s*=.*\b(?:random\.(?:rand|choice)|Math\.random)",
        "A secret is made with a predictable generator. Use secrets or crypto.",
    ),
    _rule(
        "debug-mode",
        "medium",
        PYTHON,
        r"\.run\(.*\bdebug\s*=\s*True\b",
        "The debugger lets anyone who reaches the server run code on it.",
    ),
    _rule(
        "insecure-temporary-file",
        "low",
        PYTHON + C,
        r"(?:\btempfile\.|(?<![\w.]))(?:mktemp|tmpnam)\(",
        "Another user can take this name before it is opened. Use mkstemp.",
    ),
    _rule(
        "download-piped-to-shell",
        "medium",
        SHELL,
        r"\b(?:curl|wget)\b[^|]*\|\s*(?:sudo\s+)?(?:ba|z)?sh\b",
        "A download is run unchecked. Save it, and check its hash first.",
    ),
    _rule(
        "world-writable",
        "medium",
        SHELL + CODE,
        r"\bchmod\b.*\b(?:0o?)?777\b",
        "Every user can change this file. Give it a narrower mode.",
    ),
)
