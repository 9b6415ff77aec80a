"""Builds the package and the container images from build/, with no registry."""

import fcntl
import functools
import hashlib
import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

from harness import ROOT, docker, has_docker, need

CACHE = Path(
    subprocess.check_output(
        ["bash", "-c", 'source scripts/lib/common.sh; printf %s "$cache"'],
        cwd=ROOT,
        text=True,
    )
)
# If this host reaches its mirrors through a private authority, so must the images.
AUTHORITIES = Path("/usr/local/share/ca-certificates")

# The workers of one parallel run share a package.
RUN_ID = os.environ.get("PYTEST_XDIST_TESTRUNUID") or uuid.uuid4().hex


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def has_image(tag):
    return bool(docker("images", "-q", tag))


@functools.cache
def scratch():
    """Removed when the tests end."""
    return tempfile.TemporaryDirectory(prefix="agent-vault-images-")


@contextmanager
def one_at_a_time(name):
    """A worker waits here, and then finds what another has built."""
    with (ROOT / f"build/{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@one_at_a_time("install")  # Like cpack, it writes files in build/.
def install_under(prefix):
    run("cmake", "--install", ROOT / "build", "--prefix", prefix)


@functools.cache
@one_at_a_time("install")
def build_package():
    need(shutil.which("dpkg-shlibdeps") and shutil.which("file"), "dpkg-dev and file")
    out = ROOT / "build/test-package" / RUN_ID
    if not any(out.glob("*.deb")):
        shutil.rmtree(out.parent, ignore_errors=True)
        # With fixed times the same files give the same bytes, and Docker's cache holds.
        same_bytes = os.environ | {"SOURCE_DATE_EPOCH": "1700000000"}
        config = ROOT / "build/CPackConfig.cmake"
        run("cpack", "--config", config, "-B", out, env=same_bytes)
    (package,) = out.glob("*.deb")
    return package


def base_image():
    """A minimal system of this host's release, which the package is made for."""
    need(has_docker() and shutil.which("mmdebstrap"), "Docker and mmdebstrap")
    suite = run("sh", "-c", '. /etc/os-release; printf %s "$VERSION_CODENAME"')
    tag = f"agent-vault-test-base:{suite}"
    if has_image(tag):
        return tag
    archive = Path(scratch().name) / "base.tar"
    options = [
        "--variant=apt",
        "--include=passwd",
        "--dpkgopt=force-unsafe-io",
        "--dpkgopt=path-exclude=/usr/share/man/man*/*",
        "--dpkgopt=path-exclude=/usr/share/locale/*",
        '--aptopt=Acquire::Languages "none"',
        """--customize-hook=printf '#!/bin/sh\\nexit 101\\n' >"$1/usr/sbin/policy-rc.d" """,
        '--customize-hook=chmod +x "$1/usr/sbin/policy-rc.d"',
    ]
    if AUTHORITIES.is_dir():
        options += [
            f'--customize-hook=mkdir -p "$1{AUTHORITIES}"',
            f"--customize-hook=sync-in {AUTHORITIES} {AUTHORITIES}",
        ]
    mirror = os.environ.get("AGENT_VAULT_MIRROR", "").split()
    run("mmdebstrap", *options, suite, archive, *mirror, stdin=subprocess.DEVNULL)
    docker("import", archive, tag)
    archive.unlink()
    return tag


@functools.cache
@one_at_a_time("images")
def build_images():
    """The tags of the services' image and of the executor's."""
    context = Path(scratch().name) / "context"
    shutil.copytree(
        ROOT / "deploy/docker",
        context / "deploy/docker",
        ignore=shutil.ignore_patterns("*.deb"),
        dirs_exist_ok=True,
    )
    files = sorted(filter(Path.is_file, context.rglob("*")))
    shutil.copy(build_package(), context / "deploy/docker")
    # A change to the manual alone is not worth new images.
    sums = run("dpkg-deb", "--info", build_package(), "md5sums").splitlines()
    contents = [line.encode() for line in sums if "usr/share/doc/" not in line]
    contents += map(Path.read_bytes, files)
    version = hashlib.sha256(b"".join(contents)).hexdigest()[:12]
    tags = {
        "service": f"agent-vault-test:{version}",
        "executor": f"agent-vault-test-executor:{version}",
    }
    for target, tag in tags.items():
        if has_image(tag):
            continue
        run(
            *("docker", "build", "--force-rm", "-f", "deploy/docker/Dockerfile"),
            *("--build-arg", f"BASE_IMAGE={base_image()}"),
            *("--target", target, "-t", tag, "."),
            cwd=context,
        )
    return tags["service"], tags["executor"]


@functools.cache
def sandbox_archive():
    """What `agent-vault-image --archive` writes, from the layers that the build left."""
    archive = CACHE / "images/sandbox.tar"
    run(ROOT / "scripts/build-image", "--archive", archive)
    return archive
