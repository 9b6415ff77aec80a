"""How `repo add` asks the real package managers where they point. None connects anywhere."""

import os
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
from harness import need

MIRROR = "https://mirror.invalid/team"


@pytest.fixture
def ask(tmp_path):
    """As cli/repo/lookup.cc does it. Gives the URL and its origin."""

    def run(kind, files=None, **variables):
        for name, text in (files or {}).items():
            (tmp_path / name).write_text(text)
        kept = {x: os.environ[x] for x in ("PATH", "PYENV_ROOT") if x in os.environ}
        own = dict.fromkeys(("HOME", "SCRATCH", "CARGO_HOME"), str(tmp_path))
        rustup = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
        data = Path(__file__).parents[1] / kind / "ecosystem.toml"
        for lookup in tomllib.loads(data.read_text())["source"]["lookups"]:
            printed = subprocess.run(
                ["sh", "-c", lookup["script"]],
                cwd="/",
                env=kept | own | {"RUSTUP_HOME": rustup} | variables,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
            ).stdout
            if found := re.search(
                lookup.get("pattern", r"(?m)^(https?://\S+)"), printed
            ):
                return found[1].rstrip("/"), lookup["origin"]
        return None, None

    return run


def test_pip(ask, tmp_path):
    need(shutil.which("pip") or shutil.which("pip3"), "pip")
    assert ask("python", PIP_INDEX_URL=MIRROR)[0] == MIRROR
    config = f"[global]\nindex-url = https://other.invalid\n[install]\nindex-url = {MIRROR}\n"
    named = {"PIP_CONFIG_FILE": str(tmp_path / "pip.conf")}
    assert ask("python", {"pip.conf": config}, **named)[0] == MIRROR
    url, origin = ask("python", PIP_CONFIG_FILE=os.devnull)
    assert re.fullmatch(r"https://[\w.]+/simple", url) and origin == "pip's default"


def test_cargo(ask):
    need(shutil.which("cargo"), "cargo")
    assert re.fullmatch(r"https://[\w.]+", ask("cargo")[0])
    config = (
        f'source.crates-io.replace-with = "m"\nsource.m.registry = "sparse+{MIRROR}/"\n'
    )
    assert ask("cargo", {"config.toml": config})[0] == MIRROR


def test_npm(ask):
    need(shutil.which("npm"), "npm")
    assert ask("npm", npm_config_registry=MIRROR)[0] == MIRROR
    assert ask("npm", {".npmrc": f"registry = {MIRROR}/\n"})[0] == MIRROR
    assert ask("npm", {".npmrc": "registry=${URL}\n"}, URL=MIRROR) == (
        MIRROR,
        "npm config",
    )


def test_go(ask):
    assert ask("go", GOPROXY=f"{MIRROR},https://other.invalid|direct")[0] == MIRROR


@pytest.mark.parametrize(
    ("config", "channel"),
    [
        (f"channel_alias: {MIRROR}", "conda-forge"),
        (f"channel_alias: {MIRROR}\nchannels: [other]", "conda-forge"),
        (f"channels: [{MIRROR}/conda-forge-remote]", "conda-forge-remote"),
        (f"mirrored_channels: {{conda-forge: [{MIRROR}/cf]}}", "cf"),
    ],
)
def test_conda(ask, config, channel):
    need(shutil.which("micromamba"), "micromamba")
    assert ask("conda", {".condarc": config})[0] == f"{MIRROR}/{channel}"
