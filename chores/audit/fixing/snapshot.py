"""Audits files that are in no commit: those that a fetch step sees, or a patch's."""

import os
import time
from collections.abc import Mapping
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from chores.audit.check import Outcome, check
from chores.audit.manifest_pins import add_manifests
from sandbox.ecosystems.repository import Repository
from sandbox.ecosystems.scan import Scan
from sandbox.git import git

_COMMIT = ("-c", "user.name=a", "-c", "user.email=a@invalid", "commit", "--no-gpg-sign")


def audit_files(
    files: Mapping[str, bytes], databases: Path, seconds: float
) -> tuple[Scan, Outcome]:
    """Commits them in a scratch folder, so that the audit reads them as it does any."""
    with TemporaryDirectory(dir=Path.home()) as folder:
        for path, content in files.items():
            os.makedirs(Path(folder, path).parent, exist_ok=True)
            Path(folder, path).write_bytes(content)
        git("init", "--quiet", repo=Path(folder))
        git("add", "--force", "--all", repo=Path(folder))
        git(*_COMMIT, "--allow-empty", "-m", "Files", repo=Path(folder))
        with closing(Repository(Path(folder))) as repository:
            scan = Scan(repository, time.monotonic() + seconds)
            add_manifests(scan)
            return scan, check(scan, databases, datetime.now(UTC))
