import pytest

from chores.review.tests.test_patterns import report

pytestmark = pytest.mark.usefixtures("no_semgrep")

COPY = """function copy(to, from) {
  for (const key in from) {
    GUARD
    const old = to[key];
    if (isObject(old)) copy(old, from[key]);
    else to[key] = from[key];
  }
}"""
SET = """const set = (node, path, value) => {
  const keys = path.split("."), last = keys.pop();
  keys.forEach((key) => { GUARD node = node[key]; });
  node[last] = value;
};"""


def lines(code, guard="", old=()):
    findings = report("a.js", code.replace("GUARD", guard).split("\n"), old)["findings"]
    return [each["line"] for each in findings if each["rule"] == "prototype-pollution"]


def test_a_deep_copy_and_a_write_by_path_are_found():
    assert (lines(COPY), lines(SET)) == ([5], [4])


@pytest.mark.parametrize("code", [COPY, SET])
@pytest.mark.parametrize(
    "guard", ['if (key === "__proto__") return;', "if (!isSafeKey(key)) return;"]
)
def test_a_check_of_the_key_is_enough(code, guard):
    assert lines(code, guard) == []


def test_a_comment_is_no_check():
    assert lines(COPY, '// "__proto__"') == [5]


@pytest.mark.parametrize(
    "code",
    [
        "function extend(to, from) { for (const key in from) to[key] = from[key]; }",
        "function get(node, keys) { for (const key of keys) node = node[key]; }",
        "function fill(row, i) { row = row[i]; row[i + 1] = 0; }",
    ],
)
def test_one_step_or_a_number_cannot_reach_a_prototype(code):
    assert lines(code) == []


def test_an_edit_beside_it_leaves_it_old():
    assert lines(COPY, "log(key);", COPY.replace("GUARD", "").split("\n")) == []
