"""Chooses the package manager, and knows how each one is driven."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from sandbox.ecosystems.building import Tree
from sandbox.ecosystems.npm.setup import versions
from sandbox.ecosystems.npm.setup.packages import Package, at, table


@dataclass(frozen=True)
class Manager:
    name: str
    program: str
    lock_files: tuple[str, ...]
    # The arguments to install exactly what is locked, and to resolve what is not.
    frozen: tuple[str, ...]
    unfrozen: tuple[str, ...]
    # The oldest Node that is chosen for it, unless the project asks for an older one.
    oldest_node: int
    # For every sandbox, and then for the fetch, where "{url}" is the relay's.
    variables: Mapping[str, str] = field(default_factory=dict)
    fetch_variables: Mapping[str, str] = field(default_factory=dict)


_PNPM_INSTALL = (
    *("install", "--ignore-scripts", "--ignore-pnpmfile", "--reporter=append-only"),
    *("--config.registry={url}", "--config.fetch-retries=0"),
    "--config.strict-peer-dependencies=false",
)
_YARN_INSTALL = ("install", "--ignore-scripts", "--non-interactive", "--no-progress")

NPM = Manager(
    "npm",
    "npm",
    ("npm-shrinkwrap.json", "package-lock.json"),
    frozen=("ci", "--ignore-scripts"),
    unfrozen=("install", "--ignore-scripts"),
    oldest_node=16,
    fetch_variables={"npm_config_install_links": "false"},
)
PNPM = Manager(
    "pnpm",
    "pnpm",
    ("pnpm-lock.yaml",),
    frozen=(*_PNPM_INSTALL, "--frozen-lockfile"),
    unfrozen=(*_PNPM_INSTALL, "--no-frozen-lockfile"),
    oldest_node=20,
    variables={
        # Else it looks for a place by trying to write in /.
        "npm_config_store_dir": "~/.cache/pnpm-store",
        "pnpm_config_store_dir": "~/.cache/pnpm-store",
        # Else it downloads the release in `packageManager`, or installs before a script.
        "npm_config_manage_package_manager_versions": "false",
        "npm_config_package_manager_strict": "false",
        "pnpm_config_pm_on_fail": "ignore",
        "pnpm_config_verify_deps_before_run": "false",
        "pnpm_config_update_notifier": "false",
    },
    # From pnpm 11 on, it wants dates that the relay does not have. As a flag, 0 is not off.
    fetch_variables={"pnpm_config_minimum_release_age": "0"},
)
YARN = Manager(
    "yarn",
    "yarn",
    ("yarn.lock",),
    frozen=(*_YARN_INSTALL, "--frozen-lockfile"),
    unfrozen=_YARN_INSTALL,
    oldest_node=16,
    variables={
        "YARN_IGNORE_PATH": "1",
        "YARN_IGNORE_ENGINES": "true",
        "YARN_DISABLE_SELF_UPDATE_CHECK": "true",
        "SKIP_YARN_COREPACK_CHECK": "1",
    },
    fetch_variables={"YARN_REGISTRY": "{url}"},
)
BERRY = Manager(
    "yarn-berry",
    "yarn",
    ("yarn.lock",),
    # It always follows the lock file, and `--immutable` refuses another release's.
    frozen=(),
    unfrozen=("install", "--mode=skip-build", "--no-immutable"),
    oldest_node=18,
    variables={
        "YARN_IGNORE_PATH": "1",
        "YARN_NODE_LINKER": "node-modules",
        "YARN_ENABLE_NETWORK": "false",
        "YARN_ENABLE_TELEMETRY": "false",
    },
    fetch_variables={
        "YARN_ENABLE_NETWORK": "true",
        "YARN_ENABLE_SCRIPTS": "false",
        "YARN_NPM_REGISTRY_SERVER": "{url}",
        "YARN_UNSAFE_HTTP_WHITELIST": "127.0.0.1",
        "YARN_HTTPS_PROXY": "{url}",
        "YARN_HTTP_RETRY": "0",
    },
)
MANAGERS = {each.name: each for each in (PNPM, YARN, BERRY, NPM)}


@dataclass(frozen=True)
class Choice:
    manager: Manager
    # Its path, if there is one.
    lock_file: str
    # Its conda package. npm comes with Node.
    toolchain: str = ""


def _lock_file(tree: Tree, folder: str, manager: Manager) -> str:
    paths = (at(folder, name) for name in manager.lock_files)
    return next((path for path in paths if path in tree.paths), "")


def _declared(root: Package) -> tuple[str, int]:
    engine = table(table(root.data.get("devEngines")).get("packageManager"))
    text = root.data.get("packageManager") or (
        f"{engine.get('name')}@{engine.get('version')}"
    )
    found = re.match(r"(npm|pnpm|yarn)@\D{0,2}(\d{1,3})?", str(text))
    return (found[1], int(found[2] or 0)) if found else ("", 0)


def _by_files(tree: Tree, folder: str) -> Manager:
    locked = [x for x in (PNPM, YARN, NPM) if _lock_file(tree, folder, x)]
    if len(locked) > 1:
        used = {x.split()[0] for _, place, x in tree.ci_commands() if place == folder}
        locked = [x for x in locked if x.program in used] or locked
    for name, manager in (("pnpm-workspace.yaml", PNPM), (".yarnrc.yml", YARN)):
        if at(folder, name) in tree.paths:
            locked.append(manager)
    return locked[0] if locked else NPM


def _pnpm_majors(lock: str, declared: int, for_writing: bool) -> list[int]:
    """Those that read the lock file. Each is built for only a few releases of Node."""
    found = re.search(r"(?m)^lockfileVersion:\s*['\"]?(\d+\.?\d?)", lock)
    version = float(found[1]) if found else {6: 5.3, 7: 5.4, 8: 6}.get(declared, 9)
    if for_writing and 6 <= version < 9:
        return [8, 7]
    if version < 9:
        return [9, 8, 7] if version >= 6 else [7] if version >= 5.4 else [7, 6]
    return [declared] if declared > 10 else [10] if declared == 10 else [10, 9]


def choose(tree: Tree, root: Package, for_writing: bool = False) -> Choice:
    """One that is `for_writing` keeps the lock file's manager and format."""
    name, declared = _declared(root)
    locked = [x.name for x in (PNPM, YARN, NPM) if _lock_file(tree, root.folder, x)]
    if for_writing and locked and name not in locked:
        name, declared = "", 0
    manager = MANAGERS[name] if name else _by_files(tree, root.folder)
    path = _lock_file(tree, root.folder, manager)
    if manager is NPM:
        return Choice(NPM, path)
    lock = tree.text(path) or "" if path else ""
    if manager is PNPM:
        majors = _pnpm_majors(lock, declared, for_writing)
        # It runs no script of a project whose `engines` rule it out.
        engine = table(root.data.get("engines")).get("pnpm")
        majors = versions.majors_in(engine, majors) or majors
        return Choice(PNPM, path, versions.spec("pnpm", majors))
    if berry := re.search(r'(?m)^"?__metadata"?:\W+version\W+(\d{1,3})', lock):
        major = 3 if int(berry[1]) < 7 else 4
    else:
        has_settings = not lock and at(root.folder, ".yarnrc.yml") in tree.paths
        major = declared or (4 if has_settings else 1)
    if major == 1:
        return Choice(YARN, path, "yarn 1.*")
    return Choice(BERRY, path, "yarn 3.*" if major < 4 else "yarn 4.*")
