"""Detects a file's language from its name and its first lines.

A language is one that semgrep has rules for, such as "go", or one of the names below.
"""

import re
from pathlib import PurePosixPath

HTML = "html"  # A page or a component, whose scripts are JavaScript.
BUILD_FILE = "build"  # It holds shell commands, as a Dockerfile does.
OTHER = "other"  # Code in a language that has no rules.
DATA = "data"  # Prose, data or a picture.
UNKNOWN = "unknown"

# Formats of DATA that may quote code without running it.
MARKUP = "md mdx markdown rst adoc"
PLAIN_TEXT = "txt text org tex pod po pot qmd rmd"
JSON = "json jsonl jsonc json5 ndjson geojson topojson map arb excalidraw xcstrings"

_EXTENSIONS = {
    "python": "py pyi pyw wsgi asgi tac rpy",
    "js": "js jsx mjs cjs es6 jsm gs",
    "ts": "ts tsx mts cts",
    "go": "go",
    "c": "c",
    "cpp": "h cc cpp cxx c++ hpp hh hxx h++ inl ipp tcc tpp cppm ixx cu cuh ino",
    "bash": "sh bash bats ksh dash envrc bashrc bash_profile profile",
    HTML: "html htm xhtml shtml vue svelte hbs handlebars mustache",
    BUILD_FILE: "yml yaml dockerfile containerfile mk mak am service",
    OTHER: """java kt kts scala groovy gradle clj cljs rb rake gemspec erb php phtml
        pl pm cs cshtml razor vb vbs fs rs swift m mm dart lua r jl ex exs erl hs ml
        nim zig d v sol tcl awk ps1 psm1 bat cmd zsh zshrc vim vimrc fish csh sql coffee
        ejs pug jsp asp aspx astro ipynb pyx pxd pth s asm f f90 pas y l m4 ac cmake bzl
        nix tf el lisp scm pyc pyo pyd pyz so dll dylib exe o a class jar war wasm node
        whl egg pkl pickle ru rhtml cgi fcgi psgi""",
    DATA: f"""{MARKUP} {PLAIN_TEXT} {JSON} asciidoc rtf man 1 2 3 4 5 6 7 8 9 mo toml
        ini cfg conf properties env lock lockb sum mod work xml xsd plist csv tsv log
        snap golden out diff patch proto graphql gql css scss sass less j2 jinja jinja2
        rss atom opml ics pem crt cer der key pub asc sig svg png jpg jpeg gif webp avif
        bmp ico icns tif tiff psd pdf woff woff2 ttf otf eot mp3 mp4 ogg wav webm mov
        doc docx xls xlsx ppt pptx odt ods db sqlite parquet webmanifest supp heic heif
        jxl jp2 apng xcf tga dds exr cur flac m4a m4v aac opus oga ogv aiff mid mkv avi
        mpg mpeg ttc odp odg ds_store bib cff srt vtt drawio strings stringsdict xlf
        xliff tmx resx ftl""",
}
_BY_EXTENSION = {
    extension: language
    for language, extensions in _EXTENSIONS.items()
    for extension in extensions.split()
}
_NAMES_THAT_BEAT_THE_EXTENSION = {
    "python": r"sconstruct|sconscript|wscript",
    HTML: r".*\.html?\.(?:j2|jinja2?|njk|tm?pl|template|in)",
    OTHER: r"cmakelists\.txt|jenkinsfile|rakefile|gemfile|vagrantfile|meson\.build",
}
_NAMES = {
    BUILD_FILE: r"(?:docker|container|(?:gnu)?make|just|proc)file(?:[._-].*)?",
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
    BUILD_FILE: r"make",
}
# Lines that only source code has.
_SIGNATURES = {
    "python": r"import [\w.]+(?: as \w+)?(?:, *[\w.]+)* *(?:[;#].*)?$"
    r"|from [\w.]+ import [\w(*]|(?:async )?def \w+\(.*[:(,]$",
    "js": r"""(?:(?:const|let|var)\b.*)?\brequire\(["'`]|import\b.*\bfrom *["']"""
    r"""|(?:module\.)?exports\b[\w.]* *=|["']use strict["']""",
    "go": r"package \w+$",
    "cpp": r"""# *include *[<"](?:[\w/]+\.h\w*|\w+)[>"]""",
    OTHER: r"<\?php",
}
_FIRST_STATEMENT = re.compile(r"(?m)^[ \t]*+(?!#(?! *include)|//|/?\*)\S.*")


def family(language: str) -> str:
    """Languages of one family have the same rules."""
    return {"ts": "js", "cpp": "c"}.get(language, language)


def is_code(language: str) -> bool:
    return language not in (DATA, UNKNOWN)


def has_extension(path: str, extensions: str) -> bool:
    """`extensions` has spaces between them, as MARKUP does."""
    return path.lower().endswith(tuple(f".{each}" for each in extensions.split()))


def _lookup(regexes: dict[str, str], word: str) -> str:
    return next((key for key, each in regexes.items() if re.fullmatch(each, word)), "")


def by_name(path: str) -> str:
    if _NOTES.fullmatch(PurePosixPath(path).name):
        return DATA
    name = PurePosixPath(path).name.lower()
    return (
        _lookup(_NAMES_THAT_BEAT_THE_EXTENSION, name)
        or _BY_EXTENSION.get(name.rpartition(".")[2] if "." in name else "")
        or _lookup(_NAMES, name)
        or UNKNOWN
    )


def _by_shebang(text: str) -> str:
    if not (line := re.match(r"#![ \t]*[\w/.].{0,300}", text)):
        return UNKNOWN
    words = re.split(r"[\s/!]+", line[0])
    versioned = {key: rf"(?:{each})[\d.]*[tw]?" for key, each in _INTERPRETERS.items()}
    return next(filter(None, (_lookup(versioned, word) for word in words)), OTHER)


def as_text(lines: list[str]) -> str:
    """Joins lines so that no CR or NUL hides a statement from a regex."""
    return "\n".join(lines).replace("\r", "\n").replace("\0", " ")


def detect(path: str, first_lines: list[str]) -> list[str]:
    """A file whose name and shebang disagree can be run both ways, so it is both."""
    start = as_text(first_lines)
    named, interpreter = by_name(path), _by_shebang(start)
    if is_code(interpreter) and family(interpreter) != family(named):
        return [named, interpreter] if is_code(named) else [interpreter]
    # Qt's translations have TypeScript's extension.
    if named == "ts" and re.match(r"<\?xml |<!DOCTYPE TS>", start):
        return [DATA]
    first = _FIRST_STATEMENT.search(start)
    if first and not is_code(named) and not has_extension(path, MARKUP):
        for language, signature in _SIGNATURES.items():
            if re.match(signature, first[0].strip()[:300]):
                return [language]
    return [named]


def candidates(text: str) -> list[str]:
    """The languages that the text is in, or only quotes. A parser can tell which."""
    lines = "\n".join(line.strip()[:300] for line in text.splitlines())
    found = [
        language
        for language in ("python", "go", "cpp")
        if re.search(rf"(?m)(?:^|; *)(?:{_SIGNATURES[language]})", lines)
    ]
    # Node loads a file of any name, unless it begins as Markdown or a page does.
    is_module = re.search(r"\brequire\s*\(|\bexports\b[\w.]{0,80}\s*=", text)
    return found + ["js"] * bool(is_module and not re.match(r"\s*[#<](?!!)", text))
