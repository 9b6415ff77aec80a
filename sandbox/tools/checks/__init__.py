"""Runs a repository's checks, and tells a patch's tests from its fix."""

from typing import NoReturn

# Each tool imports only its own modules, since every check pays for the time.


def run(command: str) -> NoReturn:
    """Prints a `TestReport`, and exits with the command's code."""
    from .runner import run_check

    report, code = run_check(command)
    print(report, flush=True)
    raise SystemExit(code)


def keep_only_tests(base: str) -> str:
    """Takes the fix out of the Git index, which holds a patch on `base`."""
    from .split import remove_fix

    return remove_fix(base)
