"""Has the project's own manager fill node_modules, with no code run."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from sandbox.ecosystems.building import Context, LimitError, Needs, SetupError
from sandbox.ecosystems.mirror import Server
from sandbox.ecosystems.npm.locations import NAME
from sandbox.ecosystems.npm.registry import Registry
from sandbox.ecosystems.npm.setup.managers import MANAGERS, Manager
from sandbox.ecosystems.npm.setup.packages import strings
from sandbox.ecosystems.relay import proxy_variables, relay

# Loaded into the manager. Its flags turn scripts off, but a Git dependency or Yarn's
# `exec:` protocol would still start a program.
NO_PROGRAMS = """
const children = require("child_process");
function refuse(what) {
  throw new Error("a fetch starts no programs, and a dependency needs " + what);
}
children.ChildProcess.prototype.spawn = (options) => refuse(options.file);
children.spawnSync = children.execSync = children.execFileSync = refuse;
"""
# A tarball's address at any registry, with the package's name and the file's.
_TARBALL = re.compile(
    rf"""https?://[^\s"',]{{1,300}}?/({NAME})/(?:-|(?<!releases/)download)/"""
    r"""(?:@[^/\s]+/)?([\w.~+-]+\.tgz)(?:\?[^\s"'#,}]*)?"""
)
_BAD_CONTENT = re.compile(
    r"(?i)EINTEGRITY|_INTEGRITY|integrity check|checksum|hashes don"
)
_PATCHED = re.compile(r'("@?[^"\s@]+@patch:[^"\s]*[:&]hash=)(\w+)')
_HINT = (
    "Every package must come from the npm source, with the content that the lock file "
    "names. Git and other URLs cannot be reached. To use another registry, run "
    "`agent-vault repo add` with `--source npm=URL`."
)


class _Registry(Registry):
    setting = "the npm source"
    # A fraction of the full document's size.
    accept = "application/vnd.npm.install-v1+json, application/json; q=0.8"


def with_registry(text: str, url: str) -> str:
    """A lock file names the registry that its author used, and not the operator's."""
    text = re.sub(r"(?i)(/@[\w.~-]+)%2f", r"\1/", text)
    return _TARBALL.sub(rf"{url}/\1/-/\2", text)


def _write_inputs(needs: Needs, repo: Path, url: str) -> None:
    for name, text in needs.files.items():
        path = repo / name
        if not name.endswith((".patch", ".diff")):
            path.write_text(with_registry(text, url))
        # A manager links only the programs that exist.
        programs = json.loads(text).get("bin") if path.name == "package.json" else None
        for program in strings(programs):
            file = Path(os.path.normpath(path.parent / program))
            if file.is_relative_to(path.parent) and not file.exists():
                file.parent.mkdir(parents=True, exist_ok=True)
                file.touch()


def confinement(
    manager: Manager, toolchain: Path, home: Path, server: Server
) -> dict[str, str]:
    """The variables with which it starts no program, and asks only that server."""
    guard = home / "no_programs.cjs"
    guard.write_text(NO_PROGRAMS)
    return {
        # Yarn's launcher is a shell script.
        "PATH": f"{toolchain}/bin:/usr/bin:/bin",
        "HOME": str(home),
        "NODE_OPTIONS": f"--require={guard}",
        "npm_config_registry": server.url,
        "npm_config_fetch_retries": "0",
        **proxy_variables(server),
        **manager.variables,
        **{k: v.format(url=server.url) for k, v in manager.fetch_variables.items()},
    }


def fetch(needs: Needs, context: Context, repo: Path, quiet: Mapping[str, str]) -> None:
    manager = MANAGERS[needs.manager]
    with ExitStack() as stack:
        source = relay(_Registry, context.source_url) if needs.source else Server()
        server = stack.enter_context(source)
        _write_inputs(needs, repo, server.url)
        confined = confinement(manager, context.toolchain, Path.home(), server)
        variables = {**quiet, **confined}

        def run(arguments: tuple[str, ...]) -> None:
            context.run(
                manager.program,
                *(each.format(url=server.url) for each in arguments),
                variables=variables,
                inherit=False,
                hint=_HINT,
            )

        if needs.options["lock_file"] and manager.frozen:
            try:
                return run(manager.frozen)
            except SetupError as error:
                is_final = server.failure or isinstance(error, LimitError)
                # pnpm would take the wrong content, and mend the lock file to fit.
                if is_final or _BAD_CONTENT.search(str(error)):
                    raise
            context.log(
                f"{needs.options['lock_file']} cannot be installed as it is, so "
                f"{manager.program} keeps what it can of it and resolves the rest."
            )
        run(manager.unfrozen)


def berry_files(needs: Needs, folder: Path) -> list[Path]:
    """What `yarn run` needs besides node_modules, which this makes fit the lock file."""
    lock, state = folder / "yarn.lock", folder / "node_modules/.yarn-state.yml"
    if state.exists():
        # Its own patches, as of TypeScript, have another hash in each release of Yarn.
        locked = dict(_PATCHED.findall(needs.files.get(needs.options["lock_file"], "")))
        state.write_text(
            _PATCHED.sub(lambda x: f"{x[1]}{locked.get(x[1], x[2])}", state.read_text())
        )
    made = [folder / ".yarn/install-state.gz"] + [lock] * (
        not needs.options["lock_file"]
    )
    return [path for path in made if path.exists()]
