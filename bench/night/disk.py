"""A small disk for the ledger, which can be filled."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

SIZE = 768 << 20


@contextmanager
def small_disk(place: Path) -> Iterator[Path]:
    """A tmpfs in another mount namespace, which takes no privileges."""
    place.mkdir()
    hold = ["bwrap", "--size", str(SIZE), "--tmpfs", str(place)]
    # Binding / fails if Docker unmounts a container meanwhile.
    for path in ("/usr", "/bin", "/lib", "/lib64"):
        hold += ["--ro-bind-try", path, path]
    with subprocess.Popen(
        [*hold, "sh", "-c", "echo $$; read _"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as holder:
        assert holder.stdout
        yield Path(f"/proc/{int(holder.stdout.readline())}/root{place}")
    place.rmdir()


def keep_full(disk: Path, seconds: float) -> None:
    """It also takes whatever is freed meanwhile, such as the ledger's reserve."""
    filler = disk / "filler"
    with filler.open("wb") as file:
        end = None
        while not end or time.monotonic() < end:
            room = os.statvfs(disk)
            if free := room.f_bavail * room.f_frsize:
                with suppress(OSError):
                    size = filler.stat().st_size
                    os.posix_fallocate(
                        file.fileno(), size, max(free // 2, room.f_frsize)
                    )
            else:
                end = end or time.monotonic() + seconds
                time.sleep(0.05)
    filler.unlink()
