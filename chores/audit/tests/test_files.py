"""Which files the audit reads, and what it says of those that it cannot."""

from datetime import timedelta

import pytest
from audit_lock_files import FILES, PLACES, RECORDS, SAVED
from audit_samples import (
    CHECKABLE,
    FLAWED,
    NOW,
    audit,
    commit,
    only_gap,
    places,
    reasons,
    rerun,
    toml_lock,
)

from chores.audit import report
from sandbox import ToolError
from sandbox.ecosystems import repository

GO = "module m\ngo 1.21\nrequire a v1.0.0\n"


@pytest.mark.parametrize("form", SAVED)
def test_every_format_gives_its_line_however_it_was_saved(tmp_path, form):
    save = SAVED[form]
    result = audit(
        tmp_path, {path: save(text) for path, text in FILES.items()}, RECORDS
    )
    assert (places(result), result["skipped"]) == (PLACES, [])
    for path, text in FILES.items():
        patched = text.replace("]==1.9", "]==1.10")
        assert (tmp_path / "repo" / path).read_bytes() == save(patched)


def test_the_case_of_a_file_name_does_not_matter(tmp_path):
    result = audit(tmp_path, {path.upper(): x for path, x in FILES.items()}, RECORDS)
    assert places(result) == [(path.upper(), line, rule) for path, line, rule in PLACES]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-32"])
def test_a_file_in_another_encoding_is_never_clean(tmp_path, encoding):
    files = {path: text.encode(encoding) for path, text in FILES.items()}
    result = audit(tmp_path, CHECKABLE | files, RECORDS)
    assert reasons(result) == ["unreadable"] * len(FILES)


def test_a_file_of_an_ecosystem_with_no_folder_is_named(tmp_path):
    gap = only_gap(tmp_path, "Cartfile.resolved", "")
    assert gap == "Files of a kind that is not read: Cartfile.resolved"


def test_a_file_past_the_limit_is_named(tmp_path):
    huge = " " * (repository.MAX_FILE_BYTES + 1)
    result = audit(tmp_path, CHECKABLE | {"yarn.lock": huge})
    assert result["skipped"] == [
        "yarn.lock could not be read: it is larger than 16 MiB"
    ]


def test_files_that_time_did_not_allow_are_named(tmp_path):
    audit(tmp_path, CHECKABLE)
    with pytest.raises(ToolError, match="not read in time.*ok/requirements.txt"):
        rerun(tmp_path, seconds=-1)


def test_a_missing_database_and_a_stale_one_are_named(tmp_path):
    files = CHECKABLE | {"go.mod": GO}
    result = audit(tmp_path, files, ecosystems=["PyPI"], newest=NOW - timedelta(days=8))
    assert result["skipped"] == [
        "go.mod: no Go database is loaded; run `agent-vault osv load`",
        "The PyPI database is stale: its newest record is 8 days old. "
        "For later advisories, run `agent-vault osv load`",
    ]


def test_a_database_that_is_cut_short_clears_nothing(tmp_path):
    audit(tmp_path, CHECKABLE)
    database = tmp_path / "osv-PyPI.gz"
    database.write_bytes(database.read_bytes()[:-10])
    with pytest.raises(ToolError, match="the PyPI database is damaged"):
        rerun(tmp_path)


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"README": ""}, "No exact versions were found"),
        ({"requirements.txt": "a>=1"}, "not pinned.*Pin versions.*Cargo.lock.*go.mod"),
        ({"package-lock.json": "{"}, "package-lock.json could not be read"),
        ({"go.mod": GO}, "no Go database is loaded; run `agent-vault osv load`"),
    ],
)
def test_with_nothing_checked_it_fails_with_the_cause(tmp_path, files, complaint):
    with pytest.raises(ToolError, match=f"Nothing could be checked.*{complaint}"):
        audit(tmp_path, files, ecosystems=["PyPI", "npm"])


def test_past_the_limit_repeats_are_dropped_before_distinct_findings(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(report, "MAX_FINDINGS", 4)
    result = audit(tmp_path, FILES, RECORDS)
    assert {rule for _, _, rule in places(result)} == {x["id"] for x in RECORDS}
    assert result["skipped"] == [f"{len(FILES) - 4} more findings are not listed"]


@pytest.mark.parametrize(
    ("files", "databases", "reason"),
    [
        ({"yarn.lock": 'a@^1:\n  version "1.0.0"'}, {"ecosystems": ["PyPI"]}, "no_data"),
        ({}, {"newest": NOW - timedelta(days=8)}, "no_data"),
        ({}, {"partial": True}, "no_data"),
        ({"uv.lock": "["}, {}, "unreadable"),
        ({"testdata/package.json": "{"}, {}, "unreadable"),
        ({"requirements/a/b.txt": "<<<<<<< HEAD\na==1"}, {}, "unreadable"),
        ({"requirements.txt": "# coding: utf-7\n#+AAo-a==1"}, {}, "unreadable"),
        ({"Cartfile.resolved": "{}"}, {}, "unsupported"),
        ({"vendor/node_modules/a/yarn.lock": ""}, {}, "unsupported"),
        ({"fixtures/package.json": '{"dependencies": {"a": "^1"}}'}, {}, "unsupported"),
        ({"requirements/a/b.txt": "a>=1"}, {}, "unsupported"),
        ({"requirements.in": "a"}, {}, "unsupported"),
        ({"constraints.txt": " " * (repository.MAX_FILE_BYTES + 1)}, {}, "limit"),
    ],
)  # fmt: skip
def test_each_gap_has_its_reason(tmp_path, files, databases, reason):
    assert reasons(audit(tmp_path, CHECKABLE | files, **databases)) == [reason]


def test_a_submodule_is_a_gap(tmp_path):
    commit(tmp_path / "repo/lib", {"requirements.txt": "flawed==1.0"})
    (gap,) = audit(tmp_path, CHECKABLE)["incomplete"]
    assert gap == {
        "reason": "unreadable",
        "detail": "Submodules, which are not fetched: lib",
    }


def test_an_ordinary_project_is_complete_and_says_what_was_examined(tmp_path):
    files = {
        "requirements.in": "safe\n",
        "requirements.txt": "safe==1.0\n",
        "constraints.txt": "unused<2\n",
        "pyproject.toml": '[project]\ndependencies = ["safe==1"]',
        "setup.py": "if sys.version_info[0] == 2: print('no')",
        "setup.cfg": "",
        "tox.ini": "[testenv]\ncommands =\n  pytest",
        "MANIFEST.in": "include README\n",
        "words.txt": "apple\npear\n",
        "docs/constraints.txt": "On constraints in the database.\n",
        "docs/tutorial.txt": "Write this in a file:\n\n    acme-web==1.9\n",
        "requirements/README": "Install these.",
        "requirements/README.txt": "Install this:\nacme-web==1.9\n",
        "README.md": "Install this:\nacme-web==1.9\n",
        "CHANGELOG": "Now on:\nacme-web==1.9\n",
        "docs/dependencies.rst": "Install this:\nacme-web==1.9\n",
        "docs/scripts.md": '# /// script\n# dependencies = ["acme-web==1.9"]\n# ///\n',
        "tests/test_deps.py": 'PINS = """\nacme-web==1.9\n"""\n',
        "Chart.yaml": 'dependencies:\n  - name: a\n    version: ">=1.0 <2"\n',
        "lib/Cargo.toml": '[package]\nname = "a"',
        "Cargo.lock": toml_lock('[[package]]\nname = "b"\ndependencies = ["a"]'),
    }
    result = audit(tmp_path, files, RECORDS)
    assert (result["incomplete"], result["findings"]) == ([], [])
    assert result["skipped"] == ["Cargo.lock: the repository's own crates: a"]
    assert result["examined"] == [
        "Matched 1 PyPI package version in requirements.txt against OSV's advisories "
        "(newest record: 2030-01-10)."
    ]


def test_a_link_does_not_give_a_lock_file_to_the_wrong_reader(tmp_path):
    (tmp_path / "repo").mkdir()
    (tmp_path / "repo/Cargo.lock").symlink_to("x/poetry.lock")
    result = audit(tmp_path, CHECKABLE | {"x/poetry.lock": toml_lock("")}, FLAWED)
    assert reasons(result) == ["unreadable"] and "x/poetry.lock" in result["skipped"][0]
