"""What the audit finds in this ecosystem's files, and what it reports as not checked."""

import json

import pytest
from audit_samples import (
    GIT,
    PATH,
    flawed_lines,
    only_gap,
)

TARBALL = "https://a.invalid/a/-/a-1.0.0.tgz"


def npm_lock(**packages):
    return json.dumps({"lockfileVersion": 2, "packages": packages})


@pytest.mark.parametrize(
    ("path", "text", "gap"),
    [
        ("package-lock.json", npm_lock(**{"node_modules/a": {"version": "1.0.0", "resolved": "git+ssh://a.invalid/a"}}), GIT),
        ("package-lock.json", npm_lock(**{"../a": {"version": "1.0.0"}}), PATH),
        ("package-lock.json", npm_lock(**{"node_modules/a": {}}), "with no version: a"),
        ("package-lock.json", '{"dependencies": {"a": {"version": "github:u/a"}}}', GIT),
        ("package-lock.json", '{"packages": {', "line 1 column 15 (char 14)"),
        ("package-lock.json", '{"lockfileVersion": 4}', "is not 1, 2 or 3"),
        ("package-lock.json", "[" * 5000, "it lacks the structure of such a file"),
        ("pnpm-lock.yaml", "lockfileVersion: 9\npackages:\n  a@https://a.invalid/1.0.0: {}", GIT),
        ("pnpm-lock.yaml", "lockfileVersion: 5\ndependencies:\n  a: link:../a", PATH),
        ("pnpm-lock.yaml", "lockfileVersion: 5\ndependencies:\n  a: 1.0.0", "no list of packages"),
        ("pnpm-lock.yaml", "lockfileVersion: 10", "is not 5, 6 or 9"),
        ("pnpm-lock.yaml", "a: b\nc: d: e", "at line 2"),
        ("pnpm-lock.yaml", "[" * 5000, "nested more than 20 deep"),
        ("yarn.lock", 'a@u/a#main:\n  version "1.0.0"', GIT),
        ("yarn.lock", '"a@file:../a":\n  version "1.0.0"', PATH),
        ("yarn.lock", "a@^1:\n", "with no version: a"),
        ("yarn.lock", "<html>", "line 1 is not part of an entry"),
        ("yarn.lock", '__metadata:\n  version: 8\nx:\n  resolution: "a@portal:a"', PATH),
        ("package.json", '{"dependencies": {"safe": "1"}}', "in no lock file that was read: safe"),
    ],
    ids=lambda value: value[:30],
)  # fmt: skip
def test_what_was_not_checked_is_named(tmp_path, path, text, gap):
    assert only_gap(tmp_path, path, text).endswith(gap)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("fixtures/package.json", '{"dependencies":\n{"a": "1.0.0"}}'),
        ("package.json", '{"dependencies":\n{"b": "npm:a@1.0.0"}}'),
        ("x/yarn.lock", f'\nb@^9:\n  version "9.0.0"\n  resolved "{TARBALL}#00"'),
        ("package-lock.json", f'{{"packages":\n{{"node_modules/a": {{"version": "9.0.0", "resolved": "{TARBALL}"}}}}}}'),
    ],
)  # fmt: skip
def test_a_flawed_pin_is_found_wherever_it_is(tmp_path, path, text):
    assert flawed_lines(tmp_path, path, text) == [(path, 2)]
