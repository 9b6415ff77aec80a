"""Downloads conda-forge's osv-scanner. Usage: fetch_scanner.py FOLDER

It needs rattler, and no conda.
"""

import base64
import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
import urllib.parse
import urllib.request
from pathlib import Path

import rattler
from rattler.package_streaming import extract

# The file below the channel and its SHA-256, by processor.
BUILDS = {
    "x86_64": (
        "linux-64/osv-scanner-2.2.2-hfc2019e_0.conda",
        "c2299c6fae8f56728af112ab161ea10e04abab49c315a3a9b419f6892f5a659c",
    ),
}
MAX_BYTES = 64 << 20
CONDA = Path(__file__).parents[1] / "ecosystems/conda/ecosystem.toml"


def channel() -> str:
    """Where the host's conda or mamba points, as `repo add` asks, or else rattler."""
    # These may name the image's Python, and conda has its own.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PYTHON")}
    for lookup in tomllib.loads(CONDA.read_text())["source"]["lookups"]:
        said = subprocess.run(
            ["sh", "-c", lookup["script"]],
            cwd="/",
            env=environment,
            capture_output=True,
            text=True,
        )
        if found := re.search(lookup["pattern"], said.stdout):
            return found[1]
    return str(rattler.Channel("conda-forge").base_url)


def download(url: str) -> bytes:
    parts = urllib.parse.urlsplit(url)
    user, _, host = parts.netloc.rpartition("@")
    request = urllib.request.Request(parts._replace(netloc=host).geturl())
    if user:
        token = base64.b64encode(urllib.parse.unquote_to_bytes(user)).decode()
        request.add_unredirected_header("Authorization", f"Basic {token}")
    with urllib.request.urlopen(request, timeout=20) as response:
        data: bytes = response.read(MAX_BYTES)
    return data


def main(folder: Path) -> int:
    if platform.machine() not in BUILDS:
        print(f"osv-scanner is not pinned for {platform.machine()}", file=sys.stderr)
        return 1
    name, digest = BUILDS[platform.machine()]
    try:
        data = download(f"{channel().rstrip('/')}/{name}")
    except OSError as error:
        print(f"{name} could not be had from conda-forge: {error}", file=sys.stderr)
        return 1
    if hashlib.sha256(data).hexdigest() != digest:
        print(f"{name} does not have the pinned hash", file=sys.stderr)
        return 1
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        archive, package, kept = (Path(scratch, x) for x in ("a.conda", "all", "kept"))
        archive.write_bytes(data)
        extract(archive, package)
        kept.mkdir()
        shutil.move(package / "bin/osv-scanner", kept)
        shutil.move(package / "info/licenses", kept)
        subprocess.run(["chmod", "-R", "u=rwX,go=rX", kept], check=True)
        # Another run may have been quicker.
        if not folder.exists():
            kept.rename(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
