"""Sets a Node project up with its own manager: npm, pnpm, Yarn 1 or a later Yarn.

The store's `tree` has the node_modules folders, laid out as in /repo. Each workspace gets
a copy. Links into /env would be quicker, but tools resolve a module by its real path and
write beside it, and a workspace's relative links lead back into /repo only from a copy.
"""

import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

from sandbox.ecosystems.building import (
    Builder,
    Context,
    Needs,
    Project,
    Tree,
)
from sandbox.ecosystems.npm import SOURCE_SUFFIXES
from sandbox.ecosystems.npm.setup import checks, fetching, finding, installed
from sandbox.ecosystems.npm.setup.inputs import FOLDER_KEY
from sandbox.ecosystems.npm.setup.managers import BERRY, MANAGERS, NPM, YARN
from sandbox.wording import listed

_QUIET = {
    # Test runners do not watch, and do not write missing snapshots.
    "CI": "true",
    "npm_config_audit": "false",
    "npm_config_fund": "false",
    "npm_config_update_notifier": "false",
    "NO_UPDATE_NOTIFIER": "1",
    "DO_NOT_TRACK": "1",
    "HUSKY": "0",
}
_OFFLINE = {
    "npm_config_offline": "true",
    "COREPACK_ENABLE_NETWORK": "0",
    "CHECKPOINT_DISABLE": "1",
    "NG_CLI_ANALYTICS": "false",
    "NX_DAEMON": "false",
    "NX_NO_CLOUD": "true",
    "STORYBOOK_DISABLE_TELEMETRY": "1",
    "TURBO_NO_UPDATE_NOTIFIER": "1",
    **{
        f"{x}_TELEMETRY_DISABLED": "1"
        for x in ("ASTRO", "GATSBY", "NEXT", "NUXT", "TURBO")
    },
}


def _repository(needs: Needs, context: Context) -> Path:
    depth = len(Path(needs.folder).parts)
    return context.folder.parents[depth - 1] if depth else context.folder


class NodeBuilder(Builder):
    source_suffixes = SOURCE_SUFFIXES

    def find(self, tree: Tree) -> list[Project]:
        return finding.find(tree)

    def default_source(self) -> str:
        if not shutil.which("npm"):
            return ""
        command = ["npm", "config", "get", "registry", "--no-update-notifier"]
        # Away from the repository, whose .npmrc must not choose it.
        done = subprocess.run(command, cwd="/", capture_output=True, text=True)
        return done.stdout.strip().rstrip("/") if done.returncode == 0 else ""

    def variables(self, needs: Needs, toolchain: Path, store: Path) -> dict[str, str]:
        # node-gyp would download the headers.
        own = {"npm_package_config_node_gyp_nodedir": str(toolchain)}
        if (
            needs.manager == NPM.name
            and needs.source
            and not needs.options["lock_file"]
        ):
            # An `npm install` would write one that names the fetch's relay.
            own["npm_config_package_lock"] = "false"
        return {**_QUIET, **_OFFLINE, **own, **MANAGERS[needs.manager].variables}

    def fetch(self, needs: Needs, context: Context) -> None:
        repo, tree = _repository(needs, context), context.store / "tree"
        tree.mkdir(exist_ok=True)
        if not needs.files:
            return
        # In /repo, because pnpm writes that path into its programs' launchers.
        fetching.fetch(needs, context, repo, _QUIET)
        is_berry = needs.manager == BERRY.name
        files = fetching.berry_files(needs, context.folder) if is_berry else []
        for made in [*installed.module_folders(repo), *files]:
            place = tree / made.relative_to(repo)
            place.parent.mkdir(parents=True, exist_ok=True)
            context.run("mv", "-T", made, place)
        copies = {
            str(Path(each.folder).relative_to(tree)): each.data[FOLDER_KEY]
            for each in installed.packages_below(tree)
            if f"{each.data.get(FOLDER_KEY)}/package.json" in needs.files
        }
        (context.store / "copies.json").write_text(json.dumps(copies))
        if any(map(installed.needs_compiler, installed.to_build(tree, needs))):
            context.add_toolchains(["gxx"])

    def install(self, needs: Needs, context: Context) -> None:
        failed = []
        for package in installed.to_build(context.store / "tree", needs):
            context.log(f"Running the install scripts of {package.name}")
            commands = installed.commands(package)
            if not installed.try_commands(commands, Path(package.folder), context):
                failed.append(package.name)
        if failed:
            warning = (
                f"Warning: the install scripts of {listed(failed)} failed, with no network. "
                "If the tests need them, the setting `packages` can add what they lack."
            )
            (context.store / "warning").write_text(warning)
            context.log(warning)

    def prepare(self, needs: Needs, context: Context) -> None:
        repo = _repository(needs, context)
        if (context.store / "warning").exists():
            context.log((context.store / "warning").read_text())
        if needs.manager == YARN.name:
            # It has no variable for this.
            (Path.home() / ".yarnrc").write_text("--offline true\n")
        if needs.files:
            context.run("cp", "-RPTf", context.store / "tree", repo)
            self._fill_local_packages(needs, context, repo)
        self._run_own_scripts(needs, context, repo)

    def _fill_local_packages(self, needs: Needs, context: Context, repo: Path) -> None:
        """The fetch saw only their manifests."""
        copies = json.loads((context.store / "copies.json").read_bytes())
        for place, folder in copies.items():
            entries = (repo / folder).glob("*")
            if files := [x for x in entries if x.name not in ("node_modules", ".git")]:
                context.run("cp", "-RPf", "--preserve=mode", "-t", repo / place, *files)
        for place, archive in needs.options["archives"].items():
            (repo / place).mkdir(parents=True, exist_ok=True)
            context.run(
                "tar", "-xf", repo / archive, "--strip-components=1", cwd=repo / place
            )

    def _run_own_scripts(self, needs: Needs, context: Context, repo: Path) -> None:
        for folder in needs.options["packages"]:
            if not (package := installed.read_package(repo / folder)):
                continue
            scripts = {
                x: package.scripts[x] for x in checks.own_install_scripts(package)
            }
            kept = replace(package, data=package.data | {"scripts": scripts})
            commands = installed.commands(kept)
            commands += [installed.script_command("prepare")] * ("prepare" in scripts)
            if commands and not installed.try_commands(
                commands, repo / folder, context
            ):
                context.log(
                    f"Warning: an install script of {folder}/package.json failed."
                )


BUILDER = NodeBuilder()
