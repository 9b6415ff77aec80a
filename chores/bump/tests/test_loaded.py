"""Which of a trial's new packages count as loaded."""

from types import SimpleNamespace

from bumping import NOT_EXERCISED
from packaging.version import Version

from chores.bump.usage import Usage
from sandbox.ecosystems.updates import Move


def test_each_version_of_a_package_has_its_own_result(tmp_path):
    moves = [Move("a", Version(f"{x}.0"), Version(f"{x}.1")) for x in (1, 2)]
    for move in moves:
        (tmp_path / str(move.new)).touch()
    project = SimpleNamespace(
        label="Toy",
        idle_command="",
        needs_named_test=False,
        moves=lambda _: moves,
        installed_files=lambda name, version, tree: {tree / str(version)},
        decoy_files=lambda _: set(),
    )
    suite = SimpleNamespace(projects=[project], command="test")
    usage = Usage(SimpleNamespace(suite=suite, tree=tmp_path), [], 1)
    with usage.watching_tests() as poll:
        (tmp_path / "2.1").read_text()
        poll()
    found = [usage.unexercised["Toy", "a", move.new] for move in moves]
    assert f"not tested: {found[0]}" == NOT_EXERCISED and found[1] == ""
