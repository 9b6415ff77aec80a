"""Runs clang-tidy on the build's unity sources, which parse each header once for a folder.

Usage: tidy.py CLANG_TIDY BUILD_DIRECTORY [--each] FILE...

Every FILE must be in the build. With --each, only those files are checked, one by one.
"""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

FLAGS = (
    "--quiet",
    "--extra-arg=-Wno-unknown-warning-option",
    # This leaves out the unity sources themselves, which end in .cxx.
    '--line-filter=[{"name": ".cc"}, {"name": ".h"}]',
)
# These two checks ignore an included file, so a file that they apply to is also checked alone.
MAIN_FILE_CHECKS = "--checks=-*,misc-unused-using-decls,misc-unused-alias-decls"
USING_OR_ALIAS = re.compile(r"\busing\s+(?!namespace\b)[^=;]+;|\bnamespace\s+\w+\s*=")


def members_of(source: Path) -> list[Path]:
    if source.parent.name != "Unity":
        return [source]
    return list(map(Path, re.findall(r'^#include "(.+)"', source.read_text(), re.M)))


def write_database(build: Path, to: Path) -> dict[Path, list[Path]]:
    """Adds a compile command for each member of a unity source. Returns each source's members."""
    entries = json.loads((build / "compile_commands.json").read_text())
    sources = {}
    for entry in list(entries):
        source = Path(entry["file"])
        sources[source] = members_of(source)
        for member in set(sources[source]) - {source}:
            command = entry["command"].replace(str(source), str(member))
            entries.append(entry | {"file": str(member), "command": command})
    to.mkdir(exist_ok=True)
    (to / "compile_commands.json").write_text(json.dumps(entries))
    return sources


def runs_for(files: set[Path], sources: dict[Path, list[Path]]) -> list[list[str]]:
    """clang-tidy's arguments for each run, with the longest run first."""
    sizes = {
        source: sum(member.stat().st_size for member in members)
        for source, members in sources.items()
        if files.intersection(members)
    }
    runs = [[str(source)] for source in sorted(sizes, key=lambda each: -sizes[each])]
    return runs + [
        [MAIN_FILE_CHECKS, str(file)]
        for file in sorted(files - sources.keys())
        if USING_OR_ALIAS.search(file.read_text())
    ]


def passes(command: list[str]) -> bool:
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    print(re.sub(r"(?m)^\d+ warnings? generated.*\n", "", done.stdout), end="")
    if done.returncode != 0:
        print(f"clang-tidy failed on {command[-1]}", flush=True)
    return done.returncode == 0


def main(tidy: str, build: str, *names: str) -> None:
    database = Path(build, "tidy")
    sources = write_database(Path(build), database)
    files = {Path(name).absolute() for name in names if name != "--each"}
    if unbuilt := files.difference(*sources.values()):
        sys.exit(f"no build target compiles {', '.join(map(str, sorted(unbuilt)))}")
    if "--each" in names:
        runs = [[str(file)] for file in sorted(files)]
    else:
        runs = runs_for(files, sources)
    command = [tidy, "-p", str(database), *FLAGS]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, (command + run for run in runs)))
    sys.exit(not all(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
