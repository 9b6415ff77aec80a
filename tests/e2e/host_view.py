"""The host's files, for a program that a test runs under bubblewrap."""

from pathlib import Path

# Binding / or all of /var or /run fails if Docker unmounts a container meanwhile.
_FOLDERS = [
    path
    for path in (*Path("/").iterdir(), Path("/var/cache"), Path("/var/tmp"))
    if path.is_dir() and str(path) not in ("/run", "/var")
]


def host_view(bind="--dev-bind", besides=()):
    shown = (path for path in _FOLDERS if path.name not in besides)
    return [part for path in shown for part in (f"{bind}-try", path, path)]
