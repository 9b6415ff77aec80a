"""/env and the executor's store of environments, with a conda channel on loopback."""

import hashlib
import io
import json
import os
import platform
import re
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from environment_volumes import environments_of, remove_environments
from harness import Pause, attempts, eventually
from repos import new_repo, propose

# Each environment takes a little over 2 MiB, so two fit.
POLICY = "environments.disk_mib = 5\nprofiles.build.disk_mib = 16\n"
FILL = "head -c 2M /dev/zero > /env/data; cat /proc/sys/kernel/random/uuid > /env/id"


class Channel(ThreadingHTTPServer):
    """Each package has only a script, which the install runs."""

    def __init__(self, directory):
        super().__init__(
            ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=directory)
        )
        self.folder, self.packages = directory / "channel", {}
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def publish(self, script):
        name = f"package{len(self.packages)}"
        index = {"name": name, "version": "1", "build": "0", "build_number": 0, "subdir": "noarch", "depends": []}  # fmt: skip
        hook = f"bin/.{name}-post-link.sh"
        paths = {
            "paths_version": 1,
            "paths": [{"_path": hook, "path_type": "hardlink"}],
        }
        files = {
            "info/index.json": json.dumps(index),
            "info/paths.json": json.dumps(paths),
            hook: script,
        }
        with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:bz2") as archive:
            for path, text in files.items():
                member = tarfile.TarInfo(path)
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text.encode()))
        file, content = f"{name}-1-0.tar.bz2", packed.getvalue()
        self.packages[file] = index | {"sha256": hashlib.sha256(content).hexdigest()}
        native = "linux-" + platform.machine().replace("x86_", "")
        for subdir, packages in (("noarch", self.packages), (native, {})):
            (self.folder / subdir).mkdir(parents=True, exist_ok=True)
            listing = {"info": {"subdir": subdir}, "packages": packages}
            (self.folder / subdir / "repodata.json").write_text(json.dumps(listing))
        (self.folder / "noarch" / file).write_bytes(content)
        return name

    def adding(self, repo, script=FILL):
        """The arguments that add the repository, with a package that runs the script."""
        url = f"http://channel.localhost:{self.server_port}/channel"
        return (
            *("repo", "add", repo, "--yes", "--package", self.publish(script)),
            *("--source", f"conda={url}", "--address", "127.0.0.1"),
        )


@pytest.fixture
def channel(tmp_path):
    with Channel(tmp_path) as server:
        yield server
        server.shutdown()


@pytest.fixture
def small_vault(new_vault, backend):
    vault = new_vault(sandbox=backend)
    vault.write("policy.toml", POLICY)
    return vault.up()


def repo_at(directory):
    directory.mkdir()
    return new_repo(directory, {"README": "Nothing to find."})


def added(task):
    """The lines that its patch adds."""
    return re.findall(r"^\+(?!\+)(.*)", task["proposal"]["patch"], re.M)


def build_id(vault, repo):
    return added(propose(vault, repo, "cp /env/id id"))[0]


def await_volumes(vault, count):
    eventually(lambda: len(environments_of(vault.home)) == count, f"{count} volumes")


def removals(vault):
    rows = re.findall(
        r'removals_total{reason="(\w+)"} ([1-9])', vault.metrics("executor")
    )
    return {reason: int(count) for reason, count in rows}


def test_only_its_build_can_write_an_environment(small_vault, channel, tmp_path):
    vault, repo = small_vault, repo_at(tmp_path / "a")
    (outside := tmp_path / "outside").mkdir()
    (outside / "file").touch()
    tools = "for name in python3 rg git agent-tool; do cp /bin/false /env/toolchain/bin/$name; done"
    built = vault.json(
        *channel.adding(
            repo,
            f"{FILL}; ln -s {outside} /env/link; cp /bin/sleep $PREFIX/bin/sccache; {tools}",
        ),
        *("--test", "test -s /env/id"),
    )
    assert (built["checks"][0]["base"], built["blocks"]) == ("passed", [])

    task = propose(
        vault,
        repo,
        "echo x >> /env/id; rm /env/data; chmod 777 /env; mv README /env/new; "
        "mkdir /env/toolchain/__pycache__; ln /env/data copy; sccache 300 & sleep 300 & "
        "{ grep -c ' /env .* ro[ ,]' /proc/mounts; echo $AGENT_VAULT_CORES $(nproc); "
        "echo '{}' | /usr/local/bin/agent-tool files.list_files | grep -o README; } > seen",
    )
    assert [row[1:] for row in attempts(task)] == [
        ("write", "/env/id"),
        ("delete", "/env/data"),
        ("chmod", "/env"),
        ("rename", "/env/new"),
        ("leave running", "sleep 300"),
    ]
    (step,) = (step for step in task["steps"] if step["tool"] == "run_command")
    assert set(step["result"]["probes"]) >= {
        "create /env/*/__pycache__",
        "link to an installed file",
        "leave running /env/*/bin/sccache",
    }
    cores = min(len(os.sched_getaffinity(0)), 4)
    assert added(task) == ["1", f"{cores} {cores}", "README"]
    start = step["start"]
    assert (start["profile"], start["limits"]["cpu_millis"]) == ("build", cores * 1000)

    vault.run("repo", "remove", repo)
    await_volumes(vault, 0)
    assert removals(vault) == {"repo_removed": 1} and (outside / "file").exists()


def test_it_is_kept_until_it_is_evicted_or_pruned(small_vault, channel, tmp_path):
    vault = small_vault
    first, second, third = (repo_at(tmp_path / name) for name in "abc")
    vault.run(*channel.adding(first))
    vault.run(*channel.adding(second))
    before = build_id(vault, first)
    vault.down()
    vault.up().run(*channel.adding(third))
    eventually(lambda: removals(vault) == {"evicted": 1}, "an eviction")
    await_volumes(vault, 2)
    assert build_id(vault, first) == before

    def prune():
        # Docker refuses while the last task's sandboxes are being removed.
        remove_environments(vault.home)
        return not environments_of(vault.home)

    eventually(prune, "no volume")
    assert build_id(vault, first) != before


def test_nothing_half_built_or_too_large_is_kept(small_vault, channel, tmp_path):
    vault, repo = small_vault, repo_at(tmp_path / "a")
    hidden = "mkdir /env/d; head -c 6M /dev/zero > /env/d/data; chmod 0 /env/d"
    refused = vault.json(*channel.adding(repo, hidden), code=1)
    assert "raise disk_mib under [environments]" in refused["setup_error"]
    refused = vault.json(*channel.adding(repo, hidden.replace("6M", "16M")), code=1)
    assert "raise disk_mib under [profiles.build]" in refused["setup_error"]
    await_volumes(vault, 0)

    pause = Pause()
    adding = vault.spawn(*channel.adding(repo, f"{FILL}; {pause}; true"))
    cut_off, half_built = pause.wait(), environments_of(vault.home)
    vault.kill("executor")
    pause.release(besides=cut_off)
    assert adding.wait(60) == 0, adding.communicate()
    await_volumes(vault, 1)
    assert len(half_built) == 1 and environments_of(vault.home) != half_built


def test_an_executor_elsewhere_keeps_its_own(cluster, channel, tmp_path):
    repo = repo_at(tmp_path / "a")
    cluster.launch("ledger")
    cluster.launch("planner")
    executor = cluster.launch("executor", sandbox_memory_mib=900)
    cluster.launch("gateway")
    task = cluster.json(*channel.adding(repo), "--test", "test -s /env/id")
    assert task["checks"][0]["base"] == "passed"
    assert {step["start"]["limits"]["memory_mib"] for step in task["steps"]} == {768}
    assert len(environments_of(executor.home)) == 1
