"""What the fetch step leaves for the offline ones."""

import pickle
from dataclasses import dataclass, field

from chores.bump.bisection import Verdict
from chores.bump.choose import Choice
from sandbox import ToolError, settings
from sandbox.ecosystems.process import work_folder
from sandbox.ecosystems.updates import Bump, Discovery, Project


@dataclass
class Plan:
    found: Discovery
    choice: Choice = field(default_factory=Choice)
    # How many dependencies were looked up in an index.
    checked: int = 0
    # Each could be the patch. The first of which anything works is.
    rounds: list[list[Bump]] = field(default_factory=list)
    dropped: dict[Bump, Verdict] = field(default_factory=dict)
    # Whether the repository is added, and so has an environment and its checks.
    is_added: bool = field(default_factory=lambda: "sources" in settings.read())
    # For the bumps of the rounds: where their notes are, and the changelog's entries.
    notes: dict[Bump, tuple[str, list[str]]] = field(default_factory=dict)
    # Why a project cannot be installed, by its label.
    unusable: dict[str, str] = field(default_factory=dict)
    # The offline step sets these two. What is in the patch:
    kept: list[Bump] = field(default_factory=list)
    # With no patch, what best deserves a repair: it installs, and breaks the tests.
    broken: list[Bump] = field(default_factory=list)

    def remove(self, project: Project) -> None:
        """With the bumps that only it could take."""
        self.found.projects.remove(project)

        def rest(bumps: list[Bump]) -> list[Bump]:
            return [
                b for b in bumps if any(each.moves([b]) for each in self.found.projects)
            ]

        self.rounds = [bumps for bumps in map(rest, self.rounds) if bumps]
        self.choice.together = rest(self.choice.together)
        self.choice.majors = rest(self.choice.majors)
        self.choice.repeated_fixes = rest(self.choice.repeated_fixes)
        self.dropped = {bump: self.dropped[bump] for bump in rest(list(self.dropped))}

    def save(self) -> None:
        work_folder().mkdir(exist_ok=True)
        (work_folder() / "plan").write_bytes(pickle.dumps(self))

    @staticmethod
    def load() -> "Plan":
        # Only a step of this task can have written it. The tests are confined.
        try:
            plan: Plan = pickle.loads((work_folder() / "plan").read_bytes())
        except FileNotFoundError:
            raise ToolError("fetch_updates must run first, as a fetch step") from None
        return plan
