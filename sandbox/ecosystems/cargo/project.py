"""A Cargo workspace, with or without a lock file."""

import re
import shlex
from collections import defaultdict
from collections.abc import Mapping, Set
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from packaging.version import Version

from sandbox import ToolError
from sandbox.ecosystems.cargo import ECOSYSTEM, checks, manifest, requirements, trial
from sandbox.ecosystems.cargo.lock_file import Crate, Lock
from sandbox.ecosystems.cargo.manifest import Declaration
from sandbox.ecosystems.cargo.registry import Registry
from sandbox.ecosystems.cargo.resolver import Resolver, as_packages, resolver
from sandbox.ecosystems.cargo.toolchain import Toolchain
from sandbox.ecosystems.cargo.workspace import (
    Workspace,
    below,
    is_vendored,
    own_sources,
)
from sandbox.ecosystems.compiling import tree_at
from sandbox.ecosystems.editable import EditableFile
from sandbox.ecosystems.errors import Conflict, Unsupported
from sandbox.ecosystems.mirror import Mirror
from sandbox.ecosystems.updates import (
    Candidates,
    IndexView,
    Move,
    Moves,
    Notes,
    Project,
    Release,
    Resolved,
    folder_of,
)
from sandbox.ecosystems.upstream import in_parallel
from sandbox.ecosystems.versions import SemVer, semver
from sandbox.tools.setup.tree import FileTree
from sandbox.wording import listed


def _exceeds(release: Release, rust: str) -> bool:
    needed, have = semver(release.runtime), semver(rust)
    return bool(needed and have and needed > have)


class CargoProject(Project):
    ecosystem = ECOSYSTEM
    needs_named_test = True

    def __init__(
        self, workspace: Workspace, rust: Toolchain, files: Mapping[str, bytes]
    ) -> None:
        super().__init__(workspace.root)
        self._workspace, self._rust = workspace, rust
        paths = [below(folder, "Cargo.toml") for folder in workspace.manifests]
        if lacking := workspace.unreachable or [x for x in paths if x not in files]:
            raise Unsupported(
                f"{self.path('Cargo.toml')} needs {listed(lacking, 5)}, and a fetch step "
                "reads only one registry"
            )
        self._lock_path = self.path("Cargo.lock")
        self.originals = {x: files[x] for x in (*paths, self._lock_path) if x in files}
        text = workspace.tree.text(self._lock_path)
        self._committed = None if text is None else Lock(self._lock_path, text)
        self._declared = [
            wanted
            for folder in workspace.members
            for wanted in manifest.declarations(folder, workspace.manifests[folder])
        ]
        # The conda packages of its toolchain. The updater sets them for all projects.
        self.toolchains: list[str] = []
        # These three are set when the base is resolved.
        self._base_lock = self._committed
        self._uses: dict[Crate, list[Declaration]] = {}
        self._installed_rust = ""

    @property
    def crate_names(self) -> set[str]:
        locked = self._committed.versions if self._committed else {}
        return self._workspace.wanted | set(locked)

    def variables(self, mirror: Mirror) -> dict[str, str]:
        programs = mirror.toolchain(self.toolchains) / "bin"
        return {
            "CARGO": str(programs / "cargo"),
            "RUSTC": str(programs / "rustc"),
            "CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS": "fallback",
        } | ({"RUSTC_BOOTSTRAP": "1"} if self._rust.wants_nightly else {})

    def parse_version(self, text: str) -> Version | None:
        return SemVer.parse(text)

    def unseen_lock(self, root: Path) -> str:
        if is_vendored(own_sources(tree_at(root), self.directory)):
            return "the output of `cargo vendor`"
        return ""

    def _find_uses(self, lock: Lock) -> None:
        """Which locked version each requirement means."""
        members = self._workspace.members
        names = {k: v["name"] for k, v in self._workspace.packages().items()}
        for wanted in self._declared:
            users = members if wanted.is_shared else [wanted.folder]
            needed = lock.needed_by_own({names[x] for x in users if x in names})
            if versions := [
                version
                for name, version in needed
                if name == wanted.name
                and requirements.admits(wanted.requirement, version)
            ]:
                self._uses.setdefault((wanted.name, max(versions)), []).append(wanted)

    def _oldest_rust(self, uses: list[Declaration]) -> list[str]:
        """The releases that the users of a crate promise to build with, and the sandbox's."""
        is_for_all = not uses or any(each.is_shared for each in uses)
        folders = self._workspace.members if is_for_all else [x.folder for x in uses]
        promised = (self._workspace.package_value(x, "rust-version") for x in folders)
        return sorted(filter(semver, {*promised, self._installed_rust}), key=semver)

    def _rust_objection(
        self, new: Release, now: list[Release], uses: list[Declaration]
    ) -> str:
        """A Rust that the version in use has already left behind holds nothing back."""
        for rust in self._oldest_rust(uses):
            if _exceeds(new, rust) and not any(_exceeds(each, rust) for each in now):
                return f"needs Rust {new.runtime}, and the project builds with {rust}"
        return ""

    def _offer(self, crate: Crate, mirror: Mirror) -> Candidates | None:
        (name, current), uses = crate, self._uses.get(crate, [])
        releases = Registry.of(mirror).releases(name)
        if current not in releases:
            return None
        newer = [release for version, release in releases.items() if version > current]
        capped = {
            each.version
            for each in newer
            if not all(requirements.admits(x.requirement, each.version) for x in uses)
        }
        if not self._committed:
            newer = [each for each in newer if each.version in capped]
        # As with `http02 = { package = "http" }`, which is there to stay at 0.2.
        named = (x.alias for x in uses if re.search(r"\d", x.alias.replace(name, "")))
        beside = (
            use.alias
            for use in uses
            for (other, version), others in self._uses.items()
            if other == name and version > current
            if any(each.folder == use.folder for each in others)
        )
        alias = next(named, "") or next(beside, "")

        def objection(release: Release) -> str:
            if alias and not requirements.is_compatible(current, release.version):
                return f"`{alias}` stands for an older series on purpose"
            return self._rust_objection(release, [releases[current]], uses)

        objections = {each.version: objection(each) for each in newer}
        return Candidates(name, current, newer, objections, capped)

    def candidates(self, mirror: Mirror) -> list[Candidates]:
        found = {crate: self._offer(crate, mirror) for crate in sorted(self._uses)}
        if unknown := [name for (name, _), offer in found.items() if not offer]:
            self.add_unknown(self.path("Cargo.toml"), "the cargo source", unknown)
        return [offer for offer in found.values() if offer]

    def indirect_candidates(
        self, name: str, version: Version, mirror: Mirror
    ) -> Candidates | None:
        for own, locked in self._committed.crates if self._committed else ():
            if (ECOSYSTEM.normalize(own), locked) == (
                ECOSYSTEM.normalize(name),
                version,
            ):
                return self._offer((own, locked), mirror)
        return None

    def _resolver(
        self, files: dict[str, bytes], mirror: Mirror
    ) -> AbstractContextManager[Resolver]:
        workspace = Workspace.around(
            FileTree.of(self.originals | files), self.directory
        )
        in_use = self._committed.versions if self._committed else {}
        view = IndexView(in_use, pins_new_packages=bool(self._committed))
        return resolver(
            workspace, self._base_lock, self.variables(mirror), view, mirror
        )

    def _resolve_base(self, mirror: Mirror) -> Lock:
        committed = self._committed
        # Before anything is asked of the index, since it explains a missing source.
        self.variables(mirror)
        # Cargo would ask for them two at a time.
        in_parallel(
            Registry.of(mirror).releases, committed.versions if committed else ()
        )
        with self._resolver({}, mirror) as cargo:
            self._base_lock = lock = cargo.lock
            self._installed_rust = re.findall(r"\d+\.\d+\.\d+", cargo.cargo("-V"))[0]
        if committed and (
            stale := {x for x, _ in committed.crates ^ lock.crates}
            | committed.own ^ lock.own
        ):
            raise Conflict(
                f"{self._lock_path} disagrees with the manifests about {listed(stale)}. "
                "Run `cargo update --workspace`, and commit it"
            )
        self._find_uses(lock)
        return lock

    def _edited(self, new: Mapping[Declaration, str]) -> dict[str, bytes]:
        by_path: dict[str, dict[Declaration, str]] = defaultdict(dict)
        for wanted, requirement in new.items():
            if requirement != wanted.requirement:
                by_path[below(wanted.folder, "Cargo.toml")][wanted] = requirement
        return {k: manifest.edited(k, self.originals[k], v) for k, v in by_path.items()}

    def _check_rust(
        self, cargo: Resolver, base: Lock, moves: Moves, mirror: Mirror
    ) -> None:
        """Cargo prefers crates that suit `rust-version`, but settles for others."""
        too_new, asked = {}, {(x.name, SemVer(str(x.new))) for x in moves}
        for name, version in cargo.lock.crates - base.crates - asked:
            releases = Registry.of(mirror).releases(name)
            now = [releases[x] for x in base.versions.get(name, ()) if x in releases]
            if why := self._rust_objection(releases[version], now, []):
                too_new[name, str(version)] = why
        for name, text in sorted(
            too_new.keys() & cargo.built_here() if too_new else ()
        ):
            raise Conflict(f"it brings {name} {text}, which {too_new[name, text]}")

    def resolve(self, moves: Moves, mirror: Mirror) -> Resolved:
        if not moves:
            return self._resolved({}, self._resolve_base(mirror), Moves())
        base = self._base_lock
        assert base
        direct = {
            wanted: move.new
            for move in moves
            for (name, version), uses in self._uses.items()
            if (name, version) == (move.name, move.old)
            for wanted in uses
        }
        # A range alone would let Cargo stay, or take a version that the rules hold back.
        exact = {x: f"={new}".partition("+")[0] for x, new in direct.items()}
        with self._resolver(self._edited(exact), mirror) as cargo:
            for move in sorted(moves):
                if (move.name, move.old) not in self._uses:
                    cargo.move_indirect(move)
            lock = cargo.lock
            if mirror.online:
                self._check_rust(cargo, base, moves, mirror)
        ranges = {
            x: requirements.moved(x.requirement, new) for x, new in direct.items()
        }
        files = self._edited(ranges)
        if not self._committed:
            return self._resolved(files, lock, Moves())
        file = EditableFile(self._lock_path, self.originals[self._lock_path])
        files[self._lock_path] = file.rewritten(self._committed.with_entries_of(lock))
        along = Moves(
            Move(name, old, new)
            for name, old in base.crates - lock.crates
            for new in lock.versions.get(name, set()) - base.versions[name]
            if requirements.is_compatible(old, new)
        )
        return self._resolved(files, lock, along - moves)

    def _resolved(self, files: dict[str, bytes], lock: Lock, along: Moves) -> Resolved:
        temporary = "" if self._committed else lock.text
        return Resolved(
            files, as_packages(lock.crates), along, temporary_lock=temporary
        )

    def download(self, resolved: Resolved, mirror: Mirror) -> None:
        registry = Registry.of(mirror)
        in_parallel(lambda x: registry.archive(x[0], SemVer(x[1])), resolved.packages)
        registry.allow_offline(resolved.packages)

    def notes(self, name: str, version: Version, mirror: Mirror) -> Notes:
        return Registry.of(mirror).notes(name, SemVer(str(version)))

    def repository(self, name: str, version: Version, mirror: Mirror) -> str:
        return self.notes(name, version, mirror).url

    def left_behind(self, moves: Moves, tree: Path) -> list[str]:
        """A fuzzer or an example that uses the workspace's crates may share their types."""
        found, files = [], tree_at(tree)
        own = {package["name"] for package in self._workspace.packages().values()}
        for path in files.paths:
            if not path.endswith("/Cargo.toml") or path in self.originals:
                continue
            with suppress(ToolError, AttributeError, TypeError):
                other = Workspace.around(files, folder_of(path))
                found += [
                    f"{path} still asks for `{move.name}` {wanted.requirement}."
                    for wanted in manifest.declarations(
                        "", other.manifests[folder_of(path)]
                    )
                    for move in moves
                    if move.name == wanted.name and own & other.wanted
                    if requirements.admits(wanted.requirement, move.old)
                    if not requirements.admits(wanted.requirement, move.new)
                ]
        return found

    def _flags(self, workspace: Workspace) -> list[str]:
        return checks.selection(workspace, self._rust).flags(workspace)

    def default_test(self, tree: Path) -> str:
        """Even with no tests, since an update that does not compile breaks the project."""
        workspace = Workspace.around(tree_at(tree), self.directory)
        return checks.test_command(self._flags(workspace))

    def install(self, resolved: Resolved, tree: Path, mirror: Mirror) -> None:
        workspace = Workspace.around(tree_at(tree), self.directory)
        variables = trial.environment(self.variables(mirror))
        trial.fetch(workspace, resolved.temporary_lock, tree, variables, mirror)
        flags = self._flags(workspace) if resolved is self.base else None
        trial.start_build(workspace, flags, tree, variables, mirror)

    def installed_files(self, name: str, version: Version, tree: Path) -> set[Path]:
        aliases = {each.alias for each in self._declared if each.name == name}
        return trial.sources_in_use(
            (name, SemVer(str(version))), aliases, tree / self.directory
        )

    def install_scripts(
        self, resolved: Resolved, tree: Path
    ) -> dict[tuple[str, str], str]:
        found = {
            package: trial.build_time_code(*package) for package in resolved.packages
        }
        return {package: what for package, what in found.items() if what}

    def load_commands(self, names: Set[str], tree: Path) -> dict[str, str]:
        """A crate runs nothing when it is linked, so only those with a script are built."""
        lock = Lock(self._lock_path, tree_at(tree).text(self._lock_path) or "")
        manifest_path = f"--manifest-path={tree / self.path('Cargo.toml')}"
        commands = {}
        for name in names & lock.versions.keys():
            versions = sorted(lock.versions[name])
            if specs := [
                f"-p{name}@{x}" for x in versions if trial.build_time_code(name, str(x))
            ]:
                verbs = (
                    ["cargo", x, manifest_path, *specs] for x in ("clean", "build")
                )
                commands[name] = " && ".join(map(shlex.join, verbs))
        return commands
