"""How a package.json is edited, and what may be fetched."""

import pytest
from audit_lock_files import SAVED
from packaging.version import Version

from sandbox import ToolError
from sandbox.ecosystems.npm.locations import from_registry
from sandbox.ecosystems.npm.package_json import Declaration, PackageJson
from sandbox.ecosystems.npm.update.workspace import Workspace

saves = pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)


@saves
def test_a_package_json_changes_only_in_the_named_section(save):
    text = (
        '{{\n "é": ["a", ":", {{"a": "^1.0.0"}}], "peerDependencies": {{"a": "^1.0.0"}},\n'
        '   "dependencies" : {{ "a" :"{}" }}\n}}\n'
    )
    workspace = Workspace(".", {"package.json": save(text.format("^1.0.0"))}, False)
    specs = {each: "^2.0.0" for _, each in workspace.declarations()}
    assert workspace.edited(specs) == {"package.json": save(text.format("^2.0.0"))}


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
    assert Declaration("dependencies", "a", old).moved_to(Version("2.3.4")) == new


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


@pytest.mark.parametrize("content", ["[]", '{"dependencies": {"a": 1}}'])
def test_a_manifest_that_will_not_parse_is_named(content):
    with pytest.raises(ToolError, match="^its/path(:1)? will not parse"):
        PackageJson("its/path", content.encode())
