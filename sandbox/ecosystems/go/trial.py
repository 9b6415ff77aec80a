"""Sets the go command up in a trial, and asks it what the tests link."""

import os
import re
import shlex
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from sandbox import ToolError
from sandbox.ecosystems.compiling import in_trial
from sandbox.ecosystems.go import command
from sandbox.ecosystems.go.proxy import Proxy
from sandbox.ecosystems.mirror import Mirror
from sandbox.ecosystems.process import trial_folder

_IF_TESTED = "{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}"
_ROW = '{{if and .Module (ne .Name "main")}}+ {{.Module.Path}} {{.ImportPath}} {{.Dir}}{{end}}'
_PACKAGE = re.compile(r"(?m)^\+ (\S+) ([\w./~+-]+) (/.*)$")


def environment(toolchains: list[str], mirror: Mirror) -> dict[str, str]:
    path = f"{mirror.toolchain(toolchains)}/bin:{os.environ['PATH']}"
    own = command.variables(toolchains, trial_folder(), mirror)
    return own | {"PATH": path, "no_proxy": "127.0.0.1"}


@dataclass
class Installed:
    """Both by the name of a module."""

    # The folders of its packages that a test links.
    linked: dict[str, set[Path]] = field(default_factory=lambda: defaultdict(set))
    # The folder of a module that uses it, and the packages that this one can import.
    imported: dict[str, tuple[Path, set[str]]] = field(default_factory=dict)

    def load_command(self, name: str) -> str:
        """Builds and runs a program that does nothing but their `init` functions."""
        folder, packages = self.imported[name]
        imports = "".join(f'import _ "{each}"\n' for each in sorted(packages))
        program = shlex.quote(f"package main\n{imports}func main() {{}}\n")
        return (
            f'printf %s {program} >"$HOME/load.go" && '
            f'cd {shlex.quote(str(folder))} && go run "$HOME/load.go"'
        )


def install(
    folders: list[Path], toolchains: list[str], is_base: bool, mirror: Mirror
) -> Installed:
    variables, found = environment(toolchains, mirror), Installed()

    def go_list(folder: Path, *arguments: str) -> str:
        # With -e, what does not compile is left for the tests to show.
        done = in_trial(
            ["go", "list", "-e", *arguments], folder, variables, mirror.deadline
        )
        if done.code != 0:
            raise ToolError(command.error_message(done.output, mirror))
        return done.output

    def build() -> None:
        for folder in folders:
            # It compiles and vets as the tests will, and runs none of them.
            dry_run = ["go", "test", "-count=1", "-exec=true", "./..."]
            in_trial(dry_run, folder, variables, mirror.deadline)

    # Before Go 1.23 there is none, and this fails.
    in_trial(["go", "telemetry", "off"], trial_folder(), variables, mirror.deadline)
    Proxy.of(mirror).builds.restore(
        str(folders[0]),
        Path(variables["GOCACHE"]),
        build if is_base else None,
        mirror.deadline,
    )
    for folder in folders:
        rows = go_list(folder, "-deps", "-test", f"-f={_ROW}", "./...")
        for name, package, _ in _PACKAGE.findall(rows):
            user, packages = found.imported.setdefault(name, (folder, set()))
            if user == folder and "internal" not in package.split("/"):
                packages.add(package)
        if tested := re.findall(
            r"(?m)^\w\S*$", go_list(folder, f"-f={_IF_TESTED}", "./...")
        ):
            rows = go_list(folder, "-deps", "-test", f"-f={_ROW}", *tested)
            for name, _, place in _PACKAGE.findall(rows):
                found.linked[name].add(Path(place))
    return found
