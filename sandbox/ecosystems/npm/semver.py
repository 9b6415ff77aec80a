"""Version ranges, evaluated by npm's own semver library in a Node.js process."""

import json
import subprocess
import threading
from functools import cache
from pathlib import Path
from typing import Any

from sandbox.ecosystems.mirror import program

_SERVER = """
const paths = [process.argv[1], "/usr/share/nodejs"];
const semver = require(require.resolve("semver", { paths }));
const calls = {
  satisfies: (version, range) => semver.satisfies(version, range, { loose: true }),
  valid: (range) => semver.validRange(range, { loose: true }) !== null,
  lowest: (range) => calls.valid(range) && semver.minVersion(range, { loose: true })?.version,
  node: () => process.versions.node,
};
require("readline").createInterface(process.stdin).on("line", (line) => {
  const [name, ...given] = JSON.parse(line);
  console.log(JSON.stringify(calls[name](...given) || false));
});
"""
_LOCK = threading.Lock()


@cache
def _node() -> subprocess.Popen[str]:
    return subprocess.Popen(
        [program("node"), "-e", _SERVER, Path(program("npm")).resolve().parent],
        cwd="/",
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


@cache
def _call(*call: str) -> Any:
    with _LOCK:
        node = _node()
        assert node.stdin and node.stdout
        print(json.dumps(call), file=node.stdin, flush=True)
        return json.loads(node.stdout.readline())


def stop() -> None:
    """A process that outlived the step would be signed as a block."""
    if _node.cache_info().currsize:
        _node().communicate()
        _node.cache_clear()


def satisfies(version: str, versions: str) -> bool:
    return bool(_call("satisfies", version, versions))


def is_range(versions: str) -> bool:
    return bool(_call("valid", versions))


def lowest(versions: str) -> str:
    """Empty if it is no range, or admits nothing."""
    return str(_call("lowest", versions) or "")


def node_version() -> str:
    return str(_call("node"))
