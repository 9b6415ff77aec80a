"""What a repository's files say of its dependencies."""

from dataclasses import dataclass, field
from functools import cached_property

from chores.audit.dependencies import Listing
from chores.audit.readers.requirements import RequirementsFile
from sandbox.incomplete import Gap


@dataclass
class Inventory:
    listings: dict[str, Listing] = field(default_factory=dict)
    requirements: dict[str, RequirementsFile] = field(default_factory=dict)
    # The files that were not read, and what no lock file pins.
    gaps: list[Gap] = field(default_factory=list)
    unlocked: list[Gap] = field(default_factory=list)
    # Sentences on what is rightly not checked.
    left_alone: list[str] = field(default_factory=list)

    def installed_with(self, path: str) -> list[RequirementsFile]:
        """A requirements file, and all that it includes."""
        paths = [path]
        for current in paths:
            included = self.requirements[current].included_paths
            paths += [x for x in included if x not in paths and x in self.requirements]
        return [self.requirements[current] for current in paths]

    @cached_property
    def neighbours(self) -> dict[str, dict[str, RequirementsFile]]:
        """For each requirements file, those that pip can be given with it, by path."""
        found: dict[str, dict[str, RequirementsFile]] = {}
        for root in self.requirements:
            files = {file.listing.path: file for file in self.installed_with(root)}
            for path in files:
                found.setdefault(path, {}).update(files)
        return found
