import os
from pathlib import Path

import pytest

from chores.review import semgrep

IN_IMAGE = semgrep.ENGINE.relative_to("/")


@pytest.fixture
def no_semgrep(monkeypatch, tmp_path):
    """Semgrep is missing, unless the test writes a stand-in to `semgrep.ENGINE`."""
    monkeypatch.setattr(semgrep, "ENGINE", tmp_path / "engine")


@pytest.fixture(scope="module")
def real_semgrep():
    """Runs the engine from the image's directory, with no sandbox."""
    own = os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")
    default = Path("/var/cache" if os.geteuid() == 0 else own, "agent-vault")
    cache = Path(os.environ.get("AGENT_VAULT_CACHE", default))
    engine = cache / "images/agent-vault-sandbox" / IN_IMAGE
    if not engine.exists():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("this needs semgrep from the sandbox image; run scripts/build")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(semgrep, "ENGINE", engine)
        yield
