"""Gives the toy ecosystem of bump's tests dependencies, and a resolver that acts like uv."""

from packaging.specifiers import SpecifierSet
from packaging.version import Version
from sandbox.ecosystems.toy import updater

from sandbox.ecosystems.errors import Conflict, Unavailable
from sandbox.ecosystems.updates import Candidates, Move, Release

MINORS = [f"1.{number}" for number in range(10)]
NAMES = ("lib", "leaf", "web", "cli", "app", "sub", "top", "down", "lost")
updater.PACKAGES |= {name: dict.fromkeys([*MINORS, "2.0"], "") for name in NAMES}
YANKED = {("lib", "1.2")}
INDIRECT = {"leaf", "sub"}


def needs(name, version):
    minor = Version(version).minor if version != "2.0" else 10
    return {
        "web": {"leaf": "<1.1" if minor < 6 else "<2"} if minor < 10 else {},
        "cli": {"leaf": "<1.1" if minor < 3 else ""},
        "app": {"web": "<1.1" if minor < 4 else ""},
        "top": {"sub": ">=1.3" if minor else ""},
    }.get(name, {})


class TreeProject(updater.ToyProject):
    has_flat_tree = True

    def _offer(self, name):
        if name == "down":
            raise Unavailable("the index is down")
        newer = [
            Release(Version(each), None, (name, each) in YANKED, "")
            for each in updater.PACKAGES[name]
            if each > self.pins[name]
        ]
        return Candidates(name, Version(self.pins[name]), newer, {})

    def candidates(self, mirror):
        return [self._offer(name) for name in self.pins if name not in INDIRECT]

    def indirect_candidates(self, name, version, mirror):
        return self._offer(name)

    def download(self, resolved, mirror):
        if ("lost", "1.1") in resolved.packages:
            raise Unavailable("the file is gone")

    def resolve(self, moves, mirror):
        asked = {move.name: str(move.new) for move in moves}
        pins = self.pins | asked
        for name, version in list(pins.items()):
            for other, wanted in needs(name, version).items():
                admitted = list(SpecifierSet(wanted).filter(updater.PACKAGES[other]))
                if pins[other] in admitted:
                    continue
                if other in asked or other not in INDIRECT:
                    raise Conflict(f"{name}=={version} needs {other}{wanted}.")
                pins[other] = admitted[-1]
        every = (Move(x, Version(self.pins[x]), Version(pins[x])) for x in pins)
        return super().resolve(list(every), mirror)


updater.ToyProject = TreeProject
