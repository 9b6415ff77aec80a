"""Finds installed packages, and the commands that run what they bring."""

import json
import shlex
from collections.abc import Iterable
from pathlib import Path

from sandbox.ecosystems.npm.setup import installed
from sandbox.ecosystems.npm.setup.packages import Package, table

_MAX_ENTRY_POINTS = 20
# A package may have one build for `require` and another for `import`. One that has only
# types or programs has nothing to load. What it leaves for later gets a moment to run.
_LOAD = """
const absent = ["MODULE_NOT_FOUND", "ERR_MODULE_NOT_FOUND", "ERR_PACKAGE_PATH_NOT_EXPORTED"];
(async () => {
  for (const name of JSON.parse(process.env.ENTRY_POINTS)) {
    const errors = [];
    try { require(name); } catch (error) { errors.push(error); }
    await import(name).catch((error) => errors.push(error));
    if (errors.length == 2 && !absent.includes(errors[1]?.code)) {
      console.error(errors[1]);
      process.exitCode = 1;
    }
  }
  setTimeout(() => process.exit(), 2000).unref();
})();
"""


def copies(folder: Path, names: Iterable[str]) -> list[Package]:
    """Each installed copy. It is named by its folder too, whatever it calls itself."""
    wanted = set(names)
    return [x for x in installed.packages_below(folder) if wanted & {x.name, key_of(x)}]


def key_of(package: Package) -> str:
    return package.folder.rpartition("/node_modules/")[2]


def scripts(package: Package) -> dict[str, str]:
    """By event, in the order in which a manager runs them."""
    found = package.scripts
    if installed.has_implied_build(package):
        found = found | {"install": "node-gyp rebuild"}
    return {event: found[event] for event in installed.EVENTS if found.get(event)}


def _entry_points(package: Package) -> list[str]:
    exports = table(package.data.get("exports"))
    paths = [x[1:] for x in exports if x.startswith("./") and "*" not in x]
    if "." in exports or not paths:
        return [key_of(package)]
    code = [path for path in paths if not path.endswith((".json", ".css"))]
    return [key_of(package) + path for path in code[:_MAX_ENTRY_POINTS]]


def load_command(packages: list[Package], project: Path) -> str:
    """It goes on after a failure, and then fails.

    Not `npm run`, which obeys an .npmrc in the package, as no install does.
    """
    lines = [
        "failed=0",
        'npm=$(dirname "$(readlink -f "$(command -v npm)")")',
        'gyp="$npm/node-gyp-bin:$npm/../node_modules/@npmcli/run-script/lib/node-gyp-bin"',
        'export npm_execpath="$npm/npm-cli.js" npm_node_execpath=$(command -v node)',
        'export npm_config_node_gyp="$npm/../node_modules/node-gyp/bin/node-gyp.js"',
        'export npm_config_nodedir="${npm_node_execpath%/bin/node}"',
    ]

    def add(folder: str, *command: str) -> None:
        place, words = shlex.quote(folder), shlex.join(command)
        lines.append(
            f'(cd {place} && PATH={programs}:"$gyp:$PATH" {words}) || failed=1'
        )

    for package in packages:
        folder = Path(package.folder)
        above = [x for x in (folder, *folder.parents) if x.is_relative_to(project)]
        programs = shlex.quote(":".join(f"{x}/node_modules/.bin" for x in above))
        for event, script in scripts(package).items():
            variables = {
                "INIT_CWD": project,
                "npm_lifecycle_event": event,
                "npm_package_name": package.name,
                "npm_package_version": package.data.get("version"),
                "npm_package_json": folder / "package.json",
            }
            settings = (f"{name}={value}" for name, value in variables.items())
            add(package.folder, "env", *settings, "sh", "-c", script)
        entry_points = f"ENTRY_POINTS={json.dumps(_entry_points(package))}"
        user = package.folder.rpartition("/node_modules/")[0]
        add(user, "env", entry_points, "node", "-e", _LOAD)
    # A shell cannot be given the character that ends its arguments.
    return "\n".join([*lines, "exit $failed"]).replace("\0", "")
