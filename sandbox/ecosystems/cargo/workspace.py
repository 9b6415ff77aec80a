"""Finds the crates that Cargo reads for a workspace, and cuts their manifests down to
what decides the dependencies."""

import fnmatch
import posixpath
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import tomlkit

from sandbox import only
from sandbox.ecosystems.building import SetupError, Tree
from sandbox.wording import one_line

Table = dict[str, Any]

# The one, empty, target of each cut-down crate. Cargo's fingerprints include a target's
# path, so what was built from this file never stands in for a real crate.
STUB = "agent-vault-stub.rs"
BUILD_STUB = "agent-vault-build-stub.rs"
STUBS = {STUB: "", BUILD_STUB: "fn main() {}\n"}

SECTIONS = (
    "dependencies",
    "dev-dependencies",
    "dev_dependencies",
    "build-dependencies",
    "build_dependencies",
)
_WORKSPACE_KEYS = ("members", "exclude", "default-members", "resolver", "dependencies")


def below(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


def read_toml(tree: Tree, path: str) -> Table | None:
    text = tree.text(path)
    try:
        return None if text is None else tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise SetupError(f"{path} is not valid TOML: {one_line(str(error))}") from None


def _matches(folder: str, pattern: str) -> bool:
    if "**" not in pattern and folder.count("/") != pattern.count("/"):
        return False
    return fnmatch.fnmatchcase(folder, pattern.replace("**/", "*"))


@dataclass
class Workspace:
    """A Cargo workspace, or a crate that is in none."""

    tree: Tree
    root: str
    # By folder: the members, the crates that they reach by path, and the roots of those.
    manifests: dict[str, Table] = field(default_factory=dict)
    members: list[str] = field(default_factory=list)
    # The names of the crates that these depend on.
    wanted: set[str] = field(default_factory=set)
    # Dependencies that no registry's fetch can bring, such as "foo (from Git)".
    unreachable: list[str] = field(default_factory=list)

    @classmethod
    def around(cls, tree: Tree, folder: str) -> "Workspace":
        workspace = cls(tree, folder)
        workspace.root = workspace._root_of(folder)
        workspace._collect()
        return workspace

    def _read(self, folder: str) -> Table | None:
        return read_toml(self.tree, below(folder, "Cargo.toml"))

    def _root_of(self, folder: str) -> str:
        if named := (self._read(folder) or {}).get("package", {}).get("workspace"):
            return below(folder, named)
        above = folder
        while True:
            table = (self._read(above) or {}).get("workspace")
            if table is not None and not self._is_excluded(folder, above, table):
                return above
            if above == ".":
                return folder
            above = posixpath.dirname(above) or "."

    @staticmethod
    def _is_excluded(folder: str, root: str, table: Table) -> bool:
        def is_under(key: str) -> bool:
            paths = (below(root, each) for each in table.get(key, []))
            return any(f"{folder}/".startswith(f"{path}/") for path in paths)

        return is_under("exclude") and not is_under("members")

    def _collect(self) -> None:
        top = self._read(self.root) or {}
        waiting = [self.root, *self._listed_members(top.get("workspace", {}))]
        for patches in (*top.get("patch", {}).values(), top.get("replace", {})):
            for name, source in patches.items():
                waiting += self._follow(name, source, self.root)
        seen = set()
        while waiting:
            if (folder := waiting.pop()) in seen:
                continue
            seen.add(folder)
            if (manifest := self._read(folder)) is None:
                self.unreachable.append(f"{folder} (not in this commit)")
                continue
            root = self._root_of(folder)
            self.manifests[folder] = manifest
            if root not in self.manifests:
                self.manifests[root] = self._read(root) or {}
            if root == self.root:
                self.members.append(folder)
            shared = self.manifests[root].get("workspace", {}).get("dependencies", {})
            for name, source in _dependencies(manifest, with_dev=root == self.root):
                if isinstance(source, dict) and source.get("workspace"):
                    waiting += self._follow(name, shared.get(name), root)
                else:
                    waiting += self._follow(name, source, folder)

    def _listed_members(self, table: Table) -> Iterator[str]:
        folders = [
            posixpath.dirname(path)
            for path in self.tree.paths
            if path.endswith("/Cargo.toml")
        ]
        for pattern in (below(self.root, each) for each in table.get("members", [])):
            found = [each for each in folders if _matches(each, pattern)] or [pattern]
            yield from (x for x in found if not self._is_excluded(x, self.root, table))

    def _follow(self, name: str, source: Any, folder: str) -> list[str]:
        """Notes one dependency, and returns its folder if it has one."""
        source = source if isinstance(source, dict) else {}
        self.wanted.add(source.get("package", name))
        if "git" in source:
            self.unreachable.append(f"{name} (from Git)")
        elif "path" in source:
            return [below(folder, source["path"])]
        elif source.get("registry", "crates-io") != "crates-io" or (
            "registry-index" in source
        ):
            self.unreachable.append(f"{name} (from another registry)")
        return []

    def packages(self) -> dict[str, Table]:
        """The [package] tables, by folder."""
        return {k: v["package"] for k, v in self.manifests.items() if "package" in v}

    def stub_manifests(self) -> dict[str, str]:
        """Texts by path. They name no source file, and keep no comment or metadata."""
        return {
            below(folder, "Cargo.toml"): tomlkit.dumps(_sorted(self._stub(folder)))
            for folder in sorted(self.manifests)
        }

    def stub_files(self) -> dict[str, str]:
        """A whole workspace with no code, for which Cargo writes the real lock file."""
        files = {}
        for folder in self.manifests:
            stub = self._stub(folder)
            if package := stub.get("package"):
                package["version"] = self.package_value(folder, "version") or "0.0.0"
                if oldest := self.package_value(folder, "rust-version"):
                    package["rust-version"] = oldest
                # A fetch step does not see the build script that `links` asks for.
                if "links" in package:
                    package["build"] = BUILD_STUB
            files[below(folder, "Cargo.toml")] = tomlkit.dumps(_sorted(stub))
            files |= {below(folder, name): text for name, text in STUBS.items()}
        return files

    def _stub(self, folder: str) -> Table:
        real = self.manifests[folder]
        stub = only(real, "cargo-features", "features", "target", *SECTIONS)
        if folder == self.root:
            stub |= only(real, "patch", "replace", "profile")
        if "workspace" in real:
            stub["workspace"] = only(real["workspace"], *_WORKSPACE_KEYS)
        if (package := real.get("package")) is None:
            return stub
        stub["package"] = only(package, "name", "links", "resolver", "workspace")
        # With no rust-version, Cargo resolves for the toolchain that is installed.
        for key in ("version", "edition"):
            if value := self.package_value(folder, key):
                stub["package"][key] = value
        if package["name"] not in self.wanted:
            stub["package"]["version"] = "0.0.0"
        if package.get("build", self.tree.text(below(folder, "build.rs")) is not None):
            stub["package"]["build"] = BUILD_STUB
        stub["lib"] = {"path": STUB} | only(real.get("lib", {}), "proc-macro")
        return stub

    def package_value(self, folder: str, key: str) -> str:
        """A key of [package], which the crate may inherit. Empty if it is not set."""
        value = self.manifests[folder].get("package", {}).get(key, "")
        if isinstance(value, dict):
            table = self.manifests[self._root_of(folder)].get("workspace", {})
            value = table.get("package", {}).get(key, "")
        return str(value)

    def stub_lock(self, lock: Table) -> str:
        """The lock file that goes with `stub_manifests`."""
        unused = {each["name"] for each in self.packages().values()} - self.wanted
        packages = [
            each | {"version": "0.0.0"}
            if "source" not in each and each["name"] in unused
            else each
            for each in lock.get("package", [])
        ]
        return str(tomlkit.dumps(lock | {"package": packages}))


def find_workspaces(tree: Tree) -> tuple[list[Workspace], list[str]]:
    """Also the folders of crates that none of them reaches, such as fuzzers."""
    found: list[Workspace] = []
    left_out = []
    for folder in tree.folders_with("Cargo.toml"):
        if any(folder in each.manifests for each in found):
            continue
        if any(
            each.root == "." or folder.startswith(f"{each.root}/") for each in found
        ):
            left_out.append(folder)
        else:
            workspace = Workspace.around(tree, folder)
            if all(each.root != workspace.root for each in found):
                found.append(workspace)
    return found, left_out


def own_sources(tree: Tree, root: str) -> dict[str, Any]:
    """The repository's source replacements, which Cargo puts before the home's."""
    sources: dict[str, Any] = {}
    for folder in (".", root):
        for name in ("config.toml", "config"):
            config = read_toml(tree, below(folder, f".cargo/{name}")) or {}
            sources |= config.get("source", {})
    return sources


def is_vendored(sources: Table) -> bool:
    return any("directory" in x or "local-registry" in x for x in sources.values())


def _dependencies(manifest: Table, with_dev: bool) -> Iterator[tuple[str, Any]]:
    for holder in (manifest, *manifest.get("target", {}).values()):
        for section in SECTIONS:
            if with_dev or not section.startswith("dev"):
                yield from holder.get(section, {}).items()


def _sorted(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: _sorted(value[key]) for key in sorted(value)}
