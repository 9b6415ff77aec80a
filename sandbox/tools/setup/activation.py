"""The variables that conda packages set when their prefix is activated.

A plan is made before the packages are known, so it cannot list these. The install runs the
packages' scripts once, offline, and stores the result. Jobs read it, and the agent's shell
gets it through BASH_ENV. The plan's own variables always win.
"""

import json
import re
import shlex
from collections.abc import Mapping

from sandbox.tools.setup import layout
from sandbox.tools.setup.context import Runner

_IS_ACTIVE = "AGENT_VAULT_ACTIVATED"
_IGNORED = re.compile(r"_|SHLVL|(OLD)?PWD|PATH|CONDA_BACKUP_.*|.*\W.*")
_SOURCE_ALL = 'for script in "$@"; do . "$script" >&2; done; env -0 >"$0"'


def declared() -> dict[str, str]:
    """Those that packages give as data, which is all that a fetch gets."""
    variables: dict[str, str] = {}
    for path in sorted(layout.TOOLCHAIN.glob("etc/conda/env_vars.d/*.json")):
        variables |= {k: str(v) for k, v in json.loads(path.read_bytes()).items()}
    return variables


def stored() -> dict[str, str]:
    path = layout.ACTIVATION
    variables: dict[str, str] = json.loads(path.read_bytes()) if path.exists() else {}
    return variables


def run_link_scripts(runner: Runner) -> None:
    """What the fetch has left undone."""
    for script in sorted(layout.TOOLCHAIN.glob("bin/.*-post-link.sh")):
        name = script.name.removeprefix(".").removesuffix("-post-link.sh")
        runner.run(
            "bash",
            script,
            variables={"PREFIX": str(layout.TOOLCHAIN), "PKG_NAME": name},
            hint=f"The conda package {name} sets itself up with no network. "
            "The setting `packages` can choose another version.",
        )


def store(runner: Runner, planned: Mapping[str, str]) -> None:
    scripts = sorted(layout.TOOLCHAIN.glob("etc/conda/activate.d/*.sh"))
    variables = declared()
    if scripts:
        runner.run("bash", "-c", _SOURCE_ALL, layout.ACTIVATION, *scripts)
        rows = layout.ACTIVATION.read_text().split("\0")[:-1]
        after = (row.partition("=") for row in rows)
        variables |= {k: v for k, _, v in after if runner.variables.get(k) != v}
    variables = {
        name: value
        for name, value in variables.items()
        if name not in planned and not _IGNORED.fullmatch(name)
    }
    variables[_IS_ACTIVE] = "1"
    layout.ACTIVATION.write_text(json.dumps(variables))
    # Only the outermost shell applies them, so a script keeps what its caller changed.
    exports = (f"  export {k}={shlex.quote(v)}\n" for k, v in variables.items())
    layout.ACTIVATION_SCRIPT.write_text(
        f'if [ -z "${{{_IS_ACTIVE}-}}" ]; then\n{"".join(exports)}fi\n'
    )
