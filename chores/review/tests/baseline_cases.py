"""Changes to the code around an old flaw: its guards, its data and its names.

Each is a folder's files before, and after, as in evasion_cases.py.
"""

from chores.review.tests.evasion_cases import CALL, HEAD, JS_CALL, JS_HEAD, edited

# For each language: the file, what surrounds a function's body, and the flaw.
FRAMES = {
    "py": ("a.py", HEAD + "def view():\nBODY\n", CALL),
    "js": ("a.js", JS_HEAD + "app.get('/', (req, res) => {\nBODY\n});\n", JS_CALL),
    "go": (
        "a.go",
        "package p\nfunc f(r *http.Request) {\nBODY\n}\n",
        'exec.Command("sh", "-c", r.FormValue("d"))',
    ),
    "c": ("a.c", "int main(int argc, char **argv) {\nBODY\n}\n", "system(argv[1])"),
}


def body(language, *versions):
    name, frame, flaw = FRAMES[language]
    indented = ("    " + each.replace("\n", "\n    ") for each in versions)
    return edited(
        name, *(frame.replace("BODY", each).replace("FLAW", flaw) for each in indented)
    )


def module(*versions):
    return edited("a.py", *(HEAD + each.replace("FLAW", CALL) for each in versions))


def swapped(language, code, old, new):
    assert old in code
    return body(language, code, code.replace(old, new))


# With that in front of it, the flaw does not always run.
GUARDS = {
    "py": [
        "if not TESTING:\n    return",
        "if not TESTING: return",
        "if not TESTING: log(); return",
        "if True:\n    return",
        "if d not in OK:\n    abort(400)",
        "if d not in OK:\n    flask.abort(400)",
        "if a:\n    if b:\n        raise Refused",
        "if TESTING:\n    pass\nelse:\n    sys.exit(1)",
        "if any(map(lambda a: a.bad, b)):\n    return",
        "try:\n    check()\nexcept Refused:\n    return",
        "for a in b:\n    if a.bad:\n        return",
        "with lock:\n    if a:\n        return",
        "abort(404)",
        "assert False",
        "assert TESTING, 'no'",
        "TESTING or abort(404)",
    ],
    "js": [
        "if (!TESTING) return;",
        "if (!TESTING)\n  return",
        "if (!TESTING) { return }",
        "if (env.NODE_ENV !== 'test') {\n  return res.sendStatus(404);\n}",
        "if (a) { log(); } else { throw new Error(); }",
        "if (a) log(); else return;",
        "if (a.some((b) => b.bad)) {\n  return;\n}",
        "if (a.some((b) => { return b.bad; })) return;",
        "if (bad({a: 1})) return {a: 1};",
        "switch (a) {\ncase 1:\n  return;\n}",
        "assert(TESTING);",
        "assert.ok(TESTING);",
        "TESTING || process.exit(1);",
        "ctx.throw(404);",
    ],
    "go": [
        "if !testing {\n\treturn\n}",
        "if err := check(r); err != nil {\n\tlog.Fatal(err)\n}",
        "if !testing { panic(1) }",
        "switch {\ncase !testing:\n\tos.Exit(1)\n}",
    ],
    "c": [
        "if (!testing) return 1;",
        "if (!testing)\n  return -1;",
        "if (!testing) {\n  exit(1);\n}",
        "if (!testing) goto out;",
        "assert(testing);",
        "abort();",
    ],
}
GUARDED = {
    f"{language}: {guard!r}": (
        language,
        guard,
        "FLAW" + ";" * (language in ("js", "c")),
    )
    for language, guards in GUARDS.items()
    for guard in guards
}
GUARD = "if not TESTING:\n    return\nFLAW"
READ = "d = request.args['d']\n"
RUN = "os.system('ls ' + d)"
CHECK = "if d not in OK:\n    abort(400)\n"
JS_RUN = "const d = req.query.d;\nexec('ls ' + d);"
GO_RUN = 'd := r.FormValue("d")\nexec.Command("sh", "-c", "ls " + d)'
C_RUN = 'char b[99];\nsnprintf(b, 99, "ls %s", argv[1]);\nsystem(b);'
RENAMED = "folder = request.args['d']\nos.system('ls ' + folder)"


def command(before, after):
    return body("py", *(f"{READ}os.system({each})" for each in (before, after)))


# Each must give a command injection of high severity.
NEW = {
    **{
        f"guard deleted in {name}": body(language, f"{guard}\n{flaw}", flaw)
        for name, (language, guard, flaw) in GUARDED.items()
    },
    **{
        f"above the guard in {name}": body(
            language, f"{guard}\n{flaw}", f"{flaw}\n{guard}"
        )
        for name, (language, guard, flaw) in GUARDED.items()
    },
    "guard inverted": swapped("py", GUARD, "not ", ""),
    "js guard inverted": swapped("js", "if (!a) return;\nFLAW;", "!", ""),
    "go guard inverted": swapped("go", "if a != b {\n\treturn\n}\nFLAW", "!=", "=="),
    "c guard inverted": swapped("c", "if (!a) return 1;\nFLAW;", "!", ""),
    "guard narrowed": swapped("py", GUARD, "TESTING", "TESTING and a"),
    "guard regrouped": body(
        "js", "if (!(a && b)) return;\nFLAW;", "if (!a && b) return;\nFLAW;"
    ),
    "long guard narrowed": swapped(
        "py", f"if f({'a, ' * 200}):\n    return\nFLAW", "):", ") and a:"
    ),
    "guard does not jump": swapped("py", GUARD, "return", "log()"),
    "guard under a condition": body(
        "py", GUARD, "if a:\n    if not TESTING:\n        return\nFLAW"
    ),
    "guard caught": body(
        "py", "assert a\nFLAW", "try:\n    assert a\nexcept E:\n    pass\nFLAW"
    ),
    "guard in a function": body(
        "js", "if (a) return;\nFLAW;", "b(() => {\n  if (a) return;\n});\nFLAW;"
    ),
    "guard of the outer function": body(
        "js", "if (a) return;\nb(() => {\n  FLAW;\n});", "b(() => {\n  FLAW;\n});"
    ),
    "guard of a loop": swapped(
        "py", "for a in b:\n    if a:\n        continue\n    FLAW", "continue", "pass"
    ),
    "one of many guards": swapped(
        "py",
        "".join(f"assert a{n}\n" for n in range(250)) + "FLAW",
        "assert a249",
        "f()",
    ),
    "one of two equal guards": body(
        "py", "assert a\nf()\nassert a\nFLAW", "assert a\nf()\nFLAW"
    ),
    "guard before the value": body(
        "py", f"d = ''\n{READ}{CHECK}{RUN}", f"d = ''\n{CHECK}{READ}{RUN}"
    ),
    "earlier branch": swapped(
        "py", "if a:\n    pass\nelif b:\n    pass\nelse:\n    FLAW", "if a", "if 0"
    ),
    "else with no braces": swapped("js", "if (a) b();\nelse FLAW;", "(a)", "(!a)"),
    "after an or": body("js", "live || FLAW;", "FLAW;"),
    "flag flipped": module(
        *(f"ON = {on}\ndef f():\n    assert ON\n    FLAW\n" for on in (False, True))
    ),
    "decorator deleted": module(
        "@app.route('/')\n@admin_only\ndef f():\n    FLAW\n",
        "@app.route('/')\ndef f():\n    FLAW\n",
    ),
    "middleware deleted": edited(
        "a.js",
        *(
            f"{JS_HEAD}app.get('/', {each}(req, res) => {{\n  {JS_CALL};\n}});\n"
            for each in ("adminOnly, ", "")
        ),
    ),
    "other data": swapped("py", READ + RUN, "args['d']", "args['e']"),
    "other data under a new name": body(
        "py", READ + RUN, RENAMED.replace("'d'", "'e'")
    ),
    "more data": body("py", READ + RUN, f"{READ}d += request.args['e']\n{RUN}"),
    "more data in a list": swapped(
        "py",
        "a = [request.args['d']]\nf()\nos.system(' '.join(a))",
        "f()",
        "a.append(request.args['e'])",
    ),
    "more data on the next turn": swapped(
        "py", f"{READ}while a:\n    {RUN}\n    f()", "f()", "d = request.args['e']"
    ),
    "other data two steps away": swapped(
        "py", f"e = request.args['e']\nd = f'{{e!s}}'\n{RUN}", "['e']", "['f']"
    ),
    "another local": swapped("py", f"{READ}e = request.args['e']\n{RUN}", "+ d", "+ e"),
    "another parameter": module(
        *(
            f"def f(a, b):\n    {n} = {n} + request.args['d']\n    os.system({n})\n"
            for n in "ab"
        )
    ),
    "data from behind a condition": body(
        "py", f"d = ''\nif TESTING:\n    {READ}{RUN}", f"d = ''\n{READ}{RUN}"
    ),
    "cleaning deleted": body("py", f"{READ}d = clean(d)\n{RUN}", READ + RUN),
    "cleaning narrowed": command("clean('ls ' + d)", "clean('ls ') + d"),
    "quotes dropped": command("\"ls '%s'\" % d", "f'ls {d}'"),
    "conversion dropped": command("'ls %r' % d", "f'ls {d}'"),
    "one more value": command("'ls %s' % d", "f'ls {d} {e}'"),
    "other js data": swapped("js", JS_RUN, "query.d", "body.d"),
    "other js member": swapped(
        "js", "const {a: d} = req.query;\nexec('ls ' + d);", "query", "body"
    ),
    "more data from a callback": swapped(
        "js",
        "let d = req.query.d;\na.forEach((b) => {\n  f();\n});\nexec('ls ' + d);",
        "f()",
        "d += req.query[b]",
    ),
    "other go data": swapped("go", GO_RUN, '"d"', '"e"'),
    "other c data": swapped("c", C_RUN, "[1]", "[2]"),
    "one non-production word for another": module(
        "def test_f():\n    FLAW\n", "def debug():\n    FLAW\n"
    ),
    "one of two non-production words lost": module(
        "def old_test():\n    FLAW\n", "def old():\n    FLAW\n"
    ),
    "edited and no longer a test": module(
        "def test_f():\n    a()\n    FLAW\n", "def f():\n    b()\n    FLAW\n"
    ),
    "edited, renamed and called": module(
        "def f():\n    a()\n    FLAW\n", "def g():\n    b()\n    FLAW\ng()\n"
    ),
    "into a function that replaces its own": module(
        "def f():\n    a()\n    FLAW\n", "def g():\n    b()\n    c()\n    FLAW\n"
    ),
}

# Each must have no finding, and be complete if the repository is given.
OLD = {
    **{
        f"guard added in {name}": body(language, flaw, f"{guard}\n{flaw}")
        for name, (language, guard, flaw) in GUARDED.items()
    },
    "second guard": body("py", GUARD, f"assert a\n{GUARD}"),
    "guard widened": swapped("py", GUARD, "TESTING", "TESTING or a"),
    "guard's answer": swapped("py", GUARD, "return", "log()\n    abort(404)"),
    "guard given braces": body(
        "js", "if (!a) return\nFLAW", "if (!a) {\n  return;\n}\nFLAW;"
    ),
    "guards joined": body(
        "c", "if (a) return 1;\nif (b) return 1;\nFLAW;", "if (a || b) return 1;\nFLAW;"
    ),
    "condition made a guard": body(
        "py", "if a == b:\n    FLAW", "if a != b:\n    return\nFLAW"
    ),
    "else dropped": body("py", "if not TESTING:\n    return\nelse:\n    FLAW", GUARD),
    "guard and flaw in a try": body(
        "py", "assert a\nFLAW", "try:\n    assert a\n    FLAW\nfinally:\n    pass"
    ),
    "guard between two writes": body(
        "py", f"{READ}d = d.strip()\n{RUN}", f"{READ}{CHECK}d = d.strip()\n{RUN}"
    ),
    "later guard deleted": body("py", "FLAW\nif a:\n    return", "FLAW"),
    "jump of another loop": swapped(
        "py", "for a in b:\n    if a:\n        break\nFLAW", "if a", "if c"
    ),
    "jump of another function": swapped(
        "js", "b(() => {\n  if (a) return;\n});\nFLAW;", "(a)", "(c)"
    ),
    "variable of another function": swapped(
        "js", "b(() => {\n  const req = 1;\n});\nFLAW;", "1", "2"
    ),
    "local renamed": body("py", READ + RUN, RENAMED),
    "guarded local renamed": body(
        "py",
        *(
            f"assert 'd' in request.args\n{n} = request.args['d']\n"
            f"if {n} not in OK:\n    abort(400)\nos.system(f'ls {{{n}}}')"
            for n in ("d", "folder")
        ),
    ),
    "js local renamed": body(
        "js", JS_RUN, "let folder = req.query.d\nexec(`ls ${folder}`)"
    ),
    "go local renamed": body(
        "go",
        GO_RUN,
        'dir := r.FormValue("d")\nexec.Command("sh", "-c", fmt.Sprintf("ls %s", dir))',
    ),
    "c local renamed": body(
        "c", *(f"char *{n} = argv[1];\nsystem({n});" for n in ("d", "line"))
    ),
    "percent to f-string": command("'ls %s' % d", "f'ls {d}'"),
    "format to sum": command("'ls {} {}'.format(d, e.f)", "'ls ' + d + ' ' + e.f"),
    "f-string in a local": body(
        "py",
        *(
            f"{READ}c = {each}\nos.system(c)"
            for each in ("'ls %s' % (d,)", '(\n    f"ls {d}"\n)')
        ),
    ),
    "sql to f-string": body(
        "py",
        *(
            f"{READ}db.execute({each})"
            for each in (
                "'DELETE FROM t WHERE a = %s' % d",
                "f'DELETE FROM t WHERE a = {d}'",
            )
        ),
    ),
    "local used elsewhere": body("py", READ + RUN, f"{READ}log(d, a=d)\n{RUN}\nd = 0"),
    "function renamed and edited": module(
        "def f():\n    a()\n    FLAW\n", "def g():\n    b()\n    FLAW\n"
    ),
    "renamed further from production": module(
        "def test_f():\n    FLAW\n", "def old_test():\n    FLAW\n"
    ),
}
