"""Where a project's packages are.

/env is read-only, but pip, uv and Poetry expect to write to a virtual environment, and the
project must be installed into one. So each workspace gets its own, made of links into /env.
"""

import hashlib
from collections.abc import Sequence
from pathlib import Path


class Places:
    def __init__(self, store: Path) -> None:
        self._store = store
        # The fetch leaves these two for the install, which removes the first.
        self.downloads = store / "downloads"
        self.requirements = store / "requirements.txt"
        # They stay, so that `pip install -e .` works offline.
        self.build_wheels = store / "build-wheels"
        self.shared_venv = store / "venv"
        self.venv = Path.home() / ".venvs" / store.name

    def build_tools(self, requirements: Sequence[str]) -> Path:
        digest = hashlib.sha256("\n".join(requirements).encode()).hexdigest()
        return self._store / f"build-{digest[:8]}"

    def variables(self) -> dict[str, str]:
        return {
            "PATH": str(self.venv / "bin"),
            **dict.fromkeys(("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"), str(self.venv)),
            **dict.fromkeys(
                ("PIP_FIND_LINKS", "UV_FIND_LINKS"), str(self.build_wheels)
            ),
            **dict.fromkeys(("PIP_NO_INDEX", "UV_OFFLINE", "UV_NO_SYNC"), "1"),
            "UV_PYTHON_DOWNLOADS": "never",
        }
