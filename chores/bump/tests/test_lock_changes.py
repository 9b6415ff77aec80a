"""Which packages a proposal says have come, gone or moved."""

import pytest
from audit_lock_files import SAVED

from chores.bump import lock_changes
from chores.bump.discover import discover
from sandbox.ecosystems.updates import Resolved

TEN = [f"new{number}" for number in range(10)]


def uv_lock(pins):
    package = '\n[[package]]\nname = "{}"\nversion = "{}"\nsource = {{ {} }}\n'
    source = 'registry = "https://index.invalid/simple"'
    blocks = [package.format(*pin.split("=="), source) for pin in pins]
    return (
        "version = 1\n" + package.format("own", "1", 'virtual = "."') + "".join(blocks)
    )


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize(
    ("name", "write"), [("uv.lock", uv_lock), ("requirements.txt", "\n".join)]
)
def test_every_package_is_named(tmp_path, name, write, save):
    (tmp_path / "pyproject.toml").write_text('[project]\nname = "own"\n')
    (tmp_path / name).write_bytes(
        save(write(["a==1", "b==1", "c==1", "d==1", "gone==1"]))
    )
    (project,) = discover(tmp_path).projects
    after = ["a==2", "b==3", "c==1", "c==2", "d==1", *(f"{each}==1" for each in TEN)]
    changes = lock_changes.changes(project, Resolved({name: save(write(after))}, set()))
    assert list(lock_changes.describe(changes, [("a", "2")])) == [
        f"New packages: {', '.join(f'`{each}` 1' for each in TEN)}.",
        "Removed: `gone` 1.",
        "Also moved: `b` 1 → 3, `c` also at 2.",
    ]


def test_what_comes_with_no_pin_is_named_too(tmp_path):
    (tmp_path / "requirements.txt").write_text("a==1\n")
    (project,) = discover(tmp_path).projects
    project.resolutions[frozenset()] = Resolved({}, {("a", "1"), ("old", "1")})
    packages = {("a", "2"), ("old", "2"), ("listed", "1"), ("new", "1")}
    resolved = Resolved({"requirements.txt": b"a==2\nlisted==1\n"}, packages)
    assert lock_changes.unpinned_newcomers(project, resolved) == {"new"}
