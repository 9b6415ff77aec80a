"""Asks each ecosystem for its projects, and passes over those that are incidental."""

from collections.abc import Mapping
from dataclasses import dataclass

from sandbox import ToolError
from sandbox.ecosystems.building import Builder, Project, SetupError
from sandbox.tools.setup.recipe import Part
from sandbox.tools.setup.tree import FileTree, is_left_out
from sandbox.wording import listed, one_line

MAX_PROJECTS = 32
# A language with less of the source files than this is incidental, unless it has tests.
_MINOR_SHARE = 0.2


@dataclass(frozen=True)
class Found:
    ecosystem: str
    project: Project
    # It is in the language that most of the repository is written in.
    is_main: bool

    @property
    def part(self) -> Part:
        return Part(self.ecosystem, self.project.needs)


def _sources(tree: FileTree, builder: Builder) -> list[str]:
    """Tests count, but not vendored code or the settings of tools."""
    found = []
    for path in (x for x in tree.paths if x.endswith(builder.source_suffixes)):
        *folders, name = path.split("/")
        own = "/".join(x for x in folders if x not in ("test", "tests")) or "."
        if not (is_left_out(own) or name.startswith(".") or ".config." in name):
            found.append(path)
    return found


def find_projects(
    tree: FileTree, builders: Mapping[str, Builder], notes: list[str]
) -> list[Found]:
    """The main language's come first."""
    projects: dict[str, list[Project]] = {}
    errors: dict[str, ToolError] = {}
    for name, builder in builders.items():
        try:
            projects[name] = builder.find(tree)
        except ToolError as error:
            errors[name] = error
    present = [name for name in builders if projects.get(name) or name in errors]
    sources = {name: _sources(tree, builders[name]) for name in present}
    total = sum(map(len, sources.values()))
    present.sort(key=lambda name: -len(sources[name]))
    needed = {x for each in projects.values() for p in each for x in p.builds_with}
    # An extension is built by the project that names its language, so that one leads.
    present.sort(key=lambda name: name in needed)

    found = []
    for name in present:
        is_main = name == present[0]
        is_vital = is_main or name in needed
        is_minor = not is_vital and len(sources[name]) < _MINOR_SHARE * total
        if name in errors and not is_minor:
            raise errors[name]
        if name in errors:
            reason = one_line(str(errors[name]))
            notes.append(f"The few {name} files were passed over: {reason}")
        for project in projects.get(name, []):
            each = Found(name, project, is_main)
            prefix = f"{project.needs.folder}/".removeprefix("./")
            has_code = any(path.startswith(prefix) for path in sources[name])
            has_tests = any(check.runs_tests for check in project.checks)
            if is_minor and not (has_code and has_tests):
                lack = "tests" if has_code else "code of its own"
                notes.append(f"Passed over {each.part.title}, which has no {lack}.")
            else:
                found.append(each)
    if len(found) > MAX_PROJECTS:
        raise SetupError(
            f"The repository has {len(found)} projects, and the limit is {MAX_PROJECTS}. "
            "Make them members of one workspace, or do without `agent-vault repo add` "
            "and give the setting `test`."
        )
    if left_out := tree.left_out - {x for f in found for x in f.project.manifests}:
        notes.append(
            "Not set up as projects of their own, since they are among docs, examples, "
            f"tests or vendored code: {listed(left_out, 5)}."
        )
    return found
