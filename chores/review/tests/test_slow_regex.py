"""Regular expressions that backtrack."""

import pytest

from chores.review import slow_regex
from chores.review.tests.test_patterns import report

pytestmark = pytest.mark.usefixtures("no_semgrep")


def found(path, code, old=()):
    findings = report(path, code.split("\n"), old)["findings"]
    return [(each["severity"], each["line"]) for each in findings]


@pytest.mark.parametrize(
    ("regex", "severity"),
    [
        (r"^(\w+\s?)*$", "medium"),
        (r"^(a|a)+$", "medium"),
        (r"^key=(?:\d+,?)+;", "medium"),
        (r"^\s*(.*?)\s*;$", "medium"),
        (r"^(?<all>\d*\.?\d+)%$", "low"),
        (r"^\w+@\w+\.\w+$", None),
        (r"^[a-z]+(-[a-z]+)*$", None),
        (r'^"(?:\\.|[^"\\])*"', None),
        (r"^\d{1,100}\d{1,100}$", None),
        # Nothing after the repeats can fail.
        (r"^(\w+\s?)*", None),
        (r"(unclosed", None),
    ],
)
def test_the_severity_is_that_of_the_growth(regex, severity):
    expected = [(severity, 2)] if severity else []
    assert found("a.js", f"f();\nconst a = /{regex}/i;") == expected


@pytest.mark.parametrize(
    ("path", "code", "is_found"),
    [
        ("a.py", "re.compile(\n  r'^(a+)'\n  r'+$')", True),
        ("a.py", "re.match(rb'(a+) + $', text, re.X)", True),
        ("a.py", "re.match(r'(a++)+$', text)", False),
        ("a.py", "# re.compile('(a+)+$')", False),
        ("a.ts", "new RegExp('^(\\\\d+)+$')", True),
        ("a.js", "function f(t) { return /^(a+)+$/.test(t); }", True),
        ("a.js", "say('= /^(a+)+$/')", False),
        ("a.go", "regexp.MustCompile(`^(a+)+$`)", False),
    ],
)
def test_where_an_expression_is_read(path, code, is_found):
    assert bool(found(path, code)) == is_found


def test_the_message_names_a_text_that_is_slow():
    (finding,) = report("a.js", ["a = /^id:(x+)+$/"])["findings"]
    assert (
        'exponentially with the length of a text such as "id:", then "x" many'
        in finding["message"]
    )


def test_an_expression_that_was_there_is_old():
    assert found("a.js", "b = /^(a+)+$/;", ["a = /^(a+)+$/;"]) == []


@pytest.mark.parametrize("past", [False, True])
def test_the_length_of_an_expression(past):
    regex = "^(a+)+$|".ljust(slow_regex.MAX_LENGTH + past, "b")
    assert bool(found("a.js", f"a = /{regex}/")) != past


def test_the_cost_of_a_search_alone_counts_only_beside_a_request():
    assert found("a.js", "name.split(/ *, */)") == []
    assert found("a.js", "req.headers.accept.split(/ *, */)") == [("low", 1)]
