"""What of a package manager's output reaches a lock file."""

from sandbox.ecosystems.merge import merge


def test_a_tools_reformatting_stays_out_of_a_lock_file():
    original = {"a": {"v": 1, "libc": "x"}, "c": {"v": 1}, "gone": 1}
    base = {"a": {"v": 1, "peer": True}, "c": {"v": 1}, "gone": 1}
    bumped = {"a": {"v": 1, "peer": True}, "b": 1, "c": {"v": 2}}
    merged = merge(original, base, bumped, lambda *_: True)
    assert list(merged.items()) == [("a", original["a"]), ("b", 1), ("c", {"v": 2})]
