"""The jobs that set a repository up. docs/environments.md explains them.

Each prints its log on standard error and, if it fails, only the cause on standard output.
Their modules are imported on demand, since `checks.run` imports this package too.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from sandbox import ToolError


@contextmanager
def as_job() -> Iterator[None]:
    try:
        yield
    except (ToolError, OSError, ValueError) as error:
        print(error)
        raise SystemExit(1) from None


def plan(detect: bool = False, patched: bool = False) -> str:
    from sandbox.tools.setup import planning

    with as_job():
        return json.dumps(planning.plan_repository(detect, patched))


def fetch() -> NoReturn:
    from sandbox.tools.setup import environment

    with as_job():
        environment.fetch()
    raise SystemExit(0)


def install() -> NoReturn:
    from sandbox.tools.setup import environment

    with as_job():
        environment.install()
    raise SystemExit(0)


def prepare() -> NoReturn:
    from sandbox.tools.setup import workspace

    with as_job():
        workspace.prepare_for_agent()
    raise SystemExit(0)
