"""Changes files of a trial's copy, in which another project's code may have left links."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path


def replace(path: Path, content: bytes | None) -> None:
    path.unlink(missing_ok=True)
    if content is not None:
        with path.open("xb") as file:
            file.write(content)


def read(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() and not path.is_symlink() else None


@contextmanager
def overlaid(folder: Path, files: Mapping[str, str]) -> Iterator[None]:
    """They have this content for a while."""
    before = {name: read(folder / name) for name in files}
    for name, text in files.items():
        replace(folder / name, text.encode())
    try:
        yield
    finally:
        for name, content in before.items():
            replace(folder / name, content)
