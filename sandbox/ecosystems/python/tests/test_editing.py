"""How Python's manifests are edited, and what is never passed to a resolver."""

import pytest
from audit_lock_files import SAVED
from packaging.version import Version

from sandbox import ToolError
from sandbox.ecosystems.python import archives, pages, ranges
from sandbox.ecosystems.python.pyproject import Pyproject
from sandbox.ecosystems.python.requirements_editor import RequirementsFile
from sandbox.ecosystems.updates import Move

MOVES = frozenset({Move("a-b", Version("1.0"), Version("2.1"))})
saves = pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)


def edit_requirements(data):
    file = RequirementsFile("requirements.txt", data)
    return file.text.edited(
        file.edits(MOVES, MOVES, lambda *_: ["--hash=x:1", "--hash=x:2"])
    )


@saves
def test_a_requirements_file_comes_back_as_it_was_saved(save):
    text = (
        "# café: a-b==1.0 \\\n--no-binary :all:\n"
        "  A_B[x] == {} ; os_name == 'posix' \\\n\t{}  # a-b==1.0\n"
        "a-b==1.0; os_name == 'nt'\nza-b==1.0\n"
    )
    after = text.format("2.1", "--hash=x:1 \\\n\t--hash=x:2")
    assert edit_requirements(save(text.format("1.0", "--hash=x:0"))) == save(after)


@saves
def test_a_pyproject_changes_only_where_it_lists_dependencies(save):
    text = """[build-system]
requires = ["a-b=={new}"]
[tool.hatch.envs.lint]
dependencies = ["a-b=={new}", "a-b==0.9", "a-b<2"]
[project]
description = '''
dependencies = ["a-b==1.0"]'''
dependencies = [  # "a-b==1.0", café
  "c", 'A.B (=={new}) ; os_name != "x"',
]
optional-dependencies = {{ x = ["a-b>=1,<{cap}"], "y" = ["a-b>=0.5"] }}
[dependency-groups]
dev = [{{ include-group = "x" }}, "a-b~={new}"]
[tool.uv]
constraint-dependencies = ["a-b<2"]
[tool.poetry.group."my dev".dependencies]
a_b = {{ extras = ["1.0"], version = "^{new}", python = "<9" }}
[[tool.mypy.overrides]]
module = "^1.0"
[other]
[[tool.mypy.overrides]]
"""
    before, after = text.format(new="1.0", cap=2), text.format(new="2.1", cap=3)
    assert Pyproject("p", save(before)).edited(MOVES).content == save(after)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("== 1.0", "== 2.3.4"),
        ("==1.*", "==2.*"),
        ("~=1.4.2", "~=2.3.4"),
        (">=1.0, <2.0", ">=1.0, <3.0"),
        (">=1,<1.5.0", ">=1,<2.4.0"),
        ("<=1.9", "<=2.3.4"),
        (">=1.0", ">=1.0"),
        ("^0.4", "^2.3"),
        ("1.0", "2.3.4"),
        ("<2,!=2.3.4", None),
        ("^0.9 || ^1", None),
    ],
)
def test_a_python_range_keeps_its_operators(old, new):
    assert ranges.moved(old, Version("2.3.4")) == new


@pytest.mark.parametrize(
    "line",
    [
        "-e git+https://a.invalid/a",
        "a @ file:///repo",
        "./a",
        "a.tar.gz",
        "-i https://a.invalid",
    ],
)
def test_a_line_that_could_run_code_is_named_and_never_passed_on(line):
    file = RequirementsFile("r.txt", f"b==1\n{line}\n".encode())
    assert [entry.declared.name for entry in file.entries] == ["b"]
    assert file.skipped[0].startswith("r.txt:2: ")


def test_metadata_with_a_url_never_reaches_a_resolver():
    assert archives.sanitized("a", "1", "Requires-Dist: b @ file:///repo\n") is None
    optional = (
        "Requires-Dist: b @ git+https://a.invalid ; extra == 'dev'\nRequires-Dist: c\n"
    )
    assert archives.sanitized("a", "1", optional).endswith(
        "Version: 1\nRequires-Dist: c\n"
    )


def test_an_html_page_is_read_and_odd_names_are_left_out():
    page = b"""<a href="../f/A_b-1.0-py3-none-any.whl#sha256=AB" data-requires-python="&gt;=3.9" data-yanked>
    <a href="other-1.0.tar.gz"><a href="a-b-1.0.egg"><a href="..%2Fa-b-1.0.tar.gz">"""
    ((version, file),) = pages.read("a-b", page, "https://i.invalid/simple/a-b/")
    assert (str(version), file.sha256, file.requires_python, file.yanked) == (
        "1.0",
        "ab",
        ">=3.9",
        True,
    )
    assert file.url == "https://i.invalid/simple/f/A_b-1.0-py3-none-any.whl"


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        (RequirementsFile, "a=1.0"),
        (Pyproject, "[project"),
        (Pyproject, "project = 1"),
        (Pyproject, "[project]\ndependencies = 'a'"),
    ],
)
def test_a_manifest_that_will_not_parse_is_named(kind, content):
    with pytest.raises(ToolError, match="^its/path(:1)? will not parse"):
        kind("its/path", content.encode())


@pytest.mark.parametrize(
    "data", ["a==1".encode("utf-16-le"), "a==1".encode("utf-32"), b"\xff\xfea"]
)
def test_a_file_that_is_not_text_is_named(data):
    with pytest.raises(
        ToolError, match="^r.txt could not be read: it is neither UTF-8"
    ):
        RequirementsFile("r.txt", data)


def test_a_range_that_is_spelled_with_escapes_is_named():
    manifest = Pyproject("p", rb'project.dependencies = ["a-b==1\u002e0"]')
    with pytest.raises(ToolError, match="p spells the range of a-b with escapes"):
        manifest.edited(MOVES)
