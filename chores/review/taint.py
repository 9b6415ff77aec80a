"""Finds taint sources (outside input) and sinks (risky calls) with regexes.

These stand in for semgrep's rules where it cannot parse, or cannot see the whole file.
"""

import functools
import re
from collections import Counter

from chores.review import languages, semgrep
from chores.review.snippet import Snippet
from chores.review.syntax.outline import Outline, mask, unformatted

# No rule can match code that has no word of these two, whether or not it parses.
SOURCE_WORDS = re.compile(
    r"\breq(?:uest)?\s*\.|\bctx\s*\.\s*(?:query|params|body|cookies|request)|\blocation\b"
    r"|\.URL\b|Value\(|\bVars\b|URLParam|gin\.Context|\bargv\b|getenv|fgets|\b(?:f?read|recv)\s*\("
    r"|\.(?:GET|POST|COOKIES|META|Header|GetHeader)\b"
    r"|\.get_\w*arguments?\(|\b(?:c|ctx)\.(?:Query|Param)|\bcreateServer\(|\bdo_(?:GET|POST)\b"
    r"""|\.(?:route|get|post|put|patch|delete|all|use|websocket)\(\s*["'`]/"""
)
SINK_WORDS = re.compile(
    r"(?i)\b(?:system|popen|eval|exec(?:file)?(?:sync)?|spawn(?:sync)?|free|curl|wget|rm|sizeof|nan)\b"
    r"|get(?:status)?output|subprocess|child_?process|shell\s*[=:]|new\s+function"
    r"|sh[\"']\s*,"
    r"|pickle|marshal|dill|yaml\b|verify|cert_none|unverified|insecure|unauthorized"
    r"|(?:inner|outer|adjacent|__)html|document\.write|c_str|\bdefer\b.*\bbody"
    r"|[\"'`]\s*(?:select|insert\s+into|update\s+\S+\s+set|delete\s+from)\s|=\s*(?:\[\]|\{\})\s*[,)]"
    r"|\b(?:where|and|or)\s+[\w.]+\s*(?:=|like)\s*'|\.(?:execute\w*|query|where)\(\s*[^\s)]"
    r"|\bvm\.run|(?-i:\bFunction\(|\bTemplate\(|\bMarkup\()|template(?:_string|\.html)|mark_safe"
    r"|jinja2|\.html\(|\$\([^'\")]|\.append\(\s*[\"'`]<|javascript:|\.replace\(\s*[/\"']['\"<.\\]"
    r"|tarfile|namelist|entryname|[\"']entry[\"']|range \w+\.File\b|\.Next\(\)|readdir|endian\.uint"
    r"|resolve_entities|external_ges|noent\b|\bcors\(|set_cookie|new buffer\(|\brand(?:om)?\.|math\.random"
)
# A call that runs a command, code or SQL.
EXECUTING_CALL = re.compile(
    r"\b(?:system|popen|eval|exec(?:Sync|ute)?|spawn|Function|get(?:status)?output"
    r"|Command(?:Context)?|(?:subprocess|pickle|yaml)\.\w+|query)\s*\("
)
# One of those, or any other that outside input makes dangerous, in any language.
RISKY_CALL = re.compile(
    rf"{EXECUTING_CALL.pattern}|\b(?:shell_exec|passthru|spawnSync|marshal\.\w+"
    r"|document\.write|insertAdjacentHTML|open|send(?:_file|File)?|readFile(?:Sync)?"
    r"|strc(?:py|at)|s?printf)\s*\(|\.(?:inner|outer)HTML\s*\+?=|\bsystem +(?:params|\$)"
)
# How PHP, Ruby, Perl and Java read a request.
SOURCE_WITHOUT_RULES = re.compile(
    r"\$_(?:GET|POST|REQUEST|COOKIE)\b|\bparams\[:|->param\(|\.getParameter\("
)

# The line ends that a formatter puts inside a statement.
_WRAPPING = re.compile(r"(?<=[(\[,=+%\\])\s*+|(?<!\s)\s*+(?=[+%.])")
_CALLED_OR_ASSIGNED = re.compile(r"\b(?!return\b)\w++(?=\s*(?:\(|[:+]?=(?!=)))")
# How far back in a statement to look for where its input goes.
_MAX_LOOKBEHIND = 300


@functools.cache
def sources() -> dict[str, re.Pattern[str]]:
    """The `source-regex` of each file of rules, by its family of languages."""
    return {
        languages.family(file["rules"][0]["languages"][0]): re.compile("".join(parts))
        for file in semgrep.rule_files()
        if (parts := file.get("source-regex"))
    }


def _reads(source: re.Pattern[str], text: str) -> Counter[tuple[str, ...]]:
    """Counts each read of input, with the names that it is passed or assigned to."""
    text = _WRAPPING.sub("", text)
    reads: Counter[tuple[str, ...]] = Counter()
    for read in source.finditer(text):
        before = text[max(0, read.start() - _MAX_LOOKBEHIND) : read.start()]
        statement = re.split(r"[;\n]", before)[-1]
        # What becomes of a risky call's result does not change what reaches the call.
        calls = [sink.start() for sink in SINK_WORDS.finditer(statement)]
        names = _CALLED_OR_ASSIGNED.findall(statement, max(calls, default=0))
        reads[*names, unformatted(read[0])] += 1
    return reads


def _texts(outline: Outline) -> tuple[str, str]:
    """A hunk may begin inside a string, so its lines are also taken one by one."""
    lines = (mask(outline.language, line, strings=False) for line in outline.lines)
    return outline.masked, "\n".join(lines)


def adds_source(snippet: Snippet) -> bool:
    """The change reads more outside input, or gives it to another name or call."""
    source = sources().get(languages.family(snippet.new.code_language))
    if not source or not source.search("\n".join(snippet.new.lines)):
        return False
    pairs = zip(_texts(snippet.old.outline), _texts(snippet.new.outline), strict=True)
    return any(_reads(source, new) - _reads(source, old) for old, new in pairs)
