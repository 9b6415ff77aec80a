"""The files that a fetch is given. Each is cut down to what shapes the install, so that
none can name code to run or another place to ask."""

import json
import re
from typing import Any
from urllib.parse import unquote

from sandbox import only
from sandbox.ecosystems.building import SetupError, Tree
from sandbox.ecosystems.npm.locations import NAME, foreign_source, from_registry
from sandbox.ecosystems.npm.package_json import SECTIONS
from sandbox.ecosystems.npm.setup.managers import BERRY, PNPM, Choice
from sandbox.ecosystems.npm.setup.packages import (
    Package,
    at,
    is_archive,
    local_path,
    read_yaml,
    strings,
    table,
)

# In the manifest of each further package, so that a manager's copy of it can be found.
FOLDER_KEY = "agentVaultFolder"

_MANIFEST_KEYS = (
    *("name", "version", "private", "bin", "workspaces", "overrides", "resolutions"),
    *("peerDependenciesMeta", "dependenciesMeta", "installConfig"),
    *("bundleDependencies", "bundledDependencies"),
)
_NPMRC_KEYS = (
    *("legacy-peer-deps", "force", "install-strategy", "prefer-dedupe"),
    *("auto-install-peers", "node-linker", "resolution-mode", "shamefully-hoist"),
    *("hoist", "hoist-pattern", "public-hoist-pattern", "hoist-workspace-packages"),
    *("link-workspace-packages", "prefer-workspace-packages", "dedupe-direct-deps"),
    *("inject-workspace-packages", "dedupe-injected-deps", "dedupe-peer-dependents"),
    *("resolve-peers-from-workspace-root", "exclude-links-from-lockfile"),
    "peers-suffix-max-length",
)
_PNPM_KEYS = (
    *("packages", "catalog", "catalogs", "overrides", "packageExtensions"),
    *("patchedDependencies", "allowUnusedPatches", "allowNonAppliedPatches"),
    *("peerDependencyRules", "ignoredOptionalDependencies"),
    *(re.sub(r"-(.)", lambda x: x[1].upper(), key) for key in _NPMRC_KEYS[4:]),
)
_BERRY_KEYS = (
    *("packageExtensions", "catalog", "catalogs", "compressionLevel"),
    *("nmHoistingLimits", "nmSelfReferences", "enableTransparentWorkspaces"),
    "checksumBehavior",
)
_NPMRC_LINE = re.compile(r"(?m)^[ \t]*([@\w:-]+)(\[\])?[ \t]*=[ \t]*([^\s;#]*)")
_PLAIN_VALUE = re.compile(r"""(?!["']?pnp\b)["']?[\w@/*!.-]*["']?""")
_MANAGERS_OWN = ("npm:", "workspace:", "catalog:", "patch:")
_BERRY_PATCH = re.compile(r"patch:[^#]*#(?:optional!)?(~/)?([^:]+\.(?:patch|diff))")
_MAX_SETTINGS = 1 << 20


def _json(path: str, value: Any) -> str:
    """With a limit, since YAML's aliases can repeat a value without end."""
    pieces, size = [], 0
    try:
        for piece in json.JSONEncoder(indent=1).iterencode(value):
            pieces.append(piece)
            if (size := size + len(piece)) > _MAX_SETTINGS:
                raise ValueError(
                    f"it has more than {_MAX_SETTINGS >> 20} MiB of settings"
                )
    except (ValueError, TypeError, RecursionError) as error:
        raise SetupError(f"{path} cannot be used: {error}.") from None
    return "".join(pieces)


def without_archive_urls(lock: str) -> str:
    """Yarn then takes each package from the registry that it is given."""
    return re.sub(r'::__archiveUrl=[^"\s]*', "", lock)


def berry_settings(tree: Tree, path: str) -> str:
    """Those of a .yarnrc.yml that shape the install."""
    return _json(path, only(read_yaml(tree, path), *_BERRY_KEYS))


class Inputs:
    """`packages` has the root first."""

    def __init__(self, tree: Tree, choice: Choice, packages: list[Package]) -> None:
        self._tree, self._root, self._manager = tree, packages[0], choice.manager
        self.files: dict[str, str] = {}
        self.notes: list[str] = []
        # Archives in the repository, by where they are unpacked. Both are from its root.
        self.archives: dict[str, str] = {}
        # The dependencies whose install scripts may run, or None for all, and the others.
        self.built: list[str] | None = None
        self.unbuilt: list[str] = []
        for package in packages:
            self._add_manifest(package)
        if choice.lock_file:
            self._add_lock(choice.lock_file)
        self._add_npmrc()
        if choice.manager is PNPM:
            self._add_pnpm_settings()
        elif choice.manager is BERRY:
            self._add_berry_settings()

    def _is_fetched(self, package: Package, name: str, spec: Any) -> bool:
        if not isinstance(spec, str) or not re.fullmatch(NAME, name):
            raise SetupError(f"{package.path} has a broken entry for {name[:80]!r}.")
        if path := local_path(package.folder, spec):
            if is_archive(path) and path in self._tree.paths:
                self.archives[at(package.folder, f"node_modules/{name}")] = path
                self.notes.append(f"{path} is unpacked without its own dependencies.")
                return False
            if spec.startswith("link:") or at(path, "package.json") in self._tree.paths:
                return True
        elif (
            from_registry(spec)
            or spec.startswith(_MANAGERS_OWN)
            or not foreign_source(spec)
        ):
            return True
        self.notes.append(
            f"{name} is not installed: {package.path} takes it from Git, a URL or an "
            "untracked path, and only the registry can be reached."
        )
        return False

    def _add_manifest(self, package: Package) -> None:
        data = only(package.data, *_MANIFEST_KEYS)
        for section in SECTIONS:
            if specs := table(package.data.get(section)):
                data[section] = {
                    name: spec
                    for name, spec in specs.items()
                    if self._is_fetched(package, name, spec)
                }
        if package is not self._root:
            data[FOLDER_KEY] = package.folder
        elif self._manager is PNPM:
            data["pnpm"] = only(table(package.data.get("pnpm")), *_PNPM_KEYS)
        self.files[package.path] = _json(package.path, data)
        for spec in strings(data) if self._manager is BERRY else ():
            for from_root, name in _BERRY_PATCH.findall(unquote(spec)):
                self._add_patch(
                    self._root.folder if from_root else package.folder, name
                )

    def _add_patch(self, folder: str, name: str) -> None:
        path = at(folder, name)
        text = self._tree.text(path) if path.endswith((".patch", ".diff")) else None
        if text is None:
            raise SetupError(
                f"A dependency is patched with {path}, which is not a tracked .patch or "
                ".diff file."
            )
        self.files[path] = text

    def _add_lock(self, path: str) -> None:
        text = self._tree.text(path) or ""
        # The hooks' work is in the lock file already.
        text = re.sub(r"(?m)^pnpmfileChecksum:.*\n", "", text)
        self.files[path] = without_archive_urls(text)

    def _add_npmrc(self) -> None:
        path, lines = at(self._root.folder, ".npmrc"), []
        for key, brackets, value in _NPMRC_LINE.findall(self._tree.text(path) or ""):
            if key in _NPMRC_KEYS and _PLAIN_VALUE.fullmatch(value):
                lines.append(f"{key}{brackets}={value}\n")
            elif (key, value) == ("ignore-scripts", "true"):
                self.built = []
            elif key.endswith(":registry"):
                scope = key.removesuffix(":registry")
                self.notes.append(
                    f"{path} names a registry for {scope}. Its packages are taken from "
                    "the repository's npm source, like all others."
                )
        if lines:
            self.files[path] = "".join(lines)

    def _add_yaml(self, name: str, keys: tuple[str, ...]) -> dict[str, Any]:
        """Returns all of its settings."""
        path = at(self._root.folder, name)
        settings = read_yaml(self._tree, path)
        if settings.get("nodeLinker") == "pnp":
            del settings["nodeLinker"]
        if path in self._tree.paths:
            self.files[path] = _json(path, only(settings, *keys))
        return settings

    def _add_pnpm_settings(self) -> None:
        settings = table(self._root.data.get("pnpm"))
        settings = settings | self._add_yaml("pnpm-workspace.yaml", _PNPM_KEYS)
        for name in table(settings.get("patchedDependencies")).values():
            self._add_patch(self._root.folder, str(name))

        def names(key: str) -> list[str]:
            value = settings.get(key)
            return (
                [x for x in value if isinstance(x, str)]
                if isinstance(value, list)
                else []
            )

        allowed = table(settings.get("allowBuilds"))
        if self.built is None and (allowed or "onlyBuiltDependencies" in settings):
            self.built = names("onlyBuiltDependencies")
            self.built += [str(name) for name in allowed if allowed[name] is True]
        self.unbuilt = names("neverBuiltDependencies") + names(
            "ignoredBuiltDependencies"
        )

    def _add_berry_settings(self) -> None:
        settings = self._add_yaml(".yarnrc.yml", _BERRY_KEYS)
        if settings.get("nodeLinker") != "node-modules":
            self.notes.append(
                "Yarn's packages are in node_modules, with no Plug'n'Play."
            )
        meta = table(self._root.data.get("dependenciesMeta"))
        built = {name: table(meta[name]).get("built") for name in meta}
        self.unbuilt = [name for name in built if built[name] is False]
        if settings.get("enableScripts") is False:
            self.built = [name for name in built if built[name] is True]
