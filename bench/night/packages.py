"""A made-up package for `bump` and `audit`: its index, and an advisory against it."""

import hashlib
import io
import json
import zipfile
from datetime import UTC, datetime
from pathlib import Path

from loopback import Reply, serve


def make_wheel(version: str) -> bytes:
    content, info = io.BytesIO(), f"cups-{version}.dist-info"
    with zipfile.ZipFile(content, "w") as wheel:
        wheel.writestr("cups.py", "")
        wheel.writestr(
            f"{info}/METADATA",
            f"Metadata-Version: 2.1\nName: cups\nVersion: {version}\n",
        )
        wheel.writestr(
            f"{info}/WHEEL",
            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        )
        wheel.writestr(f"{info}/RECORD", "")
    return content.getvalue()


def serve_index() -> int:
    """Returns its port."""
    wheels = {
        f"cups-{version}-py3-none-any.whl": make_wheel(version)
        for version in ("1.0", "1.1")
    }
    files = [
        {
            "filename": name,
            "url": f"../../files/{name}",
            "hashes": {"sha256": hashlib.sha256(content).hexdigest()},
            "upload-time": "2020-01-01T00:00:00Z",
        }
        for name, content in wheels.items()
    ]
    pages = {f"/files/{name}": content for name, content in wheels.items()}
    pages["/simple/cups/"] = json.dumps({"files": files}).encode()
    return serve(
        lambda path, _: Reply(pages[path]) if path in pages else Reply(b"", 404)
    )


def write_advisories(archive: Path) -> None:
    span = {"type": "ECOSYSTEM", "events": [{"introduced": "0"}, {"fixed": "1.1"}]}
    advisory = {
        "id": "NIGHT-1",
        "summary": "The cups leak",
        "modified": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "affected": [
            {"package": {"ecosystem": "PyPI", "name": "cups"}, "ranges": [span]}
        ],
    }
    with zipfile.ZipFile(archive, "w") as zipped:
        zipped.writestr("NIGHT-1.json", json.dumps(advisory))
