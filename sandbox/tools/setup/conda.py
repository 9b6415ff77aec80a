"""The toolchain: one conda prefix, which rattler solves and installs."""

import json
import os
import platform
import re
import shutil
import sys
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

from sandbox.ecosystems.building import SetupError
from sandbox.ecosystems.upstream import split_credentials
from sandbox.tools.setup import layout
from sandbox.tools.setup.recipe import Part

_RATTLER = "/opt/rattler"
# A name and a version. A channel or a URL of its own would lead past the operator's.
_SPEC = re.compile(r"([a-z0-9_][a-z0-9_.+-]*)(\s*[ =<>!~][\w.*,|=<>!~+ -]*)?")
_MAX_PACKAGES = 100
_MAX_REASON = 1500


def _rattler() -> Any:
    if _RATTLER not in sys.path:
        sys.path.append(_RATTLER)
    try:
        import rattler
    except ImportError as error:
        raise SetupError(
            f"The sandbox's image cannot install toolchains ({error}). It needs glibc, and "
            f"rattler in {_RATTLER}: make it again with agent-vault-adapt-image, or give "
            "the policy's profile `build` the standard image."
        ) from None
    return rattler


def default_channel() -> str:
    return str(_rattler().Channel("conda-forge").base_url).rstrip("/")


def _name_of(spec: str, whose: str) -> str:
    found = _SPEC.fullmatch(spec) if len(spec) <= 200 else None
    if not found:
        raise SetupError(
            f"{spec[:80]!r}, from {whose}, is not a conda package's name with an optional "
            'version, such as "postgresql=17".'
        )
    return found[1]


def _disagree(one: str, other: str) -> bool:
    """Only for plain versions. The solver finds every other conflict."""
    found = [
        re.fullmatch(r"([^=<>!~ ]+)[ =]=?([\d.]*\d)(\.?\*)?", x) for x in (one, other)
    ]
    if not (found[0] and found[1]) or found[0][1] != found[1][1]:
        return False
    pairs = zip(found[0][2].split("."), found[1][2].split("."), strict=False)
    return any(a != b for a, b in pairs)


def chosen_names(packages: Sequence[str]) -> list[str]:
    if len(packages) > _MAX_PACKAGES:
        raise SetupError(f"The setting `packages` has more than {_MAX_PACKAGES} names.")
    return sorted({_name_of(x.strip(), "the setting `packages`") for x in packages})


def toolchains(parts: Sequence[Part], packages: Sequence[str]) -> list[str]:
    """A package that settings name replaces what the projects ask of it."""
    chosen = chosen_names(packages)
    wanted = [
        (spec, part.title)
        for part in parts
        for spec in part.needs.toolchains
        if _name_of(spec, part.title) not in chosen
    ]
    for (one, first), (other, second) in combinations(wanted, 2):
        if _disagree(one, other):
            raise SetupError(
                f"The toolchains conflict: {first} needs {one}, and {second} needs {other}. "
                f'Choose one for both with the setting `packages = ["{one}"]`.'
            )
    specs = [*(spec for spec, _ in wanted), *map(str.strip, packages)]
    return list(dict.fromkeys(specs))


def _virtual_packages(rattler: Any) -> list[Any]:
    """Not detected, which would look for a GPU and tie the prefix to this processor."""
    kernel = re.match(r"\d+(\.\d+)*", platform.release())
    versions = {
        "__unix": ("0", "0"),
        "__linux": (kernel[0] if kernel else "0", "0"),
        "__glibc": (os.confstr("CS_GNU_LIBC_VERSION") or "0").split()[-1:] + ["0"],
        "__archspec": ("1", platform.machine()),
    }
    return [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name),
            rattler.Version(version),
            rattler.BuildString(build),
        )
        for name, (version, build) in versions.items()
    ]


async def _solve_and_install(specs: Sequence[str], url: str, prefix: Path) -> None:
    rattler = _rattler()
    channel, authorization = split_credentials(url)
    client = rattler.Client(
        [rattler.networking.RetryMiddleware(3)],
        headers={"Authorization": authorization} if authorization else None,
    )
    # On the prefix's file system, so that files are linked and not copied.
    cache = prefix.parent / ".conda-cache"
    records = await rattler.solve(
        [rattler.Channel(channel)],
        specs,
        gateway=rattler.Gateway(cache / "index", None, None, 8, client),
        virtual_packages=_virtual_packages(rattler),
        channel_relations="disabled",
    )
    shutil.rmtree(cache / "index", ignore_errors=True)
    names = sorted(f"{each.name.normalized} {each.version}" for each in records)
    print(f"Installing {', '.join(names)}", file=sys.stderr, flush=True)
    await rattler.install(
        records,
        prefix,
        cache_dir=cache / "packages",
        execute_link_scripts=False,
        show_progress=False,
        client=client,
    )
    shutil.rmtree(cache, ignore_errors=True)


def fetch(
    specs: Sequence[str],
    url: str,
    prefix: Path = layout.TOOLCHAIN,
    command: str = "agent-vault repo add",
) -> None:
    """Runs nothing from the packages."""
    import asyncio

    print(f"Solving {', '.join(specs)}", file=sys.stderr, flush=True)
    # Each thread counts against the step's processes, whatever its share of the cores.
    for name in ("TOKIO_WORKER_THREADS", "RAYON_NUM_THREADS"):
        os.environ.setdefault(name, "4")
    try:
        asyncio.run(_solve_and_install(specs, url, prefix))
    except SetupError:
        raise
    # Rattler's errors have no base class of their own.
    except Exception as error:
        reason = str(error).strip()[:_MAX_REASON]
        if type(error).__name__ in ("SolverError", "InvalidMatchSpecError"):
            hint = (
                "The setting `packages` can choose another version, as in "
                '`packages = ["python=3.12"]`.'
            )
        else:
            hint = f"To use another channel, run `{command}` with `--source conda=URL`."
        raise SetupError(
            f"The toolchain ({', '.join(specs)}) cannot be installed: {reason}\n{hint}"
        ) from None
    # A channel's URL may hold a secret's placeholder.
    for path in (prefix / "conda-meta").glob("*.json"):
        record = json.loads(path.read_bytes())
        record |= {"channel": "conda-forge", "url": f"file:///{record['fn']}"}
        path.write_text(json.dumps(record))
