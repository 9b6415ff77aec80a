"""Tells what a file is. Its content can make it code whatever its name is.

A kind is a language that semgrep has rules for, or one of the names below.
"""

import re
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
    HTML: "html htm xhtml shtml vue svelte hbs handlebars mustache",
    RECIPE: "yml yaml dockerfile containerfile mk mak am service",
    OTHER: """java kt kts scala groovy gradle clj cljs rb rake gemspec erb php phtml
        pl pm cs cshtml razor vb vbs fs rs swift m mm dart lua r jl ex exs erl hs ml
        nim zig d v sol tcl awk ps1 psm1 bat cmd zsh zshrc vim vimrc fish csh sql coffee ejs pug jsp
        asp aspx astro ipynb pyx pxd pth s asm f f90 pas y l m4 ac cmake bzl nix tf
        el lisp scm pyc pyo pyd pyz so dll dylib exe o a class jar war wasm node whl
        egg pkl pickle ru rhtml cgi fcgi psgi""",
    DATA: """md mdx markdown rst adoc asciidoc txt text tex org pod rtf man 1 2 3 4 5
        6 7 8 9 po pot mo json jsonl jsonc json5 ndjson geojson map toml ini cfg conf
        properties env lock lockb sum mod work xml xsd plist csv tsv log snap golden
        out diff patch proto graphql gql css scss sass less j2 jinja jinja2
        rss atom opml ics pem crt cer der key pub asc sig svg png jpg jpeg
        gif webp avif bmp ico icns tif tiff psd pdf woff woff2 ttf otf eot mp3 mp4
        ogg wav webm mov doc docx xls xlsx ppt pptx odt ods db sqlite parquet
        webmanifest supp heic heif jxl jp2 apng xcf tga dds exr cur flac m4a m4v aac
        opus oga ogv aiff mid mkv avi mpg mpeg ttc odp odg ds_store qmd rmd bib cff srt
        vtt drawio excalidraw strings stringsdict xcstrings xlf xliff tmx resx arb ftl""",
}
_BY_ENDING = {end: kind for kind, ends in _ENDINGS.items() for end in ends.split()}
# These come before the endings.
_CODE_NAMES = {
    "python": r"sconstruct|sconscript|wscript",
    HTML: r".*\.html?\.(?:j2|jinja2?|njk|tm?pl|template|in)",
    OTHER: r"cmakelists\.txt|jenkinsfile|rakefile|gemfile|vagrantfile|meson\.build",
}
# These come after them.
_NAMES = {
    RECIPE: r"(?:docker|container|(?:gnu)?make|just|proc)file(?:[._-].*)?",
    DATA: r"(?:licen[cs]e|copying|copyright|notice|authors|contributors|readme|news"
    r"|changelog|changes|codeowners|version|pipfile|manifest\.in)(?:[_-][\w-]*)?"
    r"(?:\.(?:\d+|en|lesser|lib|mit|bsd|apache2?|l?gpl\w*))*|\.env(?:[._-].*)?"
    r"|\.\w*(?:ignore|rc)|\.git[\w-]+|\.editorconfig|\.mailmap",
}
# In lower case, these are as likely to be scripts.
_NOTES = re.compile(r"INSTALL|TODO|HACKING|HISTORY|THANKS|CREDITS|MAINTAINERS|BUGS|FAQ")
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
_QT_TAG = re.compile(r"\s*(?:</?message>|<location [^<>]*/>)\s*")
# Only as whole words, or "latest" would count.
_LET_OFF = re.compile(
    r"(?<![a-z])(?:tests?|testing|testdata|specs?|e2e|fixtures?|mocks?|examples?|samples?"
    r"|demos?|docs?|vendor|third_party|node_modules|old|unused|dead|never|disabled|legacy"
    r"|deprecated|draft|scratch|debug|dev|bak|backup|tmp|conftest)(?![a-z])"
    r"|^[._](?!_)|\.pyi$|\.d\.ts$"
)
# Go builds a file whose name ends in these only for that system or processor.
_GO_TARGETS = re.compile(
    r"(?:_(aix|android|darwin|dragonfly|freebsd|hurd|illumos|ios|js|linux|nacl|netbsd"
    r"|openbsd|plan9|solaris|wasip1|windows|zos))?"
    r"(?:_(386|amd64(?:p32)?|arm(?:64)?(?:be)?|loong64|mips(?:64(?:p32)?)?(?:le)?"
    r"|ppc(?:64(?:le)?)?|riscv(?:64)?|s390x?|sparc(?:64)?|wasm))?(?:_test)?$"
)


def by_name(path: str) -> str:
    name = PurePosixPath(path).name.lower()
    ending = name.rpartition(".")[2] if "." in name else ""
    for kind, pattern in _CODE_NAMES.items():
        if re.fullmatch(pattern, name):
            return kind
    if _NOTES.fullmatch(PurePosixPath(path).name):
        return DATA
    named = (kind for kind, pattern in _NAMES.items() if re.fullmatch(pattern, name))
    return _BY_ENDING.get(ending) or next(named, UNKNOWN)


def family(kind: str) -> str:
    """Kinds of one family have the same rules."""
    return {"ts": "js", "cpp": "c"}.get(kind, kind)


def is_code(kind: str) -> bool:
    return kind not in (DATA, UNKNOWN)


def is_markup(path: str) -> bool:
    """Prose that often quotes code."""
    return path.lower().endswith(_MARKUP)


def is_qt_hunk(old: list[str], new: list[str]) -> bool:
    """It has a tag of Qt's that TypeScript could only quote, and no quote's edge."""
    has_edge = re.search(r"`|\$\{|/\*|\*/", "\n".join(old + new))
    return not has_edge and any(map(_QT_TAG.fullmatch, set(old) & set(new)))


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
    # Qt's translations have TypeScript's ending.
    if named == "ts" and re.match(r"<\?xml |<!DOCTYPE TS>", start):
        return [DATA]
    first = _FIRST_STATEMENT.search(start)
    if first and not is_code(named) and not is_markup(path):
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


def let_off_words(name: str) -> set[str]:
    """The words of a path or a function's name that say it does not run in the product.

    That is never a reason to report less, only to report what leaves such a place.
    A folder's words end in "/", since one does not stand in for the file's own.
    """

    def words(part: str) -> set[str]:
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", part).lower()
        return set(_LET_OFF.findall(spaced))

    *folders, last = name.split("/")
    found = words(last) | {f"{word}/" for each in folders for word in words(each)}
    if last.endswith(".go") and (targets := _GO_TARGETS.search(last.partition(".")[0])):
        found.update(filter(None, targets.groups()))
    return found | {"_test.go"} if last.endswith("_test.go") else found
