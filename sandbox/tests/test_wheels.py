"""What a fetch step may ask pip for."""

import pytest

from sandbox import ToolError
from sandbox.tools import wheels


def test_names_versions_markers_hashes_and_includes_pass(tmp_path):
    (tmp_path / "base.txt").write_text("a.b-c[x, y] >=1.0, <2 ; os_name == 'posix'\n")
    (tmp_path / "main.txt").write_bytes(
        b"# note\r\n-r base.txt\r\nd==1.0 \\\r\n  --hash=sha256:ab  # note\r\n"
    )
    found = wheels.requirements(tmp_path / "main.txt")
    assert [line.split()[0] for line in found] == ["a.b-c[x,", "d==1.0"]


@pytest.mark.parametrize(
    "line",
    [
        "--no-binary :all:",
        "-e .",
        ".",
        "a.tar.gz",
        "a @ https://a.invalid/a.zip",
        "git+https://a.invalid/a",
        "a --no-binary a",
        "a; os_name == 'posix' --no-binary a",
        "-i https://a.invalid",
        "-r main.txt",
    ],
)
def test_whatever_could_run_code_is_refused(tmp_path, line):
    (tmp_path / "main.txt").write_text(line)
    with pytest.raises(ToolError, match="only a name"):
        wheels.requirements(tmp_path / "main.txt")
