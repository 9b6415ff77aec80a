"""Logs the tests that pytest and unittest run, as ../hooking.py describes.

It runs in the project's own Python, 3.6 or later, and imports next to nothing. It is not
named in PYTEST_PLUGINS, since pytest would then fail wherever it cannot be imported.

PYTEST_DONT_REWRITE
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

LOGS = "AGENT_VAULT_TEST_LOGS"
NOT_STARTED = "* (pytest ended before its first test)"


class Log:
    """While it is open, the hooks are off for any runner that a test starts."""

    def __init__(self, runner: str) -> None:
        from json import dumps

        self.runner = runner
        self.folder = os.environ.pop(LOGS)
        self.path = os.environ.pop("PYTHONPATH", "")
        here = os.path.dirname(__file__)
        others = [path for path in self.path.split(":") if path != here]
        if any(others):
            os.environ["PYTHONPATH"] = ":".join(others)
        # Tests may replace any of these.
        self.dumps, self.write, self.getpid = dumps, os.write, os.getpid
        self.pid = os.getpid()
        name = os.path.join(self.folder, os.urandom(8).hex())
        self.file = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)

    def add(self, name: str, state: str) -> None:
        if self.getpid() == self.pid:
            line = self.dumps([self.runner, name[:2000], state]) + "\n"
            self.write(self.file, line.encode())

    def close(self) -> None:
        os.close(self.file)
        os.environ[LOGS] = self.folder
        if self.path:
            os.environ["PYTHONPATH"] = self.path


def is_wanted() -> bool:
    return os.access(os.environ.get(LOGS, ""), os.W_OK)


class PytestPlugin:
    """Under xdist it is only in the controller, which hears of every test."""

    def __init__(self) -> None:
        self.log = Log("pytest")
        self.states: dict[str, str] = {}
        self.is_first = True

    def pytest_collectreport(self, report: "Any") -> None:
        if report.failed:
            prefix = report.nodeid + "::" if ".py" in report.nodeid else ""
            what = "" if prefix else report.nodeid + " "
            self.log.add(f"{prefix}* ({what}could not be collected)", "failed")

    def pytest_sessionstart(self) -> None:
        self.log.add(NOT_STARTED, "failed")

    def pytest_sessionfinish(self) -> None:
        self.log.add(NOT_STARTED, "")

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        if self.is_first:
            self.is_first = False
            self.log.add(NOT_STARTED, "")
        # This stands if the test ends the process.
        self.log.add(nodeid, "failed")
        self.states[nodeid] = "passed"

    def pytest_runtest_logreport(self, report: "Any") -> None:
        name = report.nodeid
        is_subtest = hasattr(report, "context")
        if report.failed:
            self.states[name] = "failed"
        elif report.skipped and not is_subtest and self.states.get(name) != "failed":
            self.states[name] = "skipped"
        if report.when == "teardown":
            self.log.add(name, self.states.pop(name, "passed"))

    def pytest_unconfigure(self) -> None:
        self.log.close()


def pytest_configure(config: "Any") -> None:
    if is_wanted():
        config.pluginmanager.register(PytestPlugin())
        # The run still fails, but one broken file does not hide every other test.
        config.option.continue_on_collection_errors = True


def hook_pytest(module: "Any") -> None:
    if isinstance(getattr(module, "default_plugins", None), tuple):
        module.default_plugins += (__name__,)
    original: Any = getattr(module, "_prepareconfig", None)

    # The first conftest.py, and all that it imports, runs before any plugin is configured.
    def prepare_config(*arguments: "Any", **options: "Any") -> "Any":
        if not is_wanted():
            return original(*arguments, **options)
        log = Log("pytest")
        log.add(NOT_STARTED, "failed")
        try:
            config = original(*arguments, **options)
            log.add(NOT_STARTED, "")
            return config
        finally:
            log.close()

    if original is not None:
        module._prepareconfig = prepare_config


def name_of(test: "Any") -> str:
    name: str = test.id()
    if name.startswith("unittest.loader._FailedTest."):
        return f"* ({name.split('.', 3)[3]} could not be imported)"
    # Such as "setUpClass (module.Class)".
    fixture, _, owner = name.partition(" (")
    if type(test).__name__ == "_ErrorHolder":
        name = f"{owner[:-1]}.* ({fixture} failed)"
    script = getattr(sys.modules["__main__"], "__file__", "__main__")
    return name.replace("__main__.", os.path.basename(script) + "::")


def watch(result: "Any", log: Log) -> None:
    start, stop = result.startTest, result.stopTest

    def counts() -> "tuple[int, int]":
        bad = len(result.failures) + len(result.errors)
        return bad + len(result.unexpectedSuccesses), len(result.expectedFailures)

    before = {}

    def start_test(test: "Any") -> None:
        before[id(test)] = counts()
        log.add(name_of(test), "failed")
        start(test)

    def stop_test(test: "Any") -> None:
        stop(test)
        bad, expected = before.pop(id(test), counts())
        if counts()[0] == bad:
            is_skipped = result.skipped and result.skipped[-1][0] is test
            is_skipped = is_skipped or counts()[1] > expected
            log.add(name_of(test), "skipped" if is_skipped else "passed")

    result.startTest, result.stopTest = start_test, stop_test


def hook_unittest(module: "Any") -> None:
    original = module.TextTestRunner.run

    def run(self: "Any", test: "Any") -> "Any":
        if not is_wanted():
            return original(self, test)
        log = Log("unittest")
        make_result = self._makeResult

        def make_watched_result() -> "Any":
            result = make_result()
            watch(result, log)
            return result

        self._makeResult = make_watched_result
        try:
            result = original(self, test)
            for failed, _ in result.errors:
                if type(failed).__name__ == "_ErrorHolder":
                    log.add(name_of(failed), "failed")
            return result
        finally:
            del self._makeResult
            log.close()

    module.TextTestRunner.run = run


class AfterImport:
    """Calls each hook once its module has been imported."""

    def __init__(self) -> None:
        self.hooks = {"_pytest.config": hook_pytest, "unittest.runner": hook_unittest}

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        hook = self.hooks.pop(name, None)
        if hook is None:
            return None
        from importlib.machinery import PathFinder, SourceFileLoader

        spec: Any = PathFinder.find_spec(name, path)
        if spec is None or not isinstance(spec.loader, SourceFileLoader):
            return None
        loader: Any = spec.loader
        execute = loader.exec_module

        def exec_module(module: "Any") -> None:
            execute(module)
            hook(module)

        loader.exec_module = exec_module
        return spec


if is_wanted():
    sys.meta_path.insert(0, AfterImport())
