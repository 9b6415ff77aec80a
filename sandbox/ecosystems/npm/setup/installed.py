"""Reads installed node_modules folders, and runs their packages' install scripts."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from sandbox.ecosystems.building import Context, LimitError, Needs, SetupError
from sandbox.ecosystems.mirror import Server
from sandbox.ecosystems.npm.locations import split_name
from sandbox.ecosystems.npm.setup.inputs import FOLDER_KEY
from sandbox.ecosystems.npm.setup.packages import Package, table
from sandbox.ecosystems.relay import proxy_variables
from sandbox.text import decode

EVENTS = ("preinstall", "install", "postinstall")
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


def has_implied_build(package: Package) -> bool:
    return (
        package.data.get("gypfile") is not False
        and not package.scripts.keys() & {"preinstall", "install"}
        and Path(package.folder, "binding.gyp").exists()
    )


def commands(package: Package) -> list[tuple[str, ...]]:
    """What npm would run to install it."""
    # npm runs the other two around `install`.
    events = ["install"] if package.scripts.get("install") else EVENTS
    found = [script_command(event) for event in events if package.scripts.get(event)]
    if has_implied_build(package):
        found.insert(0, ("npm", "exec", "--call", "node-gyp rebuild"))
    return found


def script_command(name: str) -> tuple[str, ...]:
    """`--force` turns a failed check of `devEngines` into a warning."""
    return "npm", "run-script", name, "--force", "--loglevel=error"


def to_build(top: Path, needs: Needs) -> list[Package]:
    """The packages with install scripts that the project allows, in the order to run them."""
    built, unbuilt = needs.options["built"], needs.options["unbuilt"]
    return [
        package
        for package in _dependencies_first(list(packages_below(top)))
        if (built is None or package.name in (split_name(x)[0] for x in built))
        and package.name not in unbuilt
        and FOLDER_KEY not in package.data
    ]


def needs_compiler(package: Package) -> bool:
    folder = Path(package.folder)
    return (folder / "binding.gyp").exists() and not (folder / "prebuilds").exists()


def try_commands(
    commands: Sequence[tuple[str, ...]], folder: Path, context: Context
) -> bool:
    """Whether they all succeed. Each download that they try fails at once."""
    with Server() as server:
        variables = _NO_DOWNLOADS | proxy_variables(server)
        variables["npm_config_nodedir"] = str(context.toolchain)
        try:
            for command in commands:
                context.run(*command, cwd=folder, variables=variables)
        except LimitError:
            raise
        except SetupError:
            return False
    return True
