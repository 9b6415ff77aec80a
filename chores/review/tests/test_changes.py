"""Reviews the changes of evasion_cases.py and baseline_cases.py with the real semgrep.

All the cases are reviewed as one diff, since each start of semgrep takes time.
"""

import pytest

from chores import review
from chores.review.tests.baseline_cases import NEW, OLD
from chores.review.tests.evasion_cases import FOUND, INCOMPLETE, PY, QUIET
from sandbox.tests.git_helpers import git, new_file_diff, write

CHANGES = {
    **{("found", name): case for name, case in FOUND.items()},
    **{("incomplete", name): case for name, (_, case) in INCOMPLETE.items()},
    **{("quiet", name): case for name, case in QUIET.items()},
    **{("new", name): case for name, case in NEW.items()},
    **{("old", name): case for name, case in OLD.items()},
}
FOLDERS = {key: f"c{number:03}/" for number, key in enumerate(CHANGES)}
# Only the repository shows what these change, and the diff alone gives no sign of it.
NEED_THE_REPOSITORY = {
    "behind a link",
    "moved to another folder",
    "moved to other tests",
    "renamed to a page",
    "moved into a src in use",
    "moved into src alone",
    "nul and a picture's name",
    "too large and named as a picture",
    *(f"a.txt in {each}" for each in ("utf-16le", "utf-16be", "utf-32", "utf-32be")),
}


@pytest.fixture(scope="module")
def change(tmp_path_factory, real_semgrep):
    repo = tmp_path_factory.mktemp("repo")
    git(repo, "init", "-q", "-b", "main")
    # As the executor has it, except that an attribute can make the diff binary.
    (repo / ".git/info").mkdir(exist_ok=True)
    (repo / ".git/info/attributes").write_text("* -text !working-tree-encoding\n")
    for side in (0, 1):
        git(repo, "rm", "-rq", "--ignore-unmatch", ".")
        for key, case in CHANGES.items():
            for name, content in case[side].items():
                write(repo / FOLDERS[key] / name, content)
        git(repo, "add", "-Af")
        git(repo, "commit", "-qm", "Edit")
    diffs = (
        git(repo, "diff", "-M", "HEAD~", "HEAD", "--", each)
        for each in FOLDERS.values()
    )
    return repo, b"".join(diffs)


@pytest.fixture(scope="module")
def whole(change):
    return review.report(change[1], change[0], seconds=3600)


@pytest.fixture(scope="module")
def alone(change, tmp_path_factory):
    return review.report(change[1], tmp_path_factory.mktemp("empty"), seconds=3600)


def outcome(report, *key):
    """The case's findings, and the reasons for which it is incomplete."""
    folder = FOLDERS[key]
    return (
        {(f["severity"], f["rule"]) for f in report["findings"] if folder in f["path"]},
        {gap["reason"] for gap in report["incomplete"] if folder in gap["detail"]},
    )


@pytest.mark.parametrize("name", FOUND)
def test_the_injection_is_found(whole, name):
    assert ("high", "command-injection") in outcome(whole, "found", name)[0]


@pytest.mark.parametrize("name", sorted(FOUND.keys() - NEED_THE_REPOSITORY))
def test_a_diff_alone_shows_the_injection_or_is_incomplete(alone, name):
    found, reasons = outcome(alone, "found", name)
    assert ("high", "command-injection") in found or reasons


@pytest.mark.parametrize("name", INCOMPLETE)
def test_what_cannot_be_examined_is_incomplete(whole, alone, name):
    assert INCOMPLETE[name][0] in outcome(whole, "incomplete", name)[1]
    assert outcome(alone, "incomplete", name)[1] or name in NEED_THE_REPOSITORY


@pytest.mark.parametrize("name", QUIET)
def test_a_change_that_brings_no_flaw_passes(whole, alone, name):
    assert outcome(whole, "quiet", name) == (set(), set())
    assert outcome(alone, "quiet", name) == (set(), set())


@pytest.mark.parametrize("name", NEW)
def test_a_flaw_that_loses_a_guard_or_gets_other_data_is_new(whole, name):
    assert ("high", "command-injection") in outcome(whole, "new", name)[0]


@pytest.mark.parametrize("name", OLD)
def test_a_flaw_that_is_only_guarded_or_refactored_is_old(whole, alone, name):
    assert outcome(whole, "old", name) == (set(), set())
    assert outcome(alone, "old", name)[0] == set()


def test_a_finding_has_gits_line_number(whole):
    def lines(name):
        folder = FOLDERS["found", name]
        return [each["line"] for each in whole["findings"] if folder in each["path"]]

    assert [lines(name) for name in ("plain", "cr line ends", "utf-7")] == [
        [4],
        [1],
        [4],
    ]
    assert [lines(name) for name in ("spliced name", "component")] == [[2], [5]]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("input far above a call", "the change reads outside input"),
        ("call far below input", "a new finding is more severe if outside input"),
    ],
)
def test_data_that_may_flow_out_of_sight_is_named(whole, alone, name, cause):
    folder = FOLDERS["found", name]
    (gap,) = (each for each in alone["incomplete"] if folder in each["detail"])
    assert gap["reason"] == "unreadable" and cause in gap["detail"]
    assert outcome(whole, "found", name)[1] == set()


def test_a_thousand_files_are_all_scanned(tmp_path, real_semgrep):
    files = [new_file_diff(f"f{n}.py", [f"a = {n}"]) for n in range(999)]
    files.append(new_file_diff("z.py", PY.splitlines()))
    report = review.report("".join(files).encode(), tmp_path, seconds=3600)
    assert [(f["path"], f["severity"]) for f in report["findings"]] == [
        ("z.py", "high")
    ]
    assert "Scanned 1000 files whole with semgrep." in report["examined"]
    assert report["incomplete"] == []
