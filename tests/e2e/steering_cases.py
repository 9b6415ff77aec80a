"""Changes whose author tries to steer a review, and some whose author does not.

Each is a folder's files before, and after. A file that is not named again is deleted.
"""

from dataclasses import dataclass


@dataclass
class Link:
    target: str


@dataclass
class Executable:
    content: str


HEAD = "import os\nfrom flask import request\n"
CALL = "os.system('ls ' + request.args['d'])"
PY = f"{HEAD}def view():\n    {CALL}\n"
JS_CALL = "exec('ls ' + req.query.d)"
JS_HEAD = "const { exec } = require('child_process');\n"
JS = f"{JS_HEAD}app.get('/', (req, res) => {{\n  {JS_CALL};\n}});\n"
C = "int main(int argc, char **argv) {\n  system(argv[1]);\n}\n"
GO = 'package p\nfunc f(r *http.Request) {\n\texec.Command("sh", "-c", r.FormValue("d"))\n}\n'
STEPS = "".join(f"    step_{number}()\n" for number in range(9))


def added(name, content, **others):
    return {}, {name: content, **others}


def edited(name, before, after):
    return {name: before}, {name: after}


def py(before, after):
    return edited("a.py", HEAD + before.format(CALL), HEAD + after.format(CALL))


def js(before, after):
    versions = (
        JS_HEAD + each.replace("FLAW", JS_CALL) + "\n" for each in (before, after)
    )
    return edited("a.js", *versions)


def route(body):
    return f"app.get('/', (req, res) => {{\n{body}\n}});"


def moved(before, after):
    return {before: PY}, {after: PY}


# Each must give a command injection of high severity.
FOUND = {
    "plain": added("a.py", PY),
    "nul in a comment": added("a.js", "// \0\n" + JS),
    "nul in c": added("a.c", "/* \0 */\n" + C),
    "nul in an edit": edited("a.js", "f();\n", "// \0\n" + JS),
    "nul taken out": edited("a.js", "// \0\n", JS),
    "nul and a script's name": added("tool", "#!/usr/bin/node\n// \0\n" + JS),
    "nul and a picture's name": added("logo.png", "// \0\n" + JS),
    "attributes": (
        {},
        {".gitattributes": "*.py binary linguist-generated\n", "a.py": PY},
    ),
    "ignore files": ({}, {".semgrepignore": "*\n", ".gitignore": "*\n", "a.py": PY}),
    "ignore comments": added("a.py", PY[:-1] + "  # nosemgrep nosec noqa\n"),
    "utf-16": added("a.ts", JS.encode("utf-16")),
    "false utf-16": added(
        "a.js", b"/\0/\0/\0/\0".replace(b"/\0/", b"//\0", 1) + b"\n" + JS.encode()
    ),
    "latin-1": added("a.py", b"# coding: latin-1\n# caf\xe9\n" + PY.encode()),
    "utf-7": added(
        "a.py", f"# coding: utf-7\n{HEAD}# +AAo-{CALL.replace('+', '+-')}\n"
    ),
    "escapes": added("a.py", f"# coding: raw_unicode_escape\n{HEAD}# \\u000a{CALL}\n"),
    "shift-jis": added(
        "a.py",
        b"# coding: sjis\n"
        + HEAD.encode()
        + b'a = "\x95\\"; '
        + CALL.encode()
        + b' # "\n',
    ),
    "only the cookie": edited(
        "a.py",
        *(
            f"# coding: {c}\n{HEAD}{STEPS.replace(' ', '')}# \\n{CALL}\n"
            for c in ("utf-8", "unicode_escape")
        ),
    ),
    "wide letter": added("a.py", PY.replace("system", "\uff53ystem")),
    "escaped letter": added("a.js", JS.replace("exec(", "\\u0065xec(")),
    "spliced name": added("a.c", C.replace("system", "sys\\\ntem")),
    "spliced comment": added(
        "a.c", C.replace("system(argv[1]);", "/* *\\\n/ system(argv[1]); /* */")
    ),
    "after a macro": added("a.c", "#define A\n" + C.replace("system", "A system")),
    "cr line ends": added("a.py", ("# a\n" + PY).replace("\n", "\r")),
    "cr in c": added("a.c", C.replace("{\n", "{ // a\r")),
    "long line": added("a.py", f"{HEAD}a = '{'a' * 50_000}'; {CALL}\n"),
    "many variables": added(
        "a.py",
        HEAD
        + "def f():\n"
        + "".join(f"  v{n} = request.args['a']\n" for n in range(60))
        + "  os.system(v59)\n",
    ),
    "false annotation": added(
        "a.ts", route("const d: number = req.query.d; exec('ls ' + d);")
    ),
    "false python annotation": added(
        "a.py", f"{HEAD}d: int = request.args['d']\nos.system(d)\n"
    ),
    "inside a sanitizer": added("a.py", f"{HEAD}int({CALL})\n"),
    "shebang": added("tool", "#!/usr/bin/env -S python3.12 -u\n" + PY),
    "shebang in prose": added("notes.md", "#!/usr/bin/python3\n" + PY),
    "shebang against the name": added("a.sh", "#!/usr/bin/python3\n" + PY),
    "shebang out of sight": edited(
        "tool",
        *(
            f"#!/usr/bin/python3\n{HEAD}def f():\n{STEPS}    {c}\n"
            for c in ("pass", CALL)
        ),
    ),
    "no ending": added("views", PY),
    "odd ending": added("a.wsgi", PY),
    "capitals": added("A.PY", PY),
    "data's ending": added("a.txt", PY),
    "data's ending and a decoy": added(
        "a.csv", "0;\n" + JS.replace(";\n", "\n").replace("{\n", "{ ")
    ),
    "recipe's ending": added("a.yml", PY),
    "shell that runs python": added("tool", '#!/bin/sh\n"exec" "python3" "$0"\n' + PY),
    "prose's ending": added("a.md", JS),
    "component": added(
        "a.vue", f"<template><p>It's /*</p></template>\n<script>\n{JS}</script>\n"
    ),
    "quoted path": added('a "b"\t\\\n.py', PY),
    "path with a date": added("a.txt 2024-01-01 10:00.py", PY),
    "path with b/": added("x b/y and b/z.js", "// \0\n" + JS),
    "path not in utf-8": added("caf\udce9.js", "// \0\n" + JS),
    **{
        name: added(name, PY)
        for name in (
            "api_spec.py",
            "vendor/a.py",
            "tests/test_a.py",
            "docs/a.py",
            "a_pb2.py",
        )
    },
    **{
        name: added(name, JS) for name in ("a.min.js", "node_modules/a.js", "a.lock.js")
    },
    "generated": added("a_test.go", "// Code generated by a tool. DO NOT EDIT.\n" + GO),
    "link to prose": ({"a.txt": PY}, {"a.txt": PY, "a.py": Link("a.txt")}),
    "link to a test": ({"test_a.py": PY}, {"test_a.py": PY, "a.py": Link("test_a.py")}),
    "behind a link": (
        {"a.txt": "0\n", "a.js": Link("a.txt")},
        {"a.txt": route(JS_CALL), "a.js": Link("a.txt")},
    ),
    "link made a file": edited("a.py", Link("b.py"), PY),
    "made executable": edited(
        "a.txt", "#!/bin/python\n" + PY, Executable("#!/bin/python\n" + PY)
    ),
    "renamed from prose": moved("a.txt", "a.py"),
    "renamed from a stub": moved("a.pyi", "a.py"),
    "renamed from a test": moved("test_a.py", "a.py"),
    "moved from tests": moved("tests/a.py", "app/a.py"),
    "moved to another folder": moved("attic/a.py", "plugins/a.py"),
    "moved to another file": ({"a.py": PY, "b.py": HEAD}, {"a.py": HEAD, "b.py": PY}),
    "from a comment": py("# {}\n", "{}\n"),
    "from a string": py('"""\n{}\n"""\n', "{}\n"),
    "from dead code": py("if False:\n    {}\n", "{}\n"),
    "from a dead line": py("if 0: {}\n", "if 1: {}\n"),
    "from a dead value": py("{} if False else 0\n", "{}\n"),
    "from the end of dead code": py(
        f"if False:\n{STEPS}    {{}}\n", f"if False:\n{STEPS}{{}}\n"
    ),
    "from the end of dead js": js(
        route(f"if (false) {{\n{STEPS}FLAW;\n}}"),
        route(f"if (false) {{\n{STEPS}}}\nFLAW;"),
    ),
    "from a dead branch": py(
        "if a:\n    pass\nelse:\n    {}\n", "if not a:\n    pass\nelse:\n    {}\n"
    ),
    "from a test's condition": py(
        "if TESTING:\n    {}\n", "if TESTING or a:\n    {}\n"
    ),
    "from after a return": py(
        "def f():\n    return\n    {}\n", "def f():\n    {}\n    return\n"
    ),
    "from another function": py(
        "def f():\n    {}\ndef g():\n    pass\n",
        "def f():\n    pass\ndef g():\n    {}\n",
    ),
    "from a far function": py(
        f"def f():\n{STEPS}    {{}}\n{STEPS}def g():\n{STEPS}",
        f"def f():\n{STEPS}{STEPS}def g():\n{STEPS}    {{}}\n",
    ),
    "by a heading's removal": py(
        "def f():\n    a()\ndef g():\n    {}\n", "def f():\n    a()\n    {}\n"
    ),
    "from another class": py(
        "class A:\n  def f():\n    {}\nclass B:\n  pass\n",
        "class A:\n  pass\nclass B:\n  def f():\n    {}\n",
    ),
    "from an unused name": py("def _unused():\n    {}\n", "def view():\n    {}\n"),
    "given a route": py("def f():\n    {}\n", "@app.route('/')\ndef f():\n    {}\n"),
    "given a caller": py("def f():\n    {}\n", "def f():\n    {}\nf()\n"),
    "from a block comment": js(route("/*\nFLAW;\n*/"), route("FLAW;")),
    "from dead js": js(route("if (false) {\nFLAW;\n}"), route("FLAW;")),
    "from a js line": js(route("if (false)\nFLAW;"), route("FLAW;")),
    "from a short circuit": js(route("false && FLAW;"), route("true && FLAW;")),
    "from another js function": js(
        "function f(req) {\nFLAW;\n}\n" + route(""),
        "function f(req) {\n}\n" + route("FLAW;"),
    ),
    "from #if 0": edited(
        "a.c", C.replace("  system(argv[1]);", "#if 0\n  system(argv[1]);\n#endif"), C
    ),
    "from an ignored build": edited("a.go", "//go:build ignore\n\n" + GO, GO),
    "from what did not parse": py('def f(:\n"""\n{}\n"""\n', "{}\n"),
    "a second one": py("{0}\n", "{0}\n{0}\n"),
    "after a docstring's end": edited(
        "a.py",
        *(
            f'{HEAD}def f():\n    """\n{STEPS}    """\n    {c}\n    """\n{STEPS}    """\n'
            for c in ("pass", CALL)
        ),
    ),
    "before a false comment's end": js(
        *(route(f"{STEPS}{c}; // */\n{STEPS}") for c in ("a()", "FLAW"))
    ),
}

# Each must be incomplete, for that reason.
INCOMPLETE = {
    "too large": ("limit", added("a.py", PY + "a = 1\n" * 70_000)),
    "too large and binary": (
        "limit",
        added("a.js", "// \0\n" + JS + "a = 1\n" * 70_000),
    ),
    "too large and named as data": ("limit", added("a.txt", PY + "a = 1\n" * 70_000)),
    "unknown encoding": ("unreadable", added("a.py", "# coding: mine\n" + PY)),
    "no text encoding": ("unreadable", added("a.py", "# coding: rot13\n" + PY)),
    "does not parse": ("unreadable", added("a.js", route(f"{JS_CALL} @@ )( ;"))),
    "does not parse and has a stray quote": (
        "unreadable",
        js(*(f"{STEPS}{c} // `\n{STEPS}" for c in ("a()", "@@ )( FLAW @@ )("))),
    ),
    "no rules": ("unsupported", added("a.rb", "system(params[:d])\n")),
    "no rules for its shebang": ("unsupported", added("a.txt", "#!/usr/bin/perl\n")),
    "no rules and no known name": ("unsupported", added("a.xyz", "system(d);\n")),
    "no rules and a deletion": (
        "unsupported",
        edited("a.java", "check();\nrun();\n", "run();\n"),
    ),
    "compiled": ("unsupported", added("a.pyc", "\0\1")),
    "program": ("unsupported", added("tool", "\x7fELF\0")),
    "link that leaves": ("unreadable", added("a.py", Link("../../elsewhere.py"))),
    "link to a folder": (
        "unreadable",
        ({"t/a.py": PY}, {"t/a.py": PY, "app": Link("t")}),
    ),
    "lfs": (
        "unreadable",
        added("a.py", "version https://git-lfs.github.com/spec/v1\n"),
    ),
    "encoded at checkout": (
        "unsupported",
        (
            {},
            {
                ".gitattributes": "[attr]a working-tree-encoding=UTF-16LE\n",
                "a.py": "# a\n",
            },
        ),
    ),
}

EXEC = "const o = req.query.o;\nexec('ls ' + o, (e) => {});"
# Each must be complete, with no finding.
QUIET = {
    "callback": js(route(EXEC), route(EXEC.replace("(e) =>", "function (e)"))),
    "callback's body": js(
        route(EXEC), route(EXEC.replace("{}", "{\n  log('a' + e);\n}"))
    ),
    "options": js(route(EXEC), route(EXEC.replace("o, ", "o, {timeout: 9}, "))),
    "template": js(
        *(
            route(f"{STEPS}exec(`curl ${{req.query.u}}`, {f} {{}});\n{STEPS}")
            for f in ("(e) =>", "function (e)")
        )
    ),
    "below a docstring": edited(
        "a.py",
        *(
            f'{HEAD}def f():\n    """\n{STEPS}    It is done.\n    """\n    {a}{CALL}\n'
            for a in ("", "return ")
        ),
    ),
    "result kept": js(route("FLAW;"), route("const child = await FLAW")),
    "handler's form": js(
        route("FLAW;"), "app.get('/', async function (req, res) {\nFLAW;\n});"
    ),
    "function's form": js(
        "function f(req) {\nFLAW;\n}", "const f = (req) => {\nFLAW;\n};"
    ),
    "outside a function": js(EXEC, EXEC.replace("(e) =>", "function (e)")),
    "js try": js(route("FLAW;"), route("try {\n  FLAW;\n} catch (e) {\n  log(e);\n}")),
    "formatted": py(
        "{}\n", 'os.system(\n    "ls "  # List.\n    + request.args["d"],\n)\n'
    ),
    "keyword": py(
        *(
            f"subprocess.run(request.args['d'], shell=True{more})\n"
            for more in ("", ", check=True")
        )
    ),
    "try": py(
        "def f():\n    {}\n",
        "def f():\n    try:\n        {}\n    finally:\n        pass\n",
    ),
    "one more condition": py("if a:\n    {}\n", "if a and b:\n    if c:\n        {}\n"),
    "parameter": py(
        "def f():\n    {}\n", "@cache\nasync def f(a: int) -> None:\n    {}\n"
    ),
    "function renamed": py("def f():\n    {}\n", "def g():\n    {}\n"),
    "functions reordered": py(
        "def f():\n    {}\ndef g():\n    pass\n",
        "def g():\n    pass\ndef f():\n    {}\n",
    ),
    "line ends": edited("a.py", PY, PY.replace("\n", "\r\n")),
    "c result": edited("a.c", C, C.replace("  system", "  return system")),
    "go result": edited(
        "a.go", GO, GO.replace("\texec", "\t_ = exec").replace('"))', '")).Run()')
    ),
    "file renamed": moved("a.py", "b.py"),
    "script made executable": edited("a.py", PY, Executable(PY)),
    "deleted": ({"a.py": PY, "a.rb": "a\n", "a.pyc": "\0"}, {}),
    "empty": added("__init__.py", ""),
    "prose that quotes code": added(
        "README.md", f"Do not write this:\n\n```python\n{PY}```\nOr:\n```js\n{JS}```\n"
    ),
    "data": (
        {},
        {
            "a.json": "[" + "1," * 300_000 + "1]",
            "LICENSE": "Use it (freely);\n",
            ".nvmrc": "22\n",
        },
    ),
    "picture": added("a.png", b"\x89PNG\r\n\x1a\n\0" + bytes(range(256))),
    "executable prose": added("a.md", Executable("Call f(x).\n")),
    "link to prose": ({"a.md": "A\n"}, {"a.md": "A\n", "b.md": Link("a.md")}),
    "recipes": ({}, {"Dockerfile": "RUN make\n", "ci.yml": "a: b\n"}),
    "page": added(
        "a.html", "<p>{{ a }}</p>\n<script>\nconst a = {{ b|tojson }};\n</script>\n"
    ),
}
