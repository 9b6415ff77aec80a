"""What the audit finds in this ecosystem's files, and what it reports as not checked."""

import pytest
from audit_samples import (
    PATH,
    advisory,
    audit,
    flawed_lines,
    only_gap,
    places,
)

GO = "module m\ngo 1.21\nrequire a v1.0.0\n"


@pytest.mark.parametrize(
    ("path", "text", "gap"),
    [
        ("go.mod", GO + "replace a => ../a", PATH),
        ("go.mod", GO + "replace a v1.0.0 => b v1.0.0", "which was checked instead: a"),
        ("go.mod", GO + "exclude a v1.0.0", "at an excluded version: a"),
        ("go.mod", GO.replace("1.21", "1.16"), "may leave out indirect dependencies"),
        ("go.mod", GO + "require (\n", "its require block is not closed"),
    ],
    ids=lambda value: value[:30],
)  # fmt: skip
def test_what_was_not_checked_is_named(tmp_path, path, text, gap):
    assert only_gap(tmp_path, path, text).endswith(gap)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("go.work", "go 1.21\nreplace a => a v1.0.0"),
    ],
)  # fmt: skip
def test_a_flawed_pin_is_found_wherever_it_is(tmp_path, path, text):
    assert flawed_lines(tmp_path, path, text) == [(path, 2)]


def test_a_replacement_of_another_version_does_not_apply(tmp_path):
    text = GO + "replace a v0.9.0 => a v1.1.0\ntoolchain go1.21.3\n"
    records = [
        advisory("GO-A", "Go", "a", "introduced=0 fixed=1.1.0"),
        advisory("GO-STD", "Go", "stdlib", "introduced=1.21.0-0 fixed=1.21.4"),
    ]
    result = audit(tmp_path, {"go.mod": text}, records)
    assert places(result) == [("go.mod", 3, "GO-A"), ("go.mod", 5, "GO-STD")]
    assert "Fixed in v1.1.0." in result["findings"][0]["message"]
