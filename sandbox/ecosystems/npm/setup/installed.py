"""Reads installed node_modules folders, and runs their packages' install scripts."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from sandbox.ecosystems.building import Context, LimitError, Needs, SetupError
from sandbox.ecosystems.mirror import Server
from sandbox.ecosystems.npm.locations import split_name
from sandbox.ecosystems.npm.setup.inputs import FOLDER_KEY
from sandbox.ecosystems.npm.setup.packages import Package, table
from sandbox.ecosystems.relay import proxy_variables
from sandbox.text import decode

_EVENTS = ("preinstall", "install", "postinstall")
# Downloads that ignore a proxy, or retry for minutes.
_NO_DOWNLOADS = {
    "NODE_USE_ENV_PROXY": "1",
    "CYPRESS_INSTALL_BINARY": "0",
    "ELECTRON_SKIP_BINARY_DOWNLOAD": "1",
    "PLAYWRIGHT_SKIP_BROWSER_DOWNLOAD": "1",
    "PUPPETEER_SKIP_DOWNLOAD": "1",
    "PUPPETEER_SKIP_CHROMIUM_DOWNLOAD": "1",
    "SCARF_ANALYTICS": "false",
    "DISABLE_OPENCOLLECTIVE": "1",
}


def read_package(folder: Path) -> Package | None:
    with suppress(OSError, ValueError, RecursionError):
        text = decode((folder / "package.json").read_bytes()).content
        return Package(str(folder), table(json.loads(text)))
    return None


def module_folders(top: Path) -> list[Path]:
    """The outermost folders named node_modules."""
    found = []
    for folder, names, _ in os.walk(top):
        if "node_modules" in names:
            names.remove("node_modules")
            found.append(Path(folder, "node_modules"))
    return found


def _real_folders(folder: Path) -> list[Path]:
    if folder.is_symlink() or not folder.is_dir():
        return []
    return sorted(x for x in folder.iterdir() if x.is_dir() and not x.is_symlink())


def packages_below(top: Path) -> Iterator[Package]:
    """Those that are installed, and not just linked. Their folders are absolute."""
    pending = module_folders(top)
    while pending:
        for folder in _real_folders(pending.pop()):
            # A scope, or the store of pnpm or of npm's linked layout.
            if folder.name.startswith("@") or folder.name in (".pnpm", ".store"):
                pending.append(folder)
                continue
            pending.append(folder / "node_modules")
            if package := read_package(folder):
                yield package


def _dependencies_first(packages: list[Package]) -> list[Package]:
    """By name only. A cycle is broken anywhere."""
    needed: dict[str, set[str]] = {}
    for each in packages:
        sections = ("dependencies", "optionalDependencies")
        names = (name for key in sections for name in table(each.data.get(key)))
        needed.setdefault(each.name, set()).update(names)

    def reach(package: Package) -> int:
        seen, pending = {package.name}, [package.name]
        while pending:
            new = needed.get(pending.pop(), set()) - seen
            seen |= new
            pending += new
        return len(seen)

    return sorted(filter(commands, packages), key=reach)


def commands(package: Package) -> list[tuple[str, ...]]:
    """What npm would run to install it."""
    found: list[tuple[str, ...]] = [
        script_command(event) for event in _EVENTS if package.scripts.get(event)
    ]
    is_implied = package.data.get("gypfile") is not False and not (
        package.scripts.keys() & {"preinstall", "install"}
    )
    if is_implied and Path(package.folder, "binding.gyp").exists():
        found.insert(0, ("npm", "exec", "--call", "node-gyp rebuild"))
    return found


def script_command(name: str) -> tuple[str, ...]:
    """The flags leave out its "pre" and "post" scripts, and a check of `devEngines`."""
    return "npm", "run-script", name, "--ignore-scripts", "--force", "--loglevel=error"


def script_variables(context: Context, server: Server) -> Mapping[str, str]:
    headers = {"npm_config_nodedir": str(context.toolchain)}
    jobs = {"JOBS": os.environ.get("AGENT_VAULT_CORES", "1")}
    return _NO_DOWNLOADS | proxy_variables(server) | headers | jobs


def run_install_scripts(top: Path, needs: Needs, context: Context) -> list[str]:
    """Returns the packages whose scripts failed. Most only wanted to download something."""
    built, unbuilt = needs.options["built"], needs.options["unbuilt"]
    failed = []
    with Server() as server:
        for package in _dependencies_first(list(packages_below(top))):
            is_wanted = built is None or package.name in (
                split_name(x)[0] for x in built
            )
            if not is_wanted or package.name in unbuilt or FOLDER_KEY in package.data:
                continue
            context.log(f"Running the install scripts of {package.name}")
            try:
                for command in commands(package):
                    context.run(
                        *command,
                        cwd=Path(package.folder),
                        variables=script_variables(context, server),
                    )
            except LimitError:
                raise
            except SetupError:
                failed.append(package.name)
    return failed
