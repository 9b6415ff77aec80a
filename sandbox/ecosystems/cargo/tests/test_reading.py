"""What the audit finds in this ecosystem's files, and what it reports as not checked."""

import pytest
from audit_samples import (
    GIT,
    PATH,
    flawed_lines,
    only_gap,
    toml_lock,
)


@pytest.mark.parametrize(
    ("path", "text", "gap"),
    [
        ("Cargo.lock", toml_lock('source = "git+x"'), GIT),
        ("Cargo.lock", toml_lock('source = "sparse+x"'), "from another registry: a"),
        ("Cargo.lock", toml_lock('[[package]]\nname = "b"\ndependencies = ["a"]'), PATH),
        ("Cargo.lock", "[[package]\n", "(at line 1, column 10)"),
        ("Cargo.toml", '[dependencies]\nb = { package = "a" }', "that was read: a"),
    ],
    ids=lambda value: value[:30],
)  # fmt: skip
def test_what_was_not_checked_is_named(tmp_path, path, text, gap):
    assert only_gap(tmp_path, path, text).endswith(gap)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("Cargo.toml", '[workspace.dependencies]\na = "=1.0.0"'),
    ],
)  # fmt: skip
def test_a_flawed_pin_is_found_wherever_it_is(tmp_path, path, text):
    assert flawed_lines(tmp_path, path, text) == [(path, 2)]
