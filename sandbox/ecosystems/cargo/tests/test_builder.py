"""What is found in Rust repositories, and what reaches the fetch."""

import tomllib

import pytest

from sandbox.ecosystems.building import SetupError
from sandbox.ecosystems.cargo.builder import BUILDER
from sandbox.tools.setup.tree import FileTree

CRATE = """\
[package]
name = "app"
version = "1.2.3"
edition = "2024"
rust-version = "1.85.1"
description = "A secret plan"

[dependencies]
left = "1"
"""
LOCK = """\
version = 4

[[package]]
name = "app"
version = "1.2.3"
dependencies = ["left"]

[[package]]
name = "left"
version = "1.0.0"
source = "registry+https://index.invalid"
"""
WORKSPACE = {
    "Cargo.toml": """\
[workspace]
members = ["crates/*"]
exclude = ["crates/old"]
package = { version = "2.0.0", edition = "2021", rust-version = "1.80" }
dependencies = { inner = { path = "lib/inner", version = "2" }, unused = { git = "x" } }
""",
    "crates/a/Cargo.toml": """\
package = { name = "a", edition.workspace = true, rust-version.workspace = true }
target.'cfg(unix)'.dev-dependencies = { inner.workspace = true, openssl = "0.10" }
""",
    "crates/a/build.rs": "fn main() { secret() }",
    "crates/a/extra/Cargo.toml": '[package]\nname = "extra"\n[workspace]\n',
    "crates/old/Cargo.toml": '[package]\nname = "old"\n',
    "lib/inner/Cargo.toml": """\
package = { name = "inner", version.workspace = true }
lib = { proc-macro = true, path = "secret.rs" }
""",
    ".cargo/config.toml": '[build]\nrustc-wrapper = "secret"\n',
}


def find(files):
    (project,) = BUILDER.find(FileTree.of(files))
    return project


def ci(*commands):
    steps = "".join(f"      - run: {command}\n" for command in commands)
    return {".github/workflows/ci.yml": f"on: push\njobs:\n  a:\n    steps:\n{steps}"}


def test_a_workspace_reaches_the_fetch_as_stubs_of_its_manifests():
    project = find(WORKSPACE)
    files = project.needs.files
    assert list(files) == ["Cargo.toml", "crates/a/Cargo.toml", "lib/inner/Cargo.toml"]
    assert "secret" not in repr(project.needs)
    assert tomllib.loads(files["lib/inner/Cargo.toml"]) == {
        "package": {"name": "inner", "version": "2.0.0"},
        "lib": {"path": "agent-vault-stub.rs", "proc-macro": True},
    }
    assert tomllib.loads(files["crates/a/Cargo.toml"])["package"] == {
        "name": "a",
        "version": "0.0.0",
        "edition": "2021",
        "build": "agent-vault-build-stub.rs",
    }
    assert project.needs.toolchains == ["rust>=1.80", "gcc=14", "openssl", "pkg-config"]
    assert project.notes == [
        "These crates are outside the workspace, and are not set up: "
        "crates/a/extra, crates/old."
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_from_windows_are_read_like_clean_ones(encoding):
    files = {"Cargo.toml": CRATE, "Cargo.lock": LOCK, "rust-toolchain": "1.86.0\n"}
    saved = {k: v.replace("\n", "\r\n").encode(encoding) for k, v in files.items()}
    assert find(saved) == find(files)
    assert find(saved).dependencies == "1 crate, from Cargo.lock"


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("1.2.3", "1.3.0", True),
        ("A secret plan", "Another", True),
        ("[dependencies]", '[[test]]\nname = "new"\n# Why\n[dependencies]', True),
        ('left = "1"', 'left = { version = "1", features = ["x"] }', False),
        ("1.0.0", "1.0.1", False),
    ],
)
def test_only_a_change_of_dependencies_changes_the_recipe(old, new, is_same):
    files = {"Cargo.toml": CRATE, "Cargo.lock": LOCK}
    edited = {path: text.replace(old, new) for path, text in files.items()}
    assert edited != files and (find(edited).needs == find(files).needs) == is_same


@pytest.mark.parametrize(
    ("name", "text", "spec", "note"),
    [
        ("rust-toolchain", "1.86.0", "rust=1.86", ""),
        ("rust-toolchain", '[toolchain]\nchannel = "1.90"', "rust=1.90", ""),
        ("rust-toolchain.toml", '[toolchain]\nchannel = "stable"', "rust>=1.85", ""),
        ("rust-toolchain.toml", "[toolchain]\ncomponents = []", "rust>=1.85", ""),
        ("rust-toolchain", "nightly-2025-01-01", "rust>=1.85", "unstable features on"),
        ("rust-toolchain", "1.56", "rust=1.68", "cannot read a sparse index"),
    ],
)
def test_the_toolchain_file_decides_from_a_folder_above(name, text, spec, note):
    project = find({"app/Cargo.toml": CRATE, name: text})
    assert project.needs.toolchains[0] == spec
    assert [note in each for each in project.notes] == [True] * bool(note)
    assert project.needs.options["nightly"] == ("nightly" in text)


def test_workspaces_with_different_pins_get_one_toolchain():
    files = {"a/rust-toolchain": "1.86", "b/rust-toolchain": "1.87"}
    tree = FileTree.of(files | {"a/Cargo.toml": CRATE, "b/Cargo.toml": CRATE})
    first, second = BUILDER.find(tree)
    assert first.needs.toolchains[0] == second.needs.toolchains[0] == "rust=1.86"
    assert "b/rust-toolchain is not followed" in first.notes[0]


@pytest.mark.parametrize(
    ("addition", "named"),
    [
        ('b = { git = "https://forge.invalid/b" }', "b (from Git)"),
        ('[patch.crates-io]\nleft = { git = "x" }', "left (from Git)"),
        ('b = { version = "1", registry = "ours" }', "b (from another registry)"),
        ('b = { version = "1", registry-index = "x" }', "b (from another registry)"),
        ('b = { path = "../b" }', "../b (not in this commit)"),
    ],
)
def test_what_the_registry_lacks_is_named_and_nothing_is_fetched(addition, named):
    project = find({"Cargo.toml": CRATE + addition})
    assert (project.needs.source, project.needs.files) == ("", {})
    assert named in project.notes[0]
    assert project.checks[0].runs_tests  # So that no patch reads as proved without it.


def test_vendored_crates_are_not_fetched_and_a_mirror_is_replaced():
    config = '[source.crates-io]\nreplace-with = "ours"\n[source.ours]\n'
    vendored = find({"Cargo.toml": CRATE, ".cargo/config": config + 'directory = "v"'})
    assert (vendored.needs.source, vendored.notes) == ("", [])
    mirrored = find({"Cargo.toml": CRATE, ".cargo/config": config + 'registry = "x"'})
    assert mirrored.needs.options["replaced"] == ["crates-io", "ours"]


@pytest.mark.parametrize(
    ("commands", "features", "flags"),
    [
        (["cargo test", "cargo test --locked --all-features"], "", " --all-features"),
        (
            ["cargo test --all-features", "cargo test -F 'a b'"],
            "nightly",
            " --features=a,b",
        ),
        (["cargo nextest run --all --exclude x"], "", " --exclude=x"),
        (["cargo +nightly test --all-features"], "", ""),
        (["cargo test --target wasm32-wasip1 --all-features"], "", ""),
        (["cargo test -p one --features a"], "", ""),
    ],
)
def test_the_widest_plain_run_of_ci_is_followed(commands, features, flags):
    manifest = f"{CRATE}[features]\n{features or 'a'} = []\n"
    (check,) = find({"Cargo.toml": manifest} | ci(*commands)).checks
    assert check.command == f"cargo test --workspace{flags} --no-fail-fast"


@pytest.mark.parametrize(
    ("attribute", "flags"),
    [
        ('feature = "a", feature(specialization)', "--features=c"),
        ('all(test, feature="a"), feature(test)', "--features=c"),
        ('\n    any(feature = "a", feature = "x"),\n    feature(z)\n', "--features=c"),
        ('all(docsrs, feature = "a"), feature(doc_cfg)', "--all-features"),
        ('not(feature = "a"), no_std', "--all-features"),
        ('feature = "a", allow(unused)', "--all-features"),
    ],
)
def test_a_feature_that_turns_on_unstable_rust_stays_off(attribute, flags):
    files = {
        "Cargo.toml": CRATE + '[features]\na = []\nb = ["a"]\nc = []\n',
        "src/lib.rs": f"#![cfg_attr({attribute})]\n",
    }
    runs = ci("cargo test --all-features", "cargo test -F b,c", "cargo test -F c")
    (check,) = find(files | runs).checks
    assert check.command == f"cargo test --workspace {flags} --no-fail-fast"


def test_cargo_hack_gives_the_features_and_those_left_off_are_named():
    features = '[features]\ndefault = ["a"]\na = ["b"]\nb = []\nc = []\nd = []\n'
    files = {"Cargo.toml": CRATE + features}
    assert "without these features: c, d." in find(files).notes[0]
    project = find(files | ci("cargo hack test --feature-powerset --skip d"))
    assert " --features=a,b,c " in project.checks[0].command
    assert "without these features: d." in project.notes[0]


def test_default_members_are_kept_to():
    manifest = CRATE + '[workspace]\ndefault-members = ["."]'
    assert (
        find({"Cargo.toml": manifest}).checks[0].command == "cargo test --no-fail-fast"
    )


def test_clippy_is_a_check_only_with_the_projects_own_release():
    files = {"Cargo.toml": CRATE}
    files |= ci("cargo fmt --all --check", "cargo clippy --locked -- -D warnings")
    floating, pinned = find(files), find(files | {"rust-toolchain": "1.86"})
    assert [check.name for check in floating.checks] == ["test", "format"]
    assert "Clippy is not a check" in floating.notes[0]
    assert pinned.checks[2].command == "cargo clippy -- -D warnings"
    assert len(find(files | {"rustfmt.toml": "wrap_comments = true"}).checks) == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [("[package", "Cargo.toml is not valid TOML"), ("package = 1", "wrong type")],
)
def test_a_broken_manifest_is_an_error(text, cause):
    with pytest.raises(SetupError, match=cause):
        find({"Cargo.toml": text})
