"""Updates a uv.lock, for a project or a workspace."""

import posixpath
import re
from urllib.parse import unquote

import tomlkit
from packaging.utils import canonicalize_name
from packaging.version import Version

from sandbox import only
from sandbox.ecosystems.errors import ForeignSource, Unsupported
from sandbox.ecosystems.mirror import Mirror
from sandbox.ecosystems.python import ranges, uv
from sandbox.ecosystems.python.index import SimpleIndex
from sandbox.ecosystems.python.lock_file import LOCAL, LockFile, Members
from sandbox.ecosystems.python.manifests import MAIN
from sandbox.ecosystems.python.pyproject import Pyproject
from sandbox.ecosystems.python.requirements import parse_plain
from sandbox.ecosystems.updates import IndexView, Moves

# The parts of [tool.uv] that are data for the resolver, and that the lock file records.
_RESOLVED = (
    *("dev-dependencies", "constraint-dependencies", "override-dependencies"),
    *("conflicts", "environments", "required-environments", "default-groups"),
    *("dependency-groups", "exclude-dependencies", "build-constraint-dependencies"),
    *("resolution", "prerelease", "fork-strategy"),
    *("exclude-newer", "exclude-newer-package"),
)
_MIRRORED_FILE = re.compile(r'mirror:/files/([^/]+)/([^/]+)/([^"]+)')


def _prefixes(ours: str, theirs: str) -> tuple[str, str]:
    """What is left of two addresses of one file without the path that they share."""
    left, right = ours.split("/"), theirs.split("/")
    while min(len(left), len(right)) > 3 and unquote(left[-1]) == unquote(right[-1]):
        del left[-1], right[-1]
    return "/".join(left) + "/", "/".join(right) + "/"


class UvLock(LockFile):
    command = "uv lock"

    def __init__(self, path: str, data: bytes) -> None:
        super().__init__(path, data)
        if self.data.get("version") != 1:
            raise Unsupported(f"{path} is not of version 1")
        # The folders of the repository's own packages, and the names of those packages.
        self.local: dict[str, str] = {}
        registries = set()
        for package in self.packages:
            ((kind, where), *_) = package.get("source", {"": ""}).items()
            if kind == "registry" and where.startswith(("https://", "http://")):
                registries.add(where)
            elif kind in LOCAL and not posixpath.normpath(where).startswith(
                ("..", "/")
            ):
                self.local[posixpath.normpath(where)] = package["name"]
            else:
                raise ForeignSource(path, package["name"])
        if len(registries) > 1:
            raise Unsupported(f"{path} uses more than one index")
        self._registry = registries.pop() if registries else ""
        self._translation = ("", "")

    def _match_addresses(self, mirror: Mirror) -> None:
        """How the operator's index and the lock file's own spell one file's address."""
        pairs = set()
        for package in self.packages:
            files = [package.get("sdist", {}), *package.get("wheels", [])]
            for ours in (file for file in files if "url" in file):
                known = SimpleIndex.of(mirror).files(canonicalize_name(package["name"]))
                name = unquote(ours["url"].rpartition("/")[2])
                for theirs in known.get(Version(package["version"]), []):
                    if theirs.name != name:
                        continue
                    if (digest := theirs.sha256) and ours.get("hash", digest)[
                        -64:
                    ] != digest:
                        raise Unsupported(
                            f"{name} has different hashes in python_index and in {self.path}"
                        )
                    pairs.add(_prefixes(ours["url"], theirs.url))
        if len(pairs) > 1 or any(
            re.search(r"/[\da-f]{32,}/", "".join(pair)) for pair in pairs
        ):
            raise Unsupported(
                f"{self.path} names its files by addresses that cannot be worked out from "
                "those of python_index. Set that to the lock file's own index"
            )
        self._translation = pairs.pop() if pairs else ("", "")

    def _sanitized(self, folder: str, member: Pyproject) -> str:
        tool = only(member.uv, *_RESOLVED)
        lists = (tool[key] for key in tool if key.endswith("-dependencies"))
        data = member.for_resolver(str(text) for each in lists for text in each)
        if {"dependencies", "optional-dependencies"} & set(
            member.project.get("dynamic", [])
        ):
            raise Unsupported(
                f"{member.path} has dynamic dependencies, which only a build can list"
            )
        tool["sources"] = member.uv.get("sources", {})
        for name, given in tool["sources"].items():
            for source in given if isinstance(given, list) else [given]:
                place = posixpath.normpath(
                    posixpath.join(folder, source.get("path", "."))
                )
                is_known = "path" not in source or place in self.local
                if (
                    set(source) - {"workspace", "path", "editable", "marker"}
                    or not is_known
                ):
                    raise Unsupported(f"{member.path} gives {name} a source of its own")
        tool["package"] = bool(member.uv.get("package", "build-system" in member.data))
        if folder == "." and "workspace" in member.uv:
            names = self.data.get("manifest", {}).get("members", [])
            inside = [
                each
                for each, name in self.local.items()
                if name in names and each != "."
            ]
            tool["workspace"] = {"members": inside}
        return tomlkit.dumps(data | {"tool": {"uv": tool}})

    def relock(
        self, members: Members, moves: Moves, view: IndexView, mirror: Mirror
    ) -> tuple[str, list[str]]:
        needs = self.data.get("requires-python", "")
        versions = [uv.PYTHON, *ranges.pythons(needs)]
        python = next(
            (v for v in versions if ranges.admits(needs, Version(v))), uv.PYTHON
        )
        with_python = f"--python={uv.interpreter(python, mirror)}"
        files = {
            f"{folder}/pyproject.toml": self._sanitized(folder, member)
            for folder, member in members.items()
        }
        if not self._base:
            self._match_addresses(mirror)
        files["uv.lock"] = self.text.plain.replace(
            f'registry = "{self._registry}"', f'registry = "{uv.index_url(mirror)}"'
        )
        # Upgrading any name at all makes uv resolve afresh, and so fills the mirror.
        lock = ["lock", with_python, "--upgrade-package=agent-vault-none"]
        for move in sorted(moves):
            # Older Pythons keep their own older versions.
            operator = "<=" if len(self.versions[move.name]) > 1 else "=="
            lock.append(f"--upgrade-package={move.name}{operator}{move.new}")
        export = ["export", with_python, "--frozen", "--all-packages", "--no-hashes"]
        export += ["--no-annotate", "--no-header", "--output-file=pins.txt"]
        if "conflicts" not in self.data:
            labels = sorted(self.test_lists - {MAIN})
            export += [f"--{label.replace(' ', '=')}" for label in labels]
        with mirror.scratch(files) as scratch:
            uv.run(lock, scratch, view, mirror)
            uv.run(export, scratch, view, mirror)
            text, exported = (
                (scratch / name).read_text() for name in ("uv.lock", "pins.txt")
            )
        pins = filter(None, map(parse_plain, exported.splitlines()))
        return text, [
            f"{pin.name}{pin.specifier}"
            for pin in pins
            if ranges.applies(pin.marker, self.test_python)
        ]

    def restore(self, text: str, members: Members, mirror: Mirror) -> str:
        ours, theirs = self._translation

        def address(found: re.Match[str]) -> str:
            files = SimpleIndex.of(mirror).files(found[1])[Version(unquote(found[2]))]
            url = next(file.url for file in files if file.name == unquote(found[3]))
            if not ours or not url.startswith(theirs):
                raise Unsupported(
                    f"the address of {found[3]} for {self.path} is not known"
                )
            return ours + url.removeprefix(theirs)

        text = _MIRRORED_FILE.sub(address, text).replace(
            "mirror:/simple", self._registry
        )
        # Each revision of the format has its own spelling, and the first has no times.
        spelling = re.search(r", upload[-_]time = ", self.text.plain)
        if spelling:
            return text.replace(", upload-time = ", spelling[0])
        return re.sub(r', upload-time = "[^"]*"', "", text)
