"""Both steps of the `bump` chore with no services, mostly on the ecosystem in toy/."""

import ctypes
import json
import multiprocessing
import os
import threading
from concurrent.futures import ProcessPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from bumping import NOT_EXERCISED, results
from harness import need

from chores.bump import trials
from chores.bump.fetch import fetch_updates
from chores.bump.plan import Plan
from chores.bump.propose import propose_updates
from chores.bump.trials import open_trials
from sandbox import ToolError, ecosystems, settings
from sandbox.ecosystems.building import Check
from sandbox.ecosystems.updates import Project, updaters
from sandbox.landlock import landlock_version

PR_SET_NO_NEW_PRIVS = 38
LOAD_ALL = 'for file in lib/*; do . "$file"; done'


def both_steps(directory, seconds, then):
    """Runs in a process of its own, since the chore ends all its process's children."""
    # Landlock asks for this, which the warden has set in a sandbox.
    assert ctypes.CDLL(None).prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0
    os.chdir(directory / "repo")
    os.environ.update(
        HOME=str(directory), AGENT_VAULT_STEP_SECONDS=str(seconds), no_proxy="127.0.0.1"
    )
    settings.FILE = directory / "settings.json"
    ecosystems.__path__.append(str(Path(__file__).parent))
    ecosystems.every.cache_clear()
    updaters.cache_clear()
    fetch_updates()
    return json.loads(propose_updates()) | {"then": then and then()}


@pytest.fixture
def bump(tmp_path):
    need(landlock_version() >= 2, "Landlock")
    # Imported once here, so that no child has to.
    updaters()

    def run(files, seconds=3600, bump=None, then=None, **given):
        """Returns the report, with `results` from its tables and the `files` afterwards."""
        repo = tmp_path / "repo"
        repo.mkdir()
        for name, text in files.items():
            (repo / name).write_text(text)
        given["bump"] = {"min_age_days": 0} | (bump or {})
        (tmp_path / "settings.json").write_text(json.dumps(given))
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
            report = child.submit(both_steps, tmp_path, seconds, then).result()
        return report | {
            "results": results({"proposal": report}),
            "files": {path.name: path.read_text() for path in repo.iterdir()},
            "reasons": {gap["reason"] for gap in report["incomplete"]},
        }

    return run


def pins(*names):
    """A name alone has version 1.0."""
    lines = (name if " " in name else f"{name} 1.0" for name in names)
    return {"toy.lock": "".join(f"{line}\n" for line in lines)}


def test_what_breaks_is_dropped_and_only_what_is_loaded_has_passed(bump):
    report = bump(pins("a", "b", "bad"), test=". lib/a; . lib/bad")
    assert report["results"] == {
        "a 1.1": "passed",
        "b 1.1": NOT_EXERCISED,
        "bad 1.1": "breaks the tests",
    }
    assert report["files"] == pins("a 1.1", "b 1.1", "bad")
    assert "no such luck" in report["summary"] and report["incomplete"] == []


def test_the_first_major_that_works_goes_alone(bump):
    report = bump(pins("bad", "zoo", "zoom"), test=LOAD_ALL)
    assert report["files"] == pins("bad", "zoo 2.0", "zoom")
    assert report["results"]["bad 2.0"] == "breaks the tests"
    assert "wait to go alone: `zoom` 1.0 → 2.0." in report["summary"]


def try_again_after_an_edit():
    repo, plan = Path.cwd(), Plan.load()
    (repo / "app").write_text("edited\n")
    seen = []
    with open_trials(plan) as trials:
        for bumps, source in (([], None), (plan.kept or plan.broken, repo)):
            with trials.installed(trials.suites[0], bumps, source) as trial:
                shown = trial.run(f"cat app toy.lock; echo spoiled > {repo}/app").output
                seen.append((shown, trial.test().code))
    return seen


@pytest.mark.parametrize(
    ("name", "in_patch", "code"), [("a", "1.1", 0), ("bad", "1.0", 1)]
)
def test_a_later_step_tries_the_base_and_the_edited_tree(bump, name, in_patch, code):
    files = pins(name) | {"app": "original\n"}
    report = bump(files, then=try_again_after_an_edit, test=LOAD_ALL)
    assert report["then"] == [
        (f"original\n{name} 1.0\n", 0),
        (f"edited\n{name} 1.1\n", code),
    ]
    assert report["files"] == pins(f"{name} {in_patch}") | {"app": "edited\n"}


def test_a_failing_base_is_not_tested(bump):
    report = bump(pins("bad"), test="echo no database; false")
    assert report["results"] == {"bad 1.1": "not tested: the base fails the tests"}
    assert "no database" in report["summary"] and report["reasons"] == {"step_failed"}


def tap(**commands):
    """A test command that names a test for each command."""
    lines = [
        f"if ({command}); then echo ok {n} - {name}; else echo not ok {n} - {name}; r=1; fi"
        for n, (name, command) in enumerate(commands.items(), 1)
    ]
    return "\n".join(
        [f"echo TAP version 13; echo 1..{len(lines)}", *lines, "exit ${r-0}"]
    )


def test_a_base_with_failures_judges_by_its_other_tests(bump):
    test = tap(database="false", first=". lib/a", second=". lib/bad")
    report = bump(pins("a", "bad"), test=test)
    assert report["results"] == {"a 1.1": "passed", "bad 1.1": "breaks the tests"}
    assert report["summary"].startswith("1 update: no test newly fails.")
    assert "These fail with no update:\n\n```\ndatabase\n```" in report["summary"]
    assert "With `bad` 1.1:\n\n```\nsecond\n\n" in report["summary"]
    assert report["incomplete"] == []


def test_a_run_that_ends_early_is_not_as_good_as_a_failing_base(bump):
    test = tap(database="false", first="true").replace(
        "if (true)", ". lib/bad; if (true)"
    )
    assert bump(pins("bad"), test=test)["results"]["bad 1.1"] == "breaks the tests"


@pytest.mark.parametrize(
    ("second", "result", "said"),
    [
        ("", "passed, but 1 test that the base passes did not run", "pass, but 1 test"),
        ("$skip", "breaks the tests", "No test passes, and the base passes 2."),
    ],
)
def test_tests_that_an_update_skips_have_not_passed(bump, second, result, said):
    test = (
        ". lib/a; if grep -q 1.1 toy.lock; then skip='# SKIP'; fi\n"
        f"echo TAP version 13; echo 1..2; echo ok 1 - x $skip; echo ok 2 - y {second}"
    )
    report = bump(pins("a"), test=test)
    assert report["results"] == {"a 1.1": result} and said in report["summary"]


@pytest.mark.parametrize(
    ("is_compiled", "output", "has_passed"),
    [
        (True, "running 0 tests\ntest result: ok. 0 passed; 0 failed; 0 ignored", False),
        (True, "running 1 test\ntest x ... ok\ntest result: ok. 1 passed; 0 failed; 0 ignored", True),
        (False, "TAP version 13\n1..1\nok 1 - x # SKIP", False),
    ],
)  # fmt: skip
def test_a_run_of_no_test_shows_nothing(
    bump, monkeypatch, is_compiled, output, has_passed
):
    monkeypatch.setattr(Project, "needs_named_test", is_compiled)
    report = bump(pins("a"), test=f". lib/a; echo '{output}'")
    untested = "not tested: the test command names no test that passes"
    assert report["results"] == {"a 1.1": "passed" if has_passed else untested}


def test_a_test_that_fails_once_blames_no_update(bump, tmp_path):
    runs = tmp_path / "repo/runs"
    test = tap(moody=f". lib/a; . lib/b; echo >> {runs}; [ $(wc -l < {runs}) != 2 ]")
    report = bump(pins("a", "b"), test=test)
    assert report["results"] == {"a 1.1": "passed", "b 1.1": "passed"}
    assert "passed when run again:\n\n```\nmoody\n" in report["summary"]


def test_a_smaller_step_stands_in_for_one_that_breaks_or_conflicts(bump):
    report = bump(pins("a", "picky", "steep"), test=LOAD_ALL)
    assert report["files"] == pins("a 1.1", "picky 1.1", "steep 1.0.1")
    assert report["results"]["steep 1.1"] == "breaks the tests"
    assert report["results"]["picky 1.2"] == "conflicts: nothing suits it"


def test_an_update_must_pass_the_checks_that_the_base_does(bump, monkeypatch):
    checks = [Check("lint", ". lib/b; . lib/bad", ""), Check("red", "false", "")]
    monkeypatch.setattr(trials, "planned_checks", lambda *_: {"Toy": checks})
    added = [{"kind": "toy", "url": ""}]
    report = bump(pins("a", "b", "bad"), test=". lib/a", sources=added)
    assert report["results"] == {
        "a 1.1": "passed",
        "b 1.1": "not tested: only the check `lint` uses it, and passes",
        "bad 1.1": "breaks the check `lint`",
    }


@pytest.mark.parametrize(
    "files",
    [
        {"main.c": ""},
        {"Gemfile": ""},
        {"requirements.pip": "a==1\n"},
    ],
    ids=min,
)
def test_a_project_that_cannot_be_updated_is_incomplete(bump, files):
    assert bump(files)["reasons"] == {"unsupported"}


def test_running_out_of_memory_is_not_breaking(bump):
    report = bump(pins("a", "hog"), test=LOAD_ALL)
    assert report["results"] == {
        "a 1.1": "passed",
        "hog 1.1": "not tested: the tests ran out of memory",
    }
    assert report["files"] == pins("a 1.1", "hog") and report["reasons"] == {"limit"}


def test_updates_that_time_did_not_allow_are_proposed_as_not_tested(bump):
    report = bump(pins("a"), seconds=1, test=LOAD_ALL)
    assert report["results"] == {"a 1.1": "not tested: the step's 1 s were not enough"}
    assert report["files"] == pins("a 1.1") and report["reasons"] == {"limit"}


def test_the_updates_in_one_patch_can_be_limited(bump):
    report = bump(pins("a", "b", "c"), bump={"max_updates": 2})
    assert report["files"] == pins("a 1.1", "b 1.1", "c")
    assert "past the limit of 2 at once: `c` 1.0 → 1.1" in report["summary"]


def test_nothing_to_bump_is_no_patch(bump):
    files = pins("a 1.1", "zoo 2.0")
    report = bump(files)
    assert report["files"] == files and "keys" not in report
    assert "2 dependencies checked, all up to date" in report["summary"]


def test_what_the_fetch_step_cannot_see_is_not_called_up_to_date(bump):
    report = bump(pins("a 1.1") | {"setup.py": "install_requires=['b']"})
    assert "Not everything was checked" in report["summary"]
    assert report["skipped"][0].endswith("does not read it: setup.py")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a==1.0\n", "python_index is not set to a URL. Set it in gateway.toml"),
        ("a==1.0\n<<<<<<< HEAD\n", "requirements.txt:2 will not parse"),
    ],
)
def test_with_nothing_checked_it_fails_with_the_cause(bump, content, cause):
    with pytest.raises(ToolError, match=f"(?s)No dependency could be checked.*{cause}"):
        bump({"requirements.txt": content})


def test_an_index_that_refuses_is_named(bump):
    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(401)

    with HTTPServer(("127.0.0.1", 0), Refusing) as index:
        threading.Thread(target=index.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{index.server_port}/simple"
        with pytest.raises(
            ToolError, match=r"\(HTTP 401\). Check python_index in gate"
        ):
            bump({"requirements.txt": "a==1.0\n"}, python_index=url)
