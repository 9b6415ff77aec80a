"""Changes files of a trial's copy, in which another project's code may have left links."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from sandbox.ecosystems.editable import EditableFile


def replace(path: Path, content: bytes | None) -> None:
    path.unlink(missing_ok=True)
    if content is not None:
        with path.open("xb") as file:
            file.write(content)


def _read(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() and not path.is_symlink() else None


def text(path: Path) -> str:
    """Empty if there is no such file."""
    return EditableFile(path.name, _read(path) or b"").plain


@contextmanager
def overlaid(folder: Path, files: Mapping[str, str]) -> Iterator[None]:
    """They have this content for a while."""
    before = {name: _read(folder / name) for name in files}
    for name, new in files.items():
        replace(folder / name, new.encode())
    try:
        yield
    finally:
        for name, content in before.items():
            replace(folder / name, content)
