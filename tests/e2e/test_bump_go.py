"""Updates of Go modules with the real go, against a proxy that the tests start."""

import os
import subprocess
from functools import partial
from pathlib import Path

import pytest
from bumping import NOT_EXERCISED
from compiled_bumps import (
    both_steps,
    only_project,
    open_mirror,
    read,
    run,
    serving,
    write,
)
from harness import need
from registries import add_module

from chores.bump.plan import Plan
from chores.bump.trials import open_trials
from sandbox.ecosystems.errors import Conflict
from sandbox.ecosystems.updates import Bump

FILES = {}
COMMIT = "v0.0.0-20200101000000-0123456789ab"
LATER_COMMIT = "v0.0.0-20210101000000-ba9876543210"


def publish(name, version, directives="", imports=(), **more):
    code = "package it\n" + "".join(f'import _ "m.invalid/{x}"\n' for x in imports)
    add_module(FILES, f"m.invalid/{name}", version, code, directives, **more)


def needs(name, version, go="1.20"):
    return f"go {go}\nrequire m.invalid/{name} {version}\n"


for each in ("gone", "come", "forked", "heavy"):
    publish(each, "v1.0.0")
publish("forked", "v1.1.0")
publish("Left", "v1.0.0", needs("gone", "v1.0.0"), ["gone"])
publish("Left", "v1.1.0", needs("come", "v1.0.0"), ["come"])
publish("Left", "v1.2.0")
publish("Left", "v1.3.0")
publish("Left", "v1.4.0", "go 1.22\nretract v1.2.0\n")
publish("Left/v2", "v2.0.1")
publish("Left", "v3.0.0+incompatible")
for each in (COMMIT, LATER_COMMIT, "v0.1.0"):
    publish("early", each)
for each in ("v2.0.0+incompatible", "v2.1.0+incompatible"):
    add_module(
        FILES, "m.invalid/old", each, 'package it\nfunc init() { println("hello") }'
    )
add_module(FILES, "m.invalid/harm", "v1.0.0", "package it")
add_module(
    FILES, "m.invalid/harm", "v1.0.1", 'package it\nfunc init() { panic("no luck") }'
)
publish("modern", "v1.0.0", "go 1.22\n")
publish("heavy", "v1.1.0", needs("modern", "v1.0.0"), ["modern"])
publish("young", "v1.0.0", days=1)
publish("heavy", "v1.2.0", needs("young", "v1.0.0"), ["young"])


class Go:
    def __init__(self, home, prefix, url):
        self.home, self.prefix, self.url = home, prefix, url

    def tidy(self, files):
        """With each go.mod and go.sum as `go mod tidy` leaves it, given the whole proxy."""
        write(folder := self.home / f"tidy{len(list(self.home.iterdir()))}", files)
        env = {
            "HOME": "/dev/null",
            "GOPATH": str(self.home / "go"),
            "GOCACHE": str(self.home / "cache"),
        }
        env |= {"GOPROXY": self.url, "GOSUMDB": "off", "GOFLAGS": "-modcacherw"}
        for path in (x for x in files if x.endswith("go.mod")):
            command = [self.prefix / "bin/go", "mod", "tidy"]
            subprocess.run(command, cwd=(folder / path).parent, env=env, check=True)
        return read(folder)

    def __call__(self, files, work):
        return run(self.home, self.prefix, "go", self.url, files, work)


@pytest.fixture
def go(tmp_path):
    need(os.environ.get("GO_TOOLCHAIN"), "Go from conda-forge")
    with serving(FILES) as url:
        yield Go(tmp_path, Path(os.environ["GO_TOOLCHAIN"]), url)


def module(required, more="", folder=""):
    rows = "".join(f"\tm.invalid/{name} {required[name]}\n" for name in required)
    imports = "".join(f'import _ "m.invalid/{name}"\n' for name in required)
    name = f"m.invalid/{folder.strip('/') or 'app'}"
    return {
        f"{folder}go.mod": f"module {name}\n\ngo 1.21\n\nrequire (\n{rows})\n{more}",
        f"{folder}code.go": f"package it\n{imports}",
    }


def offered():
    with only_project() as (project, mirror):
        found = {
            each.name: {str(x.version): each.objections[x.version] for x in each.newer}
            for each in project.candidates(mirror)
        }
        return found, project.skipped


def test_what_is_offered(go):
    required = {
        "Left": "v1.0.0",
        "early": COMMIT,
        "old": "v2.0.0+incompatible",
        "forked": "v1.0.0",
    }
    more = "exclude m.invalid/Left v1.3.0\nreplace m.invalid/forked => m.invalid/forked v1.0.0\n"
    found, skipped = go(go.tidy(module(required, more)), offered)
    assert found == {
        "m.invalid/Left": {
            "v1.1.0": "",
            "v1.4.0": "needs Go 1.22, and go.mod says 1.21",
        },
        "m.invalid/early": {"v0.1.0": ""},
        "m.invalid/old": {"v2.1.0+incompatible": ""},
    }
    assert skipped == [
        "go.mod: a `replace` line decides on m.invalid/forked",
        "m.invalid/Left goes on as m.invalid/Left/v2 v2.0.1, for which the imports must change",
    ]


def moved(*moves):
    """The files that change, once the offline step has tidied them."""
    with only_project() as (project, mirror):
        bumps = []
        for name, *versions in moves:
            old, new = map(project.parse_version, versions)
            own = project.indirect_candidates(f"m.invalid/{name}", old, mirror)
            uses = ((project.label, own.current),)
            bumps.append(Bump(project.ecosystem, own.name, new, False, uses))
        for resolved in (project.base, project.resolved(bumps, mirror)):
            project.download(resolved, mirror)
    with open_mirror(online=False) as mirror:
        return {k: v.decode() for k, v in project.resolved(bumps, mirror).files.items()}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_modules_that_reach_each_other_end_up_as_tidy_leaves_them(go, newline):
    def files(left, early):
        own = module({"Left": f"{left} // Ours.", "early": early})
        example = module(
            {"app": "v0.0.0"}, "replace m.invalid/app => ../\n", "example/"
        )
        tidy = go.tidy(
            own | example | {"go.work": "go 1.21\n\nuse (\n\t.\n\t./example\n)\n"}
        )
        return {path: text.replace("\n", newline) for path, text in tidy.items()}

    moves = ("left", "v1.0.0", "v1.1.0"), ("early", COMMIT, LATER_COMMIT)
    before, after = files("v1.0.0", COMMIT), files("v1.1.0", LATER_COMMIT)
    changed = go(before, partial(moved, *moves))
    assert before | changed == after and len(changed) == 4
    assert (
        "gone" not in changed["go.sum"]
        and "come v1.0.0 // indirect" in changed["go.mod"]
    )


@pytest.mark.parametrize(
    ("version", "why"),
    [
        ("v1.1.0", "needs Go 1.22, and go.mod says 1.21"),
        ("v1.2.0", "young v1.0.0, which is too young"),
    ],
)
def test_what_an_update_brings_must_suit_too(go, version, why):
    with pytest.raises(Conflict, match=why):
        go(
            go.tidy(module({"heavy": "v1.0.0"})),
            partial(moved, ("heavy", "v1.0.0", version)),
        )


def test_a_vendor_folder_is_not_left_behind(go):
    report = go(
        go.tidy(module({"early": COMMIT})) | {"vendor/modules.txt": ""}, both_steps
    )
    assert (
        report["changed"] == {} and "vendor/ cannot be updated" in report["skipped"][0]
    )


def both_steps_and_load():
    report, plan = both_steps(), Plan.load()
    with (
        open_trials(plan) as trials,
        trials.installed(trials.suites[0], plan.kept) as trial,
    ):
        commands = plan.found.projects[0].load_commands({"m.invalid/old"}, trial.tree)
        return report | {"loaded": trial.run(commands["m.invalid/old"]).output}


def test_only_what_a_test_links_has_passed(go):
    """The only test here that compiles."""
    files = module(
        {"Left": "v1.0.0", "harm": "v1.0.0"},
        "require m.invalid/old v2.0.0+incompatible",
    )
    files["code_test.go"] = 'package it\nimport "testing"\nfunc TestIt(*testing.T) {}'
    files["tool/code.go"] = 'package tool\nimport _ "m.invalid/old"'
    report = go(go.tidy(files), both_steps_and_load)
    assert report["results"] == {
        "m.invalid/Left v1.3.0": "passed",
        "m.invalid/old v2.1.0+incompatible": NOT_EXERCISED,
        "m.invalid/harm v1.0.1": "breaks the tests",
    }
    assert report["loaded"] == "hello\n"
