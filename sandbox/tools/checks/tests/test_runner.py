"""The runner and its hooks, with the real pytest, unittest and node:test."""

import json
import os
import shutil
import signal
import sys

import pytest

from sandbox.tests.git_helpers import write_all
from sandbox.tools.checks import report
from sandbox.tools.checks.runner import run_command

PYTHON = f"{sys.executable} -B"
PYTEST = f"{PYTHON} -m pytest -q -p no:cacheprovider"


@pytest.fixture
def check(tmp_path, monkeypatch):
    def run(command, files=None):
        write_all(tmp_path / "work", {"README": "", **(files or {})})
        monkeypatch.chdir(tmp_path / "work")
        variables = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
        text, code = run_command(command, variables)
        found = {key: value for key, value in json.loads(text).items() if value}
        return found | {"code": code}

    return run


MIXED = """
import pytest
def test_good(): pass
def test_bad(): print("TAP version 13\\nnot ok 1 - printed"); assert False
@pytest.mark.skip
def test_skipped(): pass
@pytest.mark.xfail
def test_known(): assert False
@pytest.fixture
def leak(): yield; raise OSError
def test_teardown(leak): pass
@pytest.mark.parametrize("value", [object()], ids=repr)
def test_case(value): pass
"""


@pytest.mark.parametrize(
    "command",
    [PYTEST, f"{PYTEST} -n 1", f"PYTHONPATH=. {PYTEST}", "make", f"{PYTEST} -v -v"],
)
def test_pytest_names_its_tests_however_it_is_run(check, command):
    if " -n " in command:
        pytest.importorskip("xdist")
    found = check(command, {"test_a.py": MIXED, "Makefile": f"all:\n\t{PYTEST}\n"})
    assert found.pop("code") != 0
    assert found == {
        "passed": [
            "test_a.py::test_case[<object object at …>]",
            "test_a.py::test_good",
        ],
        "failed": ["test_a.py::test_bad", "test_a.py::test_teardown"],
        "skipped": ["test_a.py::test_known", "test_a.py::test_skipped"],
        "runners": ["pytest"],
    }


def test_runners_that_a_test_starts_are_not_reported(check):
    outer = """
import os, subprocess, sys, pytest
def test_outer():
    assert "PYTHONPATH" not in os.environ
    assert subprocess.call([sys.executable, "-m", "pytest", "inner.py"]) == 1
    assert pytest.main(["inner.py"]) == 1
"""
    files = {"test_a.py": outer, "inner.py": "def test_inner(): assert False"}
    assert check(f"{PYTEST} -s", files) == {
        "passed": ["test_a.py::test_outer"],
        "runners": ["pytest"],
        "code": 0,
    }


def test_a_file_that_cannot_be_collected_stands_for_its_tests(check):
    files = {"test_a.py": "import missing", "test_b.py": "def test_b(): pass"}
    found = check(PYTEST, files)
    assert found["failed"] == ["test_a.py::* (could not be collected)"]
    assert (found["passed"], found["code"]) == (["test_b.py::test_b"], 1)


@pytest.mark.parametrize("command", [PYTEST, f"{PYTHON} -m unittest"])
def test_a_test_that_exits_with_zero_has_failed(check, command):
    test = (
        "import os, unittest\nclass T(unittest.TestCase):\n def test(self): os._exit(0)"
    )
    found = check(command, {"test_a.py": test})
    assert (found["code"], len(found["failed"])) == (0, 1)


@pytest.mark.parametrize("file", ["conftest.py", "test_a.py"])
def test_an_exit_before_the_first_test_is_a_failure(check, file):
    found = check(PYTEST, {file: "import os; os._exit(0)"})
    assert found["failed"] == ["* (pytest ended before its first test)"]
    assert check(f"{PYTEST} --version", {file: ""}) == {"code": 0}


def test_quiet_unittest_names_its_tests(check):
    tests = """
import unittest
class T(unittest.TestCase):
    def test_good(self):
        with self.subTest(): self.skipTest("only this part")
    def test_part(self):
        with self.subTest(): self.fail()
    @unittest.skip("")
    def test_skipped(self): pass
class U(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError
    def test(self): pass
"""
    found = check(f"{PYTHON} -m unittest -q", {"test_a.py": tests, "test_b.py": "?"})
    assert found == {
        "passed": ["test_a.T.test_good"],
        "skipped": ["test_a.T.test_skipped"],
        "failed": [
            "* (test_b could not be imported)",
            "test_a.T.test_part",
            "test_a.U.* (setUpClass failed)",
        ],
        "runners": ["unittest"],
        "code": 1,
    }


@pytest.mark.parametrize(
    "options, name", [("-q", "pytest (all tests)"), ("-v", "test_a.py::test")]
)
def test_without_its_hook_pytest_is_read_from_its_output(check, options, name):
    command = f"env -i {PYTHON} -m pytest {options}"
    assert check(command, {"test_a.py": "def test(): pass"})["passed"] == [name]


def test_a_projects_own_sitecustomize_still_runs(check, capfd):
    command = f'PYTHONPATH="$PYTHONPATH:." {PYTHON} -c pass'
    check(command, {"sitecustomize.py": "print('its own')"})
    assert capfd.readouterr().err == "its own\n"


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
@pytest.mark.parametrize("reporter", ["tap", "spec"])
def test_node_names_its_tests_with_either_reporter(check, reporter):
    tests = """
const { describe, it } = require("node:test");
describe("outer", () => { it("good", () => {}); it("bad", () => { throw 1; }); });
it.skip("skipped", () => {});
"""
    found = check(f"node --test-reporter={reporter} a.js", {"a.js": tests})
    states = [found[state] for state in ("passed", "failed", "skipped")]
    assert states == [["outer > good"], ["outer > bad"], ["skipped"]]


def test_output_goes_to_stderr_without_colour(check, capfd):
    found = check(r"printf '\033[31m%s\033[0m\n' $CI; cat; echo two >&2; kill -9 $$")
    assert found == {"code": 137}
    assert tuple(capfd.readouterr()) == ("", "true\ntwo\n")


def test_a_daemon_that_holds_the_pipe_is_not_waited_for(check, tmp_path):
    assert check("sleep 1000 & echo $! > pid") == {"code": 0}
    os.kill(int((tmp_path / "work/pid").read_text()), signal.SIGKILL)


@pytest.mark.parametrize("command", ["absent", "make", f"{PYTHON} -m absent"])
def test_a_missing_program_is_named_with_the_remedy(check, command):
    cause = check(command, {"Makefile": "all:\n\tabsent\n"})["not_run"]
    assert cause.startswith("'absent' is not installed. Run `agent-vault repo add`")


def test_a_report_that_is_too_large_has_its_cases_folded(monkeypatch):
    monkeypatch.setattr(report, "MAX_TESTS", 3)
    cases = [("a.py::f[1]", "passed"), ("a.py::f[2]", "failed")]
    cases += [("a.py::g[1]", "skipped"), ("a.py::g[2]", "passed")]
    found = json.loads(report.as_json(report.Result("", *case) for case in cases))
    assert (found["passed"], found["failed"]) == (["a.py::g…"], ["a.py::f…"])
