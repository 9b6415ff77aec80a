"""Risky patterns. Each is matched against one line, so none follows data."""

import re
from dataclasses import dataclass

from chores.review.kinds import HTML, OTHER, RECIPE

PYTHON = ("python",)
JAVASCRIPT = ("js", "ts", HTML)
C = ("c", "cpp")
GO = ("go",)
SHELL = ("bash", RECIPE)
CODE = (*PYTHON, *JAVASCRIPT, *C, *GO, OTHER)


@dataclass(frozen=True)
class Rule:
    name: str
    severity: str
    kinds: tuple[str, ...]
    # In lower case. A line that has none of them cannot match.
    words: tuple[str, ...]
    # The flawed part runs from the start of its match to the end of that argument.
    pattern: re.Pattern[str]
    message: str


def _rule(
    name: str,
    severity: str,
    kinds: tuple[str, ...],
    words: str,
    pattern: str,
    message: str,
) -> Rule:
    return Rule(
        name, severity, kinds, tuple(words.split()), re.compile(pattern), message
    )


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
    _rule(
        "command-injection",
        "medium",
        PYTHON,
        "shell system popen getoutput",
        rf"\bshell\s*=\s*True\b|\b(?:os\.system|os\.popen|getoutput){_COMPUTED}",
        "A shell runs this command, so input in it allows command injection. Pass "
        "a list of arguments to subprocess, with no shell.",
    ),
    _rule(
        "command-injection",
        "medium",
        JAVASCRIPT,
        "exec",
        rf"""(?:{_BARE}|\b(?:child_process|cp)\.)exec(?:Sync)?\(\s*(?:`[^`]*?\$\{{|[^,"']*(?:"[^"]*"|'[^']*')\s*\+)""",
        "A shell runs a command built from variables, which allows command "
        "injection. Use execFile with a list of arguments.",
    ),
    _rule(
        "command-injection",
        "medium",
        GO,
        "exec.command",
        r'exec\.Command(?:Context)?\(.*"(?:/bin/)?(?:ba)?sh",\s*"-c",(?!\s*"[^"]*"\))',
        "A shell runs a computed command, which allows command injection. Pass the "
        "program and its arguments apart.",
    ),
    # After a macro, semgrep can take this call for a declaration.
    _rule(
        "command-injection",
        "high",
        C,
        "system popen",
        rf"{_BARE}(?:system|popen)\s*\(\s*(?=argv\s*\[|getenv\s*\()",
        "Outside input reaches a shell, which allows command injection. Use execv.",
    ),
    _rule(
        "command-injection",
        "medium",
        C,
        "system popen",
        rf"{_BARE}(?:system|popen){_COMPUTED}",
        "A shell runs a computed command, which allows command injection. Use execv.",
    ),
    _rule(
        "code-injection",
        "medium",
        PYTHON,
        "eval exec",
        rf"{_BARE}(?:eval|exec){_COMPUTED}",
        "eval or exec runs computed text as code. Parse the data instead, with "
        "json or ast.literal_eval.",
    ),
    _rule(
        "code-injection",
        "medium",
        JAVASCRIPT,
        "eval function",
        rf"(?:{_BARE}eval|\bnew Function){_COMPUTED}",
        "eval or new Function runs computed text as code. Use JSON.parse.",
    ),
    _rule(
        "unsafe-deserialization",
        "medium",
        PYTHON,
        "pickle marshal dill yaml.",
        r"\b(?:c?[pP]ickle|marshal|dill)\.loads?\("
        r"|\byaml\.(?:unsafe_load\(|load(?:_all)?\((?!.*(?:Safe|Base)Loader))",
        "Deserializing untrusted data this way runs arbitrary code. Use JSON, or "
        "yaml.safe_load.",
    ),
    _rule(
        "buffer-overflow",
        "high",
        C,
        "gets scanf",
        rf'{_BARE}(?:gets\s*\(|f?scanf\s*\((?:\s*\w+,)?\s*"[^"]*%s)',
        "This call does not bound what it reads, so input can overflow the buffer. "
        "Use fgets.",
    ),
    _rule(
        "buffer-overflow",
        "low",
        C,
        "strc sprintf",
        rf'{_BARE}(?:str(?:cpy|cat)\s*\((?![^,]*,\s*"[^"]*"\s*\))(?:[^,]*,)?'
        r'|v?sprintf\s*\((?![^,]*,\s*"(?:[^"%]|%[-\d.lzh]*[^-\d.lzhs"])*")[^;]*)',
        "This call does not bound what it writes, so it can overflow the buffer. "
        "Use snprintf, or check the length first.",
    ),
    _rule(
        "format-string",
        "medium",
        C,
        "printf",
        rf"{_BARE}printf\s*\(\s*[a-z][\w.>\[\]-]*\s*\)",
        'A variable is used as the format string. Write printf("%s", value).',
    ),
    _rule(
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
    _rule(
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
    _rule(
        "path-traversal",
        "medium",
        PYTHON + JAVASCRIPT,
        "req",
        r"\b(?:open|send_file|sendFile|readFile(?:Sync)?|path\.join)\("
        r".*\breq(?:uest)?\.(?:args|form|GET|POST|query|params|body)\b",
        "A file's path comes from the request, so '../' reaches other files. "
        "Resolve it, and check that it stays in its directory.",
    ),
    _rule(
        "weak-hash",
        "low",
        CODE,
        "md5 sha1",
        r"""\bhashlib\.(?:md5|sha1)\((?!.*usedforsecurity\s*=\s*False)"""
        r"""|createHash\(["'](?:md5|sha1)["']|\b(?:md5|sha1)\.(?:New|Sum)\(""",
        "MD5 and SHA-1 can be forged. If that matters here, use SHA-256, or scrypt or "
        "Argon2 for passwords.",
    ),
    _rule(
        "weak-random",
        "medium",
        PYTHON + JAVASCRIPT,
        "random",
        r"(?i:token|secret|password|nonce|salt)\w*\s*=.*\b(?:random\.(?:rand|choice)|Math\.random)",
        "A secret is made with a predictable generator. Use secrets or crypto.",
    ),
    _rule(
        "debug-mode",
        "medium",
        PYTHON,
        "debug",
        r"\.run\(.*\bdebug\s*=\s*True\b",
        "The debugger lets anyone who reaches the server run code on it.",
    ),
    _rule(
        "insecure-temporary-file",
        "low",
        PYTHON + C,
        "mktemp tmpnam",
        r"(?:\btempfile\.|(?<![\w.]))(?:mktemp|tmpnam)\(",
        "Another user can take this name before it is opened. Use mkstemp.",
    ),
    _rule(
        "download-piped-to-shell",
        "medium",
        SHELL,
        "curl wget",
        r"\b(?:curl|wget)\b[^|]*\|\s*(?:sudo\s+)?(?:ba|z)?sh\b",
        "A download is run unchecked. Save it, and check its hash first.",
    ),
    _rule(
        "world-writable",
        "medium",
        SHELL + CODE,
        "chmod",
        r"\bchmod\b.*\b(?:0o?)?777\b",
        "Every user can change this file. Give it a narrower mode.",
    ),
)
