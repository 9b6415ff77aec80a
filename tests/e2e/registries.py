"""A Python index, an npm registry and a Go proxy in one host, with made-up packages."""

import base64
import hashlib
import io
import json
import tarfile
import zipfile
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote

from upstream import Handler, Upstream

# What committed lock files name. Nothing is there.
PUBLIC = "https://public.invalid"


def ago(days):
    return (datetime.now(UTC) - timedelta(days=days)).strftime("%Y-%m-%dT%H:%M:%SZ")


def tarball(files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as tar:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            tar.addfile(member, io.BytesIO(text.encode()))
    return content.getvalue()


def wheel(name, version, metadata, code):
    content, info = io.BytesIO(), f"{name}-{version}.dist-info"
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(f"{name}.py", code)
        archive.writestr(f"{info}/METADATA", metadata)
        archive.writestr(
            f"{info}/WHEEL",
            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        )
        archive.writestr(f"{info}/RECORD", "")
    return content.getvalue()


def add_module(files, module, version, code, directives="", days=100):
    """Adds the files that a Go module proxy serves for it, by their paths."""
    content, go_mod = io.BytesIO(), f"module {module}\n{directives}"
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(f"{module}@{version}/go.mod", go_mod)
        archive.writestr(f"{module}@{version}/code.go", code)
    folder = "".join(f"!{x.lower()}" if x.isupper() else x for x in module) + "/@v"
    info = {"Version": version, "Time": ago(days)}
    files[f"{folder}/{version}.zip"] = content.getvalue()
    files[f"{folder}/{version}.mod"] = go_mod.encode()
    files[f"{folder}/{version}.info"] = json.dumps(info).encode()
    # A proxy lists no pseudo-version.
    row = f"{version}\n" * (version.count("-") < 2)
    files[f"{folder}/list"] = files.get(f"{folder}/list", b"") + row.encode()


class Registries(Upstream):
    def __init__(self, directory):
        super().__init__(directory)
        self.RequestHandlerClass = RegistryHandler
        self.pages, self.packuments, self.files = {}, {}, {}

    def add_python(
        self, name, version, needs=(), code="", days=100, source=False, **row
    ):
        """With `source`, it has no wheel, and is built by a back end in its own archive."""
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        metadata += "".join(f"Requires-Dist: {each}\n" for each in needs)
        filename = f"{name}-{version}-py3-none-any.whl"
        content = wheel(name, version, metadata, f"VERSION = {version!r}\n{code}")
        if source:
            backend = (
                "import os\n"
                "assert 'https_proxy' not in os.environ, 'built in the fetch step'\n"
                "def build_wheel(folder, *_, **__):\n"
                f"    open(folder + '/{filename}', 'wb').write({content!r})\n"
                f"    return {filename!r}\n"
            )
            system = '[build-system]\nrequires = []\nbuild-backend = "b"\nbackend-path = ["."]\n'
            files = {"PKG-INFO": metadata, "b.py": backend, "pyproject.toml": system}
            filename = f"{name}-{version}.tar.gz"
            content = tarball({f"{name}-{version}/{key}": files[key] for key in files})
        self.files[filename] = content
        self.pages.setdefault(name, []).append(
            {
                "filename": filename,
                "url": f"../../files/{filename}",
                "hashes": {"sha256": self.sha256(filename)},
                **({"upload-time": ago(days)} if days is not None else {}),
                **{key.replace("_", "-"): value for key, value in row.items()},
            }
        )

    def sha256(self, filename):
        return hashlib.sha256(self.files[filename]).hexdigest()

    def add_npm(self, name, version, code="", days=100, **fields):
        manifest = {"name": name, "version": version, "license": "MIT", **fields}
        path = f"{name}/-/{name.rpartition('/')[2]}-{version}.tgz"
        self.files[path] = tarball(
            {
                "package/package.json": json.dumps(manifest),
                "package/index.js": f"exports.version = '{version}'; {code}",
            }
        )
        digest = base64.b64encode(hashlib.sha512(self.files[path]).digest()).decode()
        dist = {
            "tarball": f"{self.url()}/private/npm/{path}",
            "integrity": f"sha512-{digest}",
            "shasum": hashlib.sha1(self.files[path]).hexdigest(),
        }
        packument = self.packuments.setdefault(
            name, {"name": name, "versions": {}, "time": {}}
        )
        packument["versions"][version] = manifest | {"dist": dist}
        packument["time"][version] = ago(days)
        packument["dist-tags"] = {"latest": version}

    def add_go(self, module, version, code):
        add_module(self.files, module, version, code)

    def locked_npm(self, name, version, **more):
        """The package's entry in a package-lock.json."""
        manifest = self.packuments[name]["versions"][version]
        return {
            "version": version,
            "resolved": manifest["dist"]["tarball"].replace(
                f"{self.url()}/private", PUBLIC
            ),
            "integrity": manifest["dist"]["integrity"],
            **more,
            "license": "MIT",
            **{
                k: manifest[k]
                for k in ("dependencies", "peerDependencies")
                if k in manifest
            },
        }

    def settings(self):
        """For gateway.toml. Both need the secret, one as a password and one as a token."""
        return {
            "python_index": self.url().replace("//", "//me:$TOKEN@")
            + "/private/simple",
            "npm_registry": self.url().replace("//", "//:$TOKEN@") + "/private/npm",
        }


class RegistryHandler(Handler):
    def do_GET(self):
        self.server.requests.append(self.path)
        kind, _, name = unquote(self.path).removeprefix("/private/").partition("/")
        name = name.rstrip("/")
        if not self.is_authorized():
            self.send(b"", 401)
        elif name in self.server.files:
            self.send(self.server.files[name])
        elif kind == "simple" and name in self.server.pages:
            self.send(json.dumps({"files": self.server.pages[name]}).encode())
        elif kind == "npm" and name in self.server.packuments:
            self.send(json.dumps(self.server.packuments[name]).encode())
        else:
            self.send(b"", 404)
