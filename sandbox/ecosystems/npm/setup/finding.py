"""Finds a repository's Node projects, and what each one needs."""

from dataclasses import dataclass

from sandbox import plural
from sandbox.ecosystems.building import Check, Needs, Project, SetupError, Tree
from sandbox.ecosystems.npm.setup import managers, versions
from sandbox.ecosystems.npm.setup.checks import find_checks
from sandbox.ecosystems.npm.setup.inputs import Inputs
from sandbox.ecosystems.npm.setup.packages import Package, at, linked, workspaces


@dataclass
class _Found:
    choice: managers.Choice
    # The root and its workspaces.
    own: list[Package]
    linked: list[Package]
    checks: list[Check]


def _read(tree: Tree, root: Package) -> _Found:
    choice = managers.choose(tree, root)
    own = [root, *workspaces(tree, root, choice.manager is managers.PNPM)]
    checks = find_checks(tree, own, choice.manager.program)
    return _Found(choice, own, linked(tree, own), checks)


def _project(tree: Tree, found: _Found, node: str, pin: str) -> Project:
    choice, root, packages = found.choice, found.own[0], found.own + found.linked
    inputs = Inputs(tree, choice, packages)
    wanted = {name for each in packages for name in each.dependencies}
    has_packages = bool(wanted or found.own[1:])
    remote = wanted - {each.name for each in packages}
    toolchains = [node, *filter(None, [choice.toolchain])]
    if any(at(each.folder, "binding.gyp") in tree.paths for each in packages):
        toolchains.append("gxx")
    needs = Needs(
        root.folder,
        choice.manager.name,
        toolchains,
        "npm" if remote else "",
        inputs.files if has_packages else {},
        {
            "lock_file": choice.lock_file if has_packages else "",
            "packages": [each.folder for each in found.own],
            "archives": inputs.archives,
            "built": inputs.built,
            "unbuilt": inputs.unbuilt,
        },
    )
    dependencies, notes = "no dependencies", inputs.notes
    if remote:
        locked = choice.lock_file.rpartition("/")[2] or "no lock file"
        dependencies = f"{plural(len(remote), 'direct dependency')}, with {locked}"
        notes.append(
            "node_modules is installed already. With no network, installing it again "
            "would only remove it."
        )
    if not choice.lock_file and any(
        at(root.folder, name) in tree.paths for name in ("bun.lock", "bun.lockb")
    ):
        notes.append("Bun's lock file is not read, so npm chooses the versions.")
    manifests = dict.fromkeys([*inputs.files, *filter(None, [pin])])
    return Project(needs, list(manifests), dependencies, found.checks, notes)


def find(tree: Tree) -> list[Project]:
    """All projects share one prefix, so the first one's Node and managers serve all."""
    found: list[_Found] = []
    left_out: list[str] = []
    for folder in tree.folders_with("package.json"):
        if any(x.folder == folder for each in found for x in each.own):
            continue
        try:
            new = _read(tree, Package.read(tree, folder))
        except SetupError as error:
            if not found:
                raise
            left_out.append(f"{error} That project is left out.")
            continue
        is_linked = any(x.folder == folder for each in found for x in each.linked)
        has_tests = any(check.runs_tests for check in new.checks)
        if found and (not has_tests or (is_linked and not new.choice.lock_file)):
            continue
        if any(
            each.choice.manager.program == new.choice.manager.program
            and each.choice.toolchain != new.choice.toolchain
            for each in found
        ):
            program = new.choice.manager.program
            left_out.append(
                f"{folder} is left out: it needs another release of {program}."
            )
        else:
            found.append(new)
    if not found:
        return []
    oldest = max(each.choice.manager.oldest_node for each in found)
    choices = [versions.node_majors(tree, each.own[0], oldest) for each in found]
    majors = choices[0][0]
    for each, (own, _) in zip(found, choices, strict=True):
        if shared := [major for major in majors if major in own]:
            majors = shared
        else:
            left_out.append(
                f"{each.own[0].folder} asks for Node {own[0]}, but gets {majors[0]}."
            )
    node = versions.spec("nodejs", majors)
    projects = [
        _project(tree, each, node, pin)
        for each, (_, pin) in zip(found, choices, strict=True)
    ]
    projects[0].notes.extend(left_out)
    return projects
