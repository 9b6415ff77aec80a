"""Updates a toy.lock with no package manager. A package is a shell script in lib/."""

from packaging.version import Version
from sandbox.ecosystems.toy import ECOSYSTEM

from sandbox.ecosystems.errors import Conflict, NotFound
from sandbox.ecosystems.mirror import Index
from sandbox.ecosystems.updates import Candidates, Project, Release, Resolved, Updater

# Each package's script, by version.
PACKAGES = {
    **dict.fromkeys("abc", {"1.0": "", "1.1": ""}),
    **dict.fromkeys(("zoo", "zoom"), {"1.0": "", "2.0": ""}),
    "bad": {"1.0": "", "1.1": "echo no such luck; false", "2.0": "false"},
    "steep": {"1.0": "", "1.0.1": "", "1.1": "false"},
    # Its newest does not resolve.
    "picky": {"1.0": "", "1.1": "", "1.2": None},
    # As the kernel ends a process that is out of memory.
    "hog": {"1.0": "", "1.1": "kill -KILL $$"},
}


class ToyIndex(Index):
    setting = "toy_index"
    prefix = ".toy"

    def serve(self, path, mirror):
        raise NotFound(path)


class ToyProject(Project):
    ecosystem = ECOSYSTEM

    def __init__(self, data):
        super().__init__(".")
        self.originals = {"toy.lock": data}
        self.pins = dict(line.split() for line in data.decode().splitlines())

    def candidates(self, mirror):
        def newer(name):
            later = (each for each in PACKAGES[name] if each > self.pins[name])
            return [Release(Version(each), None, False, "") for each in later]

        return [Candidates(x, Version(self.pins[x]), newer(x), {}) for x in self.pins]

    def resolve(self, moves, mirror):
        pins = self.pins | {move.name: str(move.new) for move in moves}
        if any(PACKAGES[name][version] is None for name, version in pins.items()):
            raise Conflict("nothing suits it")
        text = "".join(f"{name} {version}\n" for name, version in pins.items())
        return Resolved({"toy.lock": text.encode()}, set(pins.items()))

    def download(self, resolved, mirror):
        pass

    def install(self, resolved, tree, mirror):
        (tree / "lib").mkdir()
        for name, version in resolved.packages:
            (tree / "lib" / name).write_text(PACKAGES[name][version])

    def installed_files(self, name, version, tree):
        return {tree / "lib" / name}

    def default_test(self, tree):
        return ""


class ToyUpdater(Updater):
    ecosystem = ECOSYSTEM
    index = ToyIndex

    def updates(self, path):
        return path == "toy.lock"

    def find_projects(self, files, found):
        if "toy.lock" in files:
            found.add_project("toy.lock", lambda: ToyProject(files["toy.lock"]))


UPDATER = ToyUpdater()
