"""Tells what a file is. Its content can make it code whatever its name is.

A kind is a language that semgrep has rules for, or one of the names below.
"""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

# A page or a component, whose scripts are JavaScript.
HTML = "html"
# A file that holds shell commands, such as a Dockerfile. The patterns cover it.
RECIPE = "recipe"
# Code in a language that has no rules.
OTHER = "other"
# Prose, data or a picture.
DATA = "data"
UNKNOWN = "unknown"

_ENDINGS = {
    "python": "py pyi pyw wsgi asgi tac rpy",
    "js": "js jsx mjs cjs es6 jsm gs",
    "ts": "ts tsx mts cts",
    "go": "go",
    "c": "c",
    "cpp": "h cc cpp cxx c++ hpp hh hxx h++ inl ipp tcc tpp cppm ixx cu cuh ino",
    "bash": "sh bash bats ksh dash envrc bashrc bash_profile profile",
    HTML: "html htm xhtml vue svelte",
    RECIPE: "yml yaml dockerfile containerfile mk mak am service",
    OTHER: """java kt kts scala groovy gradle clj cljs rb rake gemspec erb php phtml
        pl pm cs cshtml razor vb vbs fs rs swift m mm dart lua r jl ex exs erl hs ml
        nim zig d v sol tcl awk ps1 psm1 bat cmd zsh zshrc vim vimrc fish csh sql coffee ejs pug jsp
        asp aspx astro ipynb pyx pxd pth s asm f f90 pas y l m4 ac cmake bzl nix tf
        el lisp scm pyc pyo pyd pyz so dll dylib exe o a class jar war wasm node whl
        egg pkl pickle""",
    DATA: """md mdx markdown rst adoc asciidoc txt text tex org pod rtf man 1 2 3 4 5
        6 7 8 9 po pot mo json jsonl jsonc json5 ndjson geojson map toml ini cfg conf
        properties env lock lockb sum mod work xml xsd plist csv tsv log snap golden
        out diff patch proto graphql gql css scss sass less j2 jinja jinja2 hbs
        mustache rss atom opml ics pem crt cer der key pub asc sig svg png jpg jpeg
        gif webp avif bmp ico icns tif tiff psd pdf woff woff2 ttf otf eot mp3 mp4
        ogg wav webm mov doc docx xls xlsx ppt pptx odt ods db sqlite parquet
        webmanifest supp""",
}
_BY_ENDING = {end: kind for kind, ends in _ENDINGS.items() for end in ends.split()}
# These come before the endings.
_CODE_NAMES = {
    "python": r"sconstruct|sconscript|wscript",
    OTHER: r"cmakelists\.txt|jenkinsfile|rakefile|gemfile|vagrantfile|meson\.build",
}
# These come after them.
_NAMES = {
    RECIPE: r"(?:docker|container|(?:gnu)?make|just|proc)file(?:[._-].*)?",
    DATA: r"(?:licen[cs]e|copying|copyright|notice|authors|contributors|readme|news"
    r"|changelog|changes|codeowners|version|pipfile|manifest\.in|\.env)(?:[._-].*)?"
    r"|\.\w*(?:ignore|rc)|\.git[\w-]+|\.editorconfig|\.mailmap",
}
_INTERPRETERS = {
    "python": r"python|pypy|uv|pipx",
    "js": r"node|nodejs",
    "ts": r"deno|bun|tsx|ts-node",
    "bash": r"(?:ba|da|k|a)?sh|bats",
    RECIPE: r"make",
}
# Lines that only source code has.
_SIGNS = {
    "python": r"import [\w.]+(?: as \w+)?(?:, *[\w.]+)* *(?:[;#].*)?$"
    r"|from [\w.]+ import [\w(*]|(?:async )?def \w+\(.*[:(,]$",
    "js": r"""(?:(?:const|let|var)\b.*)?\brequire\(["'`]|import\b.*\bfrom *["']"""
    r"""|(?:module\.)?exports\b[\w.]* *=|["']use strict["']""",
    "go": r"package \w+$",
    "cpp": r"""# *include *[<"](?:[\w/]+\.h\w*|\w+)[>"]""",
    OTHER: r"<\?php",
}
_FIRST_STATEMENT = re.compile(r"(?m)^[ \t]*+(?!#(?! *include)|//|/?\*)\S.*")
_MARKUP = (".md", ".mdx", ".markdown", ".rst", ".adoc")
_PROGRAMS = (b"\x7fELF", b"MZ\x90", b"\0asm", b"\xca\xfe\xba\xbe", b"\xcf\xfa\xed\xfe")
_STATEMENT = re.compile(r"\w\(|[;{`]\s*$|\$[({\w]|\|\s*\w*sh\b")
# Only as whole words, or "latest" would count.
_LET_OFF = re.compile(
    r"(?<![a-z])(?:tests?|testing|testdata|specs?|e2e|fixtures?|mocks?|examples?|samples?"
    r"|demos?|docs?|vendor|third_party|node_modules|old|unused|dead|never|disabled|legacy"
    r"|deprecated|draft|scratch|debug|dev|bak|backup|tmp|conftest)(?![a-z])"
    r"|(?:^|/)[._](?!_)|\.pyi$|\.d\.ts$"
)


def by_name(path: str) -> str:
    name = PurePosixPath(path).name.lower()
    ending = name.rpartition(".")[2] if "." in name else ""
    for kind, pattern in _CODE_NAMES.items():
        if re.fullmatch(pattern, name):
            return kind
    named = (kind for kind, pattern in _NAMES.items() if re.fullmatch(pattern, name))
    return _BY_ENDING.get(ending) or next(named, UNKNOWN)


def family(kind: str) -> str:
    """Kinds of one family have the same rules."""
    return {"ts": "js", "cpp": "c"}.get(kind, kind)


def is_code(kind: str) -> bool:
    return kind not in (DATA, UNKNOWN)


def _by_shebang(text: str) -> str:
    if not (line := re.match(r"#![ \t]*[\w/.].{0,300}", text)):
        return UNKNOWN
    for word in re.split(r"[\s/!]+", line[0]):
        for kind, pattern in _INTERPRETERS.items():
            if re.fullmatch(rf"(?:{pattern})[\d.]*[tw]?", word):
                return kind
    return OTHER


def of(path: str, start: str) -> list[str]:
    """`start` is as much of the file's beginning as is known.

    A file whose name and shebang disagree can be run both ways, so it is both.
    """
    named, interpreter = by_name(path), _by_shebang(start)
    if is_code(interpreter) and family(interpreter) != family(named):
        return [named, interpreter] if is_code(named) else [interpreter]
    first = _FIRST_STATEMENT.search(start)
    if first and not is_code(named) and not path.lower().endswith(_MARKUP):
        for kind, sign in _SIGNS.items():
            if re.match(sign, first[0].strip()[:300]):
                return [kind]
    return [named]


def suspected(text: str) -> list[str]:
    """The languages that it may be in, or may only quote. A parser can tell which."""
    lines = "\n".join(line.strip()[:300] for line in text.splitlines())
    found = [
        kind
        for kind in ("python", "go", "cpp")
        if re.search(rf"(?m)(?:^|; *)(?:{_SIGNS[kind]})", lines)
    ]
    # Node loads a file of any name, unless it begins as Markdown or a page does.
    is_module = re.search(r"\brequire\s*\(|\bexports\b[\w.]{0,80}\s*=", text)
    return found + ["js"] * bool(is_module and not re.match(r"\s*[#<](?!!)", text))


def is_program(start: bytes) -> bool:
    return start.startswith(_PROGRAMS)


def has_statements(lines: Iterable[str]) -> bool:
    return any(_STATEMENT.search(line) for line in lines)


def sounds_let_off(name: str) -> bool:
    """A path or a function that does not run in the product, to judge by its name.

    That is never a reason to report less, only to report what leaves such a place.
    """
    return bool(_LET_OFF.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()))
