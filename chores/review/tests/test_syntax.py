"""Seeded properties of the code readers, with Python's own parser as the judge."""

import ast
import io
import itertools
import random
import tokenize
from pathlib import Path

import pytest

from chores import review
from chores.review.syntax import hunks, tokens
from chores.review.syntax.outline import Outline

seeds = pytest.mark.parametrize("seed", range(4))

STATEMENTS = [
    "a = f(1)",
    "a = '# ) \\' :'",
    'b = "if a:"  # ( """',
    "f(a,\n  [b, {c: d}],\n)",
    'c = """\n# if a:\n( \'\n"""',
    "a = b + \\\n 1",
    "d = lambda: a",
]
HEADERS = ["if a:", "while f(\n  b):", "def f(a: int):", "for a in b:  # :", "with a:"]


def python_statements(rng, depth=0):
    """Yields each statement or block header, with how deep it is."""
    for _ in range(rng.randint(1, 3)):
        if depth < 3 and rng.random() < 0.5:
            yield depth, rng.choice(HEADERS)
            yield from python_statements(rng, depth + 1)
        else:
            yield depth, rng.choice(STATEMENTS)


def python_lines(statements):
    return "\n".join("    " * depth + code for depth, code in statements).split("\n")


def depth_at(outline, offset):
    block, depth = outline.locate(offset)[0], 0
    while block := block.parent:
        depth += 1
    return depth


@seeds
def test_python_is_masked_and_nested_as_python_reads_it(seed):
    rng = random.Random(seed)
    for _ in range(50):
        outline = Outline("python", python_lines(python_statements(rng)))
        assert len(outline.masked) == len(outline.text) == len(outline.source)
        for token in tokenize.generate_tokens(io.StringIO(outline.source).readline):
            span = slice(outline.offset(*token.start), outline.offset(*token.end))
            if token.type == tokenize.COMMENT:
                assert outline.text[span].isspace() and outline.masked[span].isspace()
            elif token.type == tokenize.STRING:
                assert outline.text[span] == token.string
                assert outline.masked[span].split() == ['"', '"']
            elif token.string.strip():
                assert outline.masked[span] == token.string
        for node in ast.walk(ast.parse(outline.source)):
            if isinstance(node, ast.stmt):
                offset = outline.offset(node.lineno, node.col_offset)
                assert depth_at(outline, offset) == node.col_offset // 4, outline.source


@seeds
@pytest.mark.parametrize("language", ["js", "go", "c"])
def test_braces_in_strings_and_comments_open_no_block(seed, language):
    rng = random.Random(seed)
    lines, depths = [], [0]
    for _ in range(300):
        step = rng.choice([0, 1, -1] if depths[-1] else [0, 1])
        noise = rng.choice(['f("}\\"{");', "f('{'); // }", '/* { " */ f();'])
        lines.append({0: noise, 1: "if (a) { // }", -1: "/* { */ }"}[step])
        depths.append(depths[-1] + step)
    outline = Outline(language, lines)
    assert [depth_at(outline, start) for start in outline.starts] == depths


@seeds
def test_any_run_of_python_statements_parses_once_it_is_wrapped(seed):
    rng = random.Random(seed)
    for _ in range(100):
        statements = list(python_statements(rng))
        start = rng.randrange(len(statements))
        lines = python_lines(statements[start : start + rng.randint(1, 6)])
        before, after = hunks.wrap("python", lines, "")
        assert ast.parse("\n".join(before + lines + after)).body


def condition(rng, depth=0):
    if depth == 3 or rng.random() < 0.2:
        return rng.choice(["a", "b", "c", "a != b", "b is not c", "c not in [a]"])
    form = rng.choice(["{} and {}", "{} or {}", "not {}", "({})", "({} if {} else c)"])
    return form.format(condition(rng, depth + 1), condition(rng, depth + 1))


@seeds
def test_what_a_test_implies_is_true_whenever_it_has_that_result(seed):
    rng = random.Random(seed)
    for _ in range(100):
        test = condition(rng)
        for values in itertools.product([False, True], repeat=3):
            names = dict(zip("abc", values, strict=True))
            implied = tokens.implied(tokens.tokenize(test), eval(test, names))
            assert implied and all(eval(" ".join(each), names) for each in implied), (
                test
            )


@seeds
def test_formatting_does_not_change_the_tokens(seed):
    rng = random.Random(seed)
    for _ in range(100):
        code = f"f({condition(rng)}, 'x y')"
        wrapped = "".join(
            part if at % 2 else part.replace(" ", rng.choice([" ", "\n  ", " \\\n"]))
            for at, part in enumerate(code.replace("')", "',)").split("'x y'"))
        ).replace(",)", '"x y",)')
        assert tokens.tokenize(wrapped) == tokens.tokenize(code), wrapped


@seeds
def test_each_way_to_build_a_string_gives_the_same_tokens(seed):
    rng = random.Random(seed)
    for _ in range(100):
        values = rng.choices(["a", "b.c", "f(a)", "d[0]"], k=rng.randint(1, 3))
        texts = rng.choices(["ls ", " -l ", "/"], k=len(values))
        pairs, listed = list(zip(texts, values, strict=True)), ", ".join(values)
        expected = tokens.tokenize(" + ".join(f"'{t}' + {v}" for t, v in pairs))
        for language, code in [
            ("python", f"'{'%s'.join(texts)}%s' % ({listed},)"),
            ("python", f"'{'{}'.join(texts)}{{}}'.format({listed})"),
            ("python", "f'" + "".join(f"{t}{{{v}}}" for t, v in pairs) + "'"),
            ("js", "`" + "".join(f"{t}${{{v}}}" for t, v in pairs) + "`"),
            ("go", f'fmt.Sprintf("{"%s".join(texts)}%s", {listed})'),
        ]:
            assert (
                tokens.as_concatenation(language, tokens.tokenize(code)) == expected
            ), code


NOISE = [
    *"()[]{}'\"`\\#@:;,=+% \t\n\n\n\r\0é",
    *(
        "/*",
        "*/",
        "//",
        '"""',
        "=>",
        "#if",
        "<script>",
        "</script>",
        "\\u0041",
        "\n    ",
    ),
    *("if ", "else", "def f", "function ", "return ", "assert ", "for ", "self.", "a"),
    *("eval(a)", "system(a)", "chmod 777", "request.args", "fmt.Sprintf(", ".format("),
]


@seeds
@pytest.mark.parametrize("extension", ["py", "js", "go", "c", "sh", "html"])
@pytest.mark.usefixtures("no_semgrep")
def test_malformed_code_is_reviewed_without_a_crash(seed, extension):
    rng = random.Random(seed)
    diff = ""
    for number in range(25):
        old = rng.choices(NOISE, k=40)
        new = [rng.choice(NOISE) if rng.random() < 0.1 else each for each in old]
        old, new = ("".join(each).split("\n") for each in (old, new))
        diff += f"--- a/{number}.{extension}\n+++ b/{number}.{extension}\n"
        diff += f"@@ -9,{len(old)} +9,{len(new)} @@\n"
        diff += "".join([f"-{line}\n" for line in old] + [f"+{line}\n" for line in new])
    report = review.report(diff.encode(), Path("/nonexistent"), seconds=3600)
    assert "Matched the code of 25 files against risky patterns." in report["examined"]
