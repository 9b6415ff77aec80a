"""What it takes to add an ecosystem, and what every reader must stand."""

import random
import re
import sys

import pytest
from audit_lock_files import FILES
from audit_samples import CHECKABLE, advisory, audit, places

from chores.bump.discover import discover
from sandbox import ecosystems
from sandbox.ecosystems.updates import updaters

SMALLEST = """
from sandbox.ecosystems import Ecosystem, LockFormat

def read(text, listing):
    listing.add(*text.split(), 1)

class Small(Ecosystem):
    title = "Small"
    lock_files = {"*.small": LockFormat(read, "small update NAME")}

ECOSYSTEM = Small()
"""


@pytest.fixture
def add_folder(tmp_path, monkeypatch):
    def forget():
        ecosystems.every.cache_clear()
        updaters.cache_clear()

    def add():
        (folder := tmp_path / "folders/small").mkdir(parents=True)
        (folder / "ecosystem.toml").write_text('osv_name = "Tiny"')
        (folder / "__init__.py").write_text(SMALLEST)
        paths = [*ecosystems.__path__, str(folder.parent)]
        monkeypatch.setattr(ecosystems, "__path__", paths)
        forget()

    yield add
    sys.modules.pop("sandbox.ecosystems.small", None)
    forget()


def test_a_new_folder_takes_over_a_file_that_was_not_read(
    tmp_path, monkeypatch, add_folder
):
    monkeypatch.setattr(ecosystems, "_OTHER_ECOSYSTEMS", re.compile(r"a\.small"))
    files = CHECKABLE | {"a.small": "Left 1.0.0"}
    records = [advisory("A", "Tiny", "left", "introduced=0 fixed=1.1.0")]
    before = audit(tmp_path / "before", files, records)
    assert before["skipped"] == ["Files of a kind that is not read: a.small"]

    add_folder()
    after = audit(tmp_path / "after", files, records)
    assert (places(after), after["skipped"]) == ([("a.small", 1, "A")], [])
    assert "`small update NAME`" in after["summary"]
    (gap,) = discover(tmp_path / "after/repo").gaps
    assert gap.detail == "This chore cannot update: a.small"


@pytest.mark.parametrize("seed", range(5))
def test_a_damaged_file_is_read_or_reported_and_never_ends_the_audit(tmp_path, seed):
    rng, files = random.Random(seed), {}
    for number in range(10):
        for path, text in FILES.items():
            at, other = rng.randrange(len(text)), rng.randrange(len(text))
            patch = rng.choice(["", text[other : other + 9], *"\"'[]{}:=@\\\n\f"])
            files[f"{number}/{path}"] = (
                text[:at] + patch + text[at + rng.randrange(9) :]
            )
    result = audit(tmp_path, files)
    assert result["examined"] and any(
        "could not be read" in x for x in result["skipped"]
    )
