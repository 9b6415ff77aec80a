"""How the `bump` chore reads and edits manifests."""

import codecs

import pytest
from packaging.version import Version

from chores.bump.discover import discover, name_unseen
from chores.bump.merge import merge
from chores.bump.model import Move
from chores.bump.npm.manifest import Manifest, Wanted
from chores.bump.npm.registry import from_registry
from chores.bump.python import archives, pages, ranges
from chores.bump.python.pyproject import Pyproject
from chores.bump.python.requirements import RequirementsFile
from sandbox import ToolError

MOVES = frozenset({Move("a-b", Version("1.0"), Version("2.1"))})
SAVES = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-16 with no mark": lambda text: text.encode("utf-16-le"),
    "windows-1252": lambda text: text.encode("cp1252"),
}
saves = pytest.mark.parametrize("save", SAVES.values(), ids=SAVES)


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
requires = ["a-b==1.0"]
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
"""
    before, after = text.format(new="1.0", cap=2), text.format(new="2.1", cap=3)
    assert Pyproject("p", save(before)).edited(MOVES).content == save(after)


@saves
def test_a_package_json_changes_only_in_the_named_section(save):
    text = (
        '{{\n "é": ["a", ":", {{"a": "^1.0.0"}}], "peerDependencies": {{"a": "^1.0.0"}},\n'
        '   "dependencies" : {{ "a" :"{}" }}\n}}\n'
    )
    manifest = Manifest("package.json", save(text.format("^1.0.0")))
    specs = {Wanted("dependencies", "a", "^1.0.0"): "^2.0.0"}
    assert manifest.edited(specs) == save(text.format("^2.0.0"))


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
    ("old", "new"),
    [
        ("1.0.0", "2.3.4"),
        ("~1.0", "~2.3"),
        ("1.x", "2.x"),
        (">=1.0.0", ">=1.0.0"),
        ("^1 || ^2", "^1 || ^2"),
        ("npm:@b/c@^1.0.0", "npm:@b/c@^2.3.4"),
    ],
)
def test_an_npm_range_keeps_its_operator(old, new):
    assert Wanted("dependencies", "a", old).moved_to(Version("2.3.4")) == new


@pytest.mark.parametrize(
    "spec",
    [
        "user/repo",
        "git+ssh://a.invalid/a",
        "https://a.invalid/a",
        "file:a",
        "..",
        "a.tgz",
        "npm:a@b/c",
    ],
)
def test_only_a_registrys_package_may_be_fetched(spec):
    assert not from_registry(spec)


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
    assert archives.vetted("a", "1", "Requires-Dist: b @ file:///repo\n") is None
    optional = (
        "Requires-Dist: b @ git+https://a.invalid ; extra == 'dev'\nRequires-Dist: c\n"
    )
    assert archives.vetted("a", "1", optional).endswith(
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
        (Manifest, "[]"),
        (Manifest, '{"dependencies": {"a": 1}}'),
    ],
)
def test_a_manifest_that_will_not_parse_is_named(kind, content):
    with pytest.raises(ToolError, match="^its/path(:1)? will not parse"):
        kind("its/path", content.encode())


def test_a_tools_respelling_stays_out_of_a_lock_file():
    original = {"a": {"v": 1, "libc": "x"}, "c": {"v": 1}, "gone": 1}
    base = {"a": {"v": 1, "peer": True}, "c": {"v": 1}, "gone": 1}
    bumped = {"a": {"v": 1, "peer": True}, "b": 1, "c": {"v": 2}}
    merged = merge(original, base, bumped, lambda *_: True)
    assert list(merged.items()) == [("a", original["a"]), ("b", 1), ("c", {"v": 2})]


def test_no_manifest_goes_ahead_of_a_lock_file_that_cannot_follow(tmp_path):
    for name, text in {
        "js/package.json": "{}",
        "js/pnpm-lock.yaml": "",
        "js/packages/a/package.json": "{}",
        "npm/package.json": "{}",
        "npm/package-lock.json": "<<<<<<<",
        "py/pyproject.toml": "",
        "py/uv.lock": "<<<<<<<",
        "py/member/pyproject.toml": "",
        "requirements/dev.txt": "",
        "requirements/tests-min.txt": "",
        "tests/fixtures/package.json": "{}",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    found = discover(tmp_path)
    assert [list(each.originals) for each in found.projects] == [
        ["requirements/dev.txt"]
    ]
    assert [each.split()[2] for each in found.faults] == [
        "py/uv.lock",
        "npm/package-lock.json",
    ]
    assert {(gap.reason, gap.detail.split(" ")[0]) for gap in found.gaps} >= {
        ("unsupported", "js/packages/a/package.json"),
        ("unsupported", "py/member/pyproject.toml"),
        ("unreadable", "Not"),
    }
    assert sorted(found.skipped) == [
        "Old on purpose, by the name: requirements/tests-min.txt",
        "Vendored, or test data: tests/fixtures/package.json",
    ]


def test_nested_requirements_are_the_projects_and_other_kinds_are_named(tmp_path):
    for name in (
        "requirements/ci/3.12.txt",
        "ci-requirements-3.12.txt",
        "requirements/ci/3.12.in",
        "requirements.in",
        "Gemfile",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("a==1")
    found = discover(tmp_path)
    name_unseen(tmp_path, found)
    (project,), (gap,) = found.projects, found.gaps
    assert set(project.originals) == {
        "ci-requirements-3.12.txt",
        "requirements/ci/3.12.txt",
    }
    assert gap.detail.endswith(": Gemfile, requirements.in")
