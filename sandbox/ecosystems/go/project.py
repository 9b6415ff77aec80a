"""Go modules that reach each other through go.work or `replace`, and so move together."""

import os
import posixpath
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from packaging.version import Version

from sandbox.ecosystems.compiling import tree_at
from sandbox.ecosystems.editable import EditableFile
from sandbox.ecosystems.errors import Conflict, NotFound, Unsupported
from sandbox.ecosystems.go import ECOSYSTEM, offers, trial
from sandbox.ecosystems.go.command import Go, Graph, Module
from sandbox.ecosystems.go.modules import BUILD, Modules
from sandbox.ecosystems.go.proxy import Proxy
from sandbox.ecosystems.go.requirements import Requirements, commit_time, go_order
from sandbox.ecosystems.mirror import Mirror
from sandbox.ecosystems.updates import (
    Bump,
    Candidates,
    IndexView,
    Move,
    Moves,
    Notes,
    Project,
    Resolved,
    folder_of,
    shallow_first,
)
from sandbox.ecosystems.upstream import in_parallel
from sandbox.ecosystems.versions import SemVer
from sandbox.ecosystems.workflows import in_each
from sandbox.tools.setup.tree import is_left_out

_SUMS = {"go.mod": "go.sum", "go.work": "go.work.sum"}
_ZIP_SUM = re.compile(r"(?m)^(\S+) (v[^/\s]+) ")


@dataclass
class _Resolved(Resolved):
    # The modules whose code `go mod tidy` may read.
    archives: set[Module] = field(default_factory=set)
    is_tidy: bool = False


def _sums_of(path: str) -> str:
    return posixpath.join(posixpath.dirname(path), _SUMS[posixpath.basename(path)])


class GoProject(Project):
    ecosystem = ECOSYSTEM
    has_flat_tree = True

    def __init__(
        self, paths: list[str], toolchains: list[str], files: Mapping[str, bytes]
    ) -> None:
        """`paths` has each go.mod after those that it reaches, and any go.work."""
        super().__init__(folder_of(min(paths, key=shallow_first)))
        # All of a repository's modules are set up as one project.
        self.planned_folder = "."
        self.toolchains, self._paths = toolchains, paths
        self.originals = {
            x: files[x] for x in (*paths, *map(_sums_of, paths)) if x in files
        }
        self._workspaces = [x for x in paths if x.endswith("go.work")]
        # By folder. The examples among them only follow what the others do.
        self._modules = self._read({})
        self._own = [x for x in self._modules if not is_left_out(x)]
        for folder, module in self._modules.items():
            if not module.go:
                raise Unsupported(
                    f"{posixpath.normpath(f'{folder}/go.mod')} has no `go` line, and an "
                    "update would add one. Run `go mod tidy`, and commit it"
                )
        self._replaced = {
            name
            for x in self._workspaces
            for name in Requirements(self._text(x, {})).replaced
        }
        # The names of the project's own modules.
        self._local = {
            name
            for path in paths
            for name in re.findall(
                r'(?m)^\s*module\s+"?([^\s"]+)', self._text(path, {})
            )
        }
        self._graphs: dict[str, Graph] = {}
        self._installed = trial.Installed()

    def _text(self, path: str, changed: Mapping[str, bytes]) -> str:
        return EditableFile(
            path, changed.get(path, self.originals.get(path, b""))
        ).plain

    def _read(self, changed: Mapping[str, bytes]) -> dict[str, Requirements]:
        paths = (x for x in self._paths if x not in self._workspaces)
        return {folder_of(x): Requirements(self._text(x, changed)) for x in paths}

    def _remote(self, module: Requirements) -> dict[str, SemVer]:
        fixed = module.replaced | self._replaced | self._local
        return {k: v for k, v in module.versions.items() if k not in fixed}

    def parse_version(self, text: str) -> Version | None:
        return SemVer.parse(ECOSYSTEM.format_version(text))

    def unseen_lock(self, root: Path) -> str:
        for path in map(_sums_of, self._paths):
            # It is a link, or too large.
            if path not in self.originals and os.path.lexists(root / path):
                return path
        folders = (posixpath.dirname(path) for path in self._paths)
        vendors = (posixpath.join(folder, "vendor/") for folder in folders)
        return next((x for x in vendors if (root / x / "modules.txt").exists()), "")

    @contextmanager
    def _go(self, changed: Mapping[str, bytes], mirror: Mirror) -> Iterator[Go]:
        texts = {
            path: self._text(path, changed) for path in {*self.originals, *changed}
        }
        with mirror.scratch(texts) as scratch:
            yield Go(self.toolchains, scratch, mirror)

    def _offers(
        self, uses: Mapping[tuple[str, SemVer], list[str]], mirror: Mirror
    ) -> dict[str, list[Candidates]]:
        """`uses` has the folders that require each. A module that the proxy lacks has none."""
        found: dict[str, list[Candidates]] = {name: [] for name, _ in uses}
        listed = {}
        with self._go({}, mirror) as go:
            for folder in {folder for each in uses.values() for folder in each}:
                names = [name for (name, _), each in uses.items() if folder in each]
                listed[folder] = offers.listed_versions(go, folder, names)
        for (name, current), folders in sorted(uses.items()):
            versions = set.intersection(
                *(set(listed[x].get(name, ())) for x in folders)
            )
            go_line = min((self._modules[x].go for x in folders), key=go_order)
            if one := offers.offer(
                name, current, sorted(versions), go_line, Proxy.of(mirror)
            ):
                found[name].append(one)
        return found

    def candidates(self, mirror: Mirror) -> list[Candidates]:
        uses = defaultdict(list)
        for folder in self._own:
            module, path = self._modules[folder], posixpath.normpath(f"{folder}/go.mod")
            remote = self._remote(module)
            for name in sorted(module.direct - self._local):
                if name in remote:
                    uses[name, remote[name]].append(folder)
                else:
                    self.skipped.append(f"{path}: a `replace` line decides on {name}")
        by_name = self._offers(uses, mirror)
        if unknown := [name for name in by_name if not by_name[name]]:
            self.add_unknown(self.path("go.mod"), "the go source", unknown)
        found = [each for some in by_name.values() for each in some]
        proxy = Proxy.of(mirror)
        majors = in_parallel(lambda x: proxy.later_major(x.name, x.current), found)
        for each, major in zip(found, majors, strict=True):
            if major:
                self.skipped.append(
                    f"{each.name} goes on as {major}, for which the imports must change"
                )
            elif not each.newer and commit_time(SemVer(str(each.current))):
                self.skipped.append(
                    f"{each.name} is at a commit that no release follows"
                )
        return found

    def indirect_candidates(
        self, name: str, version: Version, mirror: Mirror
    ) -> Candidates | None:
        uses = defaultdict(list)
        for folder in self._own:
            for own, required in self._remote(self._modules[folder]).items():
                if (own.lower(), required) == (name.lower(), version):
                    uses[own, required].append(folder)
        return next((x[0] for x in self._offers(uses, mirror).values() if x), None)

    def _archives(self, go: Go) -> set[Module]:
        """Loads every go.mod that tidying needs, and chooses from what they require."""
        found = set()
        for folder, module in self._modules.items():
            if go_order(module.go) == (1, 17):
                # Its go.sum also serves Go 1.16, which reads more of them.
                go.run(folder, "mod", "graph", "-go=1.16")
            graph = Graph(go.run(folder, "mod", "graph"))
            base = self._graphs.setdefault(folder, graph)
            sums = set(
                _ZIP_SUM.findall(self._text(posixpath.normpath(f"{folder}/go.sum"), {}))
            )
            names = {name for name, _ in sums} or set(graph.selected)
            names |= graph.reached_since(base, names) | set(module.versions)
            names -= self._local & module.replaced
            found |= sums | {
                (x, str(graph.selected[x])) for x in names & set(graph.selected)
            }
        for path in self._workspaces:
            graph = Graph(go.run(folder_of(path), "mod", "graph", workspace=True))
            names = {name for name, _ in found}
            found |= {(x, str(graph.selected[x])) for x in names & set(graph.selected)}
        return found

    def _result(self, go: Go, moves: Moves, resolved: _Resolved) -> _Resolved:
        """Reads what the go command has written."""
        files = {}
        for path in (*self._paths, *map(_sums_of, self._paths)) if moves else ():
            file = go.root / path
            if not file.exists() or (text := file.read_text()) == self._text(path, {}):
                continue
            if self.originals.get(path):
                files[path] = EditableFile(path, self.originals[path]).rewritten(text)
            # Most projects leave go.work.sum out.
            elif path.endswith("go.sum"):
                files[path] = text.encode()
        packages, along = set(), set()
        for folder, module in self._read(files).items():
            base = self._modules[folder]
            if module.go != base.go:
                raise Conflict(f"it needs Go {module.go}, and go.mod says {base.go}")
            for name, version in self._remote(module).items():
                packages.add((name, str(version)))
                if (old := base.versions.get(name, version)) != version:
                    along.add(Move(name, old, version))
        return replace(
            resolved,
            files=files,
            packages=packages,
            indirect_moves=Moves(along - moves),
        )

    def _check_rules(self, resolved: Resolved, moves: Moves, mirror: Mirror) -> None:
        """The go command cannot take another version than those that are required."""
        proxy, in_use = Proxy.of(mirror), defaultdict(set)
        for name, text in self.base.packages:
            in_use[name].add(SemVer(text))
        asked = {(move.name, str(move.new)) for move in moves}
        for name, text in sorted(resolved.packages - self.base.packages - asked):
            release = proxy.release(name, SemVer(text))
            if release and not proxy.shows(name, text, release, IndexView(in_use)):
                raise Conflict(
                    f"it needs {name} {text}, which is too young, ignored or declined"
                )

    def resolve(self, moves: Moves, mirror: Mirror) -> Resolved:
        with self._go({}, mirror) as go:
            for folder, module in self._modules.items():
                remote = self._remote(module)
                if wanted := [
                    f"{move.name}@{self.parse_version(str(move.new))}"
                    for move in sorted(moves)
                    if remote.get(move.name) == move.old
                    if folder in self._own or move.name in module.direct
                ]:
                    go.run(folder, "get", "--", *wanted)
            resolved = self._result(go, moves, _Resolved({}, set()))
            if mirror.online:
                resolved.archives = self._archives(go) | resolved.packages
        if moves and mirror.online:
            self._check_rules(resolved, moves, mirror)
        return resolved

    def _sources(self, mirror: Mirror) -> Path:
        """Copied from the repository before the first trial, which could change them."""
        copy = Proxy.of(mirror).folder / "sources"
        if not copy.exists():
            (unfinished := copy.with_name("unfinished")).mkdir(exist_ok=True)
            for path in tree_at(Path.cwd()).paths:
                if path.endswith(".go") or posixpath.basename(path) == "go.mod":
                    (unfinished / path).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(path, unfinished / path)
            unfinished.rename(copy)
        return copy

    def resolved(self, bumps: list[Bump], mirror: Mirror) -> Resolved:
        """Only the offline step sees the imports, and so can tidy."""
        found, moves = super().resolved(bumps, mirror), self.moves(bumps)
        assert isinstance(found, _Resolved)
        if mirror.online:
            return found
        sources = self._sources(mirror)
        if not moves or found.is_tidy:
            return found
        if found.missing:
            raise Unsupported(f"go.sum cannot be made, as {found.missing}")

        def add(source: str, copy: str) -> None:
            if not Path(copy).exists():
                shutil.copyfile(source, copy)

        with self._go(found.files, mirror) as go:
            shutil.copytree(sources, go.root, copy_function=add, dirs_exist_ok=True)
            for folder in self._modules:
                go.run(folder, "mod", "tidy")
            for path in self._workspaces:
                arguments = "list", "-e", "-deps", "-test", "-f={{/**/}}", "all"
                go.run(folder_of(path), *arguments, workspace=True)
            tidy = self._result(go, moves, replace(found, is_tidy=True))
        for move in moves:
            if move.name not in dict(tidy.packages):
                raise Conflict(
                    f"nothing imports {move.name}, so `go mod tidy` removes it"
                )
        self.resolutions[moves] = tidy
        return tidy

    def download(self, resolved: Resolved, mirror: Mirror) -> None:
        assert isinstance(resolved, _Resolved)

        def save(module: Module) -> None:
            # Most of the others are never read.
            with suppress(*[] if module in resolved.packages else [NotFound]):
                Proxy.of(mirror).file(*module, "zip")

        in_parallel(save, sorted(resolved.archives))

    def repository(self, name: str, version: Version, mirror: Mirror) -> str:
        return Proxy.of(mirror).repository(name, version)

    def notes(self, name: str, version: Version, mirror: Mirror) -> Notes:
        changelog = Proxy.of(mirror).changelog(name, version)
        return Notes(self.repository(name, version, mirror), changelog)

    def _own_modules(self, tree: Path) -> Modules:
        found = Modules(tree_at(tree))
        for folder in self._own:
            found.add(posixpath.normpath(f"{folder}/go.mod"))
        return found

    def default_test(self, tree: Path) -> str:
        """With no tests it builds, since an update that does not compile breaks the project."""
        up = posixpath.relpath(".", self.directory)
        return f"cd {up}; " * (up != ".") + self._own_modules(tree).main_check().command

    def own_checks(self, tree: Path) -> dict[str, str]:
        """One for each module, so that one that the base cannot build hides no other."""
        folders = self._own_modules(tree).left_unbuilt()
        return {f"go build in {x}/": in_each([x], BUILD) for x in folders}

    def install(self, resolved: Resolved, tree: Path, mirror: Mirror) -> None:
        folders = [tree / folder for folder in self._own]
        self._installed = trial.install(
            folders, self.toolchains, resolved is self.base, mirror
        )

    def installed_files(self, name: str, version: Version, tree: Path) -> set[Path]:
        """Only of the packages that a test links, since the go command reads others too."""
        folders = self._installed.linked.get(name, ())
        return {file for folder in folders for file in folder.glob("*.go")}

    def load_commands(self, names: Set[str], tree: Path) -> dict[str, str]:
        wanted = {name.lower() for name in names}
        used = (name for name in self._installed.imported if name.lower() in wanted)
        return {name: self._installed.load_command(name) for name in used}
