"""What a finding says of who needs the package `pad`, and of what imports it."""

import json

import pytest
from audit_samples import advisory, audit, osv_names
from audit_scanned_files import FILES, RECORDS

from chores.audit import imports

FLAWED = [advisory("A", x, "pad", "introduced=0 fixed=2.0.0") for x in osv_names()]
DEVELOPMENT, UNKNOWN = "Only development needs it.", "development needs it is unknown"
REGISTRY = 'source = "registry+https://example.org/crates.io-index"'


def message(tmp_path, files, records=FLAWED):
    (finding,) = audit(tmp_path, files, records)["findings"]
    return finding["message"]


def projects(development):
    """In each, the project needs `check`, which needs `pad`."""
    section = "devDependencies" if development else "dependencies"
    package = {section: {"check": "^1"}}
    node = {"package.json": json.dumps(package)}
    check = {"version": "1.0.0", "dependencies": {"pad": "^1"}}
    places = {
        "node_modules/check": check,
        "node_modules/check/node_modules/pad": {"version": "1.0.0"},
    }
    old = {
        "check": {"version": "1.0.0", "requires": {"pad": "^1"}},
        "pad": {"version": "1.0.0"},
    }
    bun = {"check": ["check@1.0.0", "", check], "check/pad": ["pad@1.0.0", "", {}]}
    table = "[dependency-groups]\ndev" if development else "[project]\ndependencies"
    python = {"pyproject.toml": f'{table} = ["check>=1"]'}
    toml = '[[package]]\nname = "pad"\nversion = "1.0.0"\n{0}\n[[package]]\nname = "check"\nversion = "1.0.0"\n{0}\n'
    uv = "[package.dev-dependencies]\ndev" if development else "dependencies"
    return {
        "npm 3": {"package-lock.json": json.dumps({"packages": {"": package} | places})},
        "npm 1": node | {"package-lock.json": json.dumps({"dependencies": old})},
        "bun": {"bun.lock": json.dumps({"lockfileVersion": 1, "workspaces": {"": package}, "packages": bun})},
        "pnpm 5": {"pnpm-lock.yaml": f"lockfileVersion: 5.4\n{section}: {{check: 1.0.0_a@1}}\npackages:\n"
            "  /check/1.0.0_a@1: {dependencies: {pad: 1.0.0}}\n  /pad/1.0.0: {}"},
        "pnpm 9": {"pnpm-lock.yaml": f"lockfileVersion: '9.0'\nimporters:\n  .:\n    {section}:\n"
            "      check: {specifier: ^1, version: 1.0.0(a@1)}\npackages: {check@1.0.0: {}, pad@1.0.0: {}}\n"
            "snapshots:\n  check@1.0.0(a@1): {dependencies: {pad: 1.0.0}}\n  pad@1.0.0: {}"},
        "yarn 1": {"package.json": '{"workspaces": ["a/*"]}', "a/b/package.json": json.dumps(package),
            "example/package.json": '{"dependencies": {"pad": "^1"}}',
            "yarn.lock": 'check@^1:\n  version "1.0.0"\n  dependencies:\n    pad "^1"\n\npad@1, pad@^1:\n  version "1.0.0"'},
        "berry": node | {"yarn.lock": '__metadata:\n  version: 8\n"check@npm:^1":\n  version: 1.0.0\n'
            '  resolution: "check@npm:1.0.0"\n  dependencies:\n    pad: "npm:^1"\n'
            '"pad@npm:^1":\n  version: 1.0.0\n  resolution: "pad@npm:1.0.0"'},
        "poetry": python | {"poetry.lock": toml.format("") + '[package.dependencies]\nPad = "*"'},
        "pdm": python | {"pdm.lock": toml.format("") + 'dependencies = ["pad>=1"]'},
        "uv": {"uv.lock": toml.format("") + 'dependencies = [{name = "pad"}]\n[[package]]\nname = "app"\n'
            f'source = {{virtual = "."}}\n{uv} = [{{name = "check"}}]'},
        "pip-compile": {f"requirements{'-dev' * development}.txt": "check==1\n    # via -r a.in\npad==1\n    # via\n    #   check\n"},
        "cargo": {"Cargo.toml": f'[package]\nname = "app"\n[{"dev-" * development}dependencies]\ncheck = "1"',
            "Cargo.lock": toml.format(REGISTRY) + 'dependencies = ["pad"]\n[[package]]\nname = "app"\ndependencies = ["check 1.0.0"]'},
        "bundler": {"Gemfile.lock": FILES["RubyGems/Gemfile.lock"],
            "Gemfile": "group :test do\n  if x\n  end\n  gem 'check'\nend\n" + "gem 'check'" * (not development)},
        "mix": {"mix.lock": FILES["Hex/mix.lock"], "mix.exs": '[{:check, "~> 1"' + ", only: [:dev, :test]" * development + "}]"},
    }  # fmt: skip


@pytest.mark.parametrize("development", [False, True])
@pytest.mark.parametrize("kind", projects(False))
def test_the_graph_says_who_brings_it_and_what_for(tmp_path, kind, development):
    text = message(tmp_path, projects(development)[kind])
    assert "It comes through check." in text and UNKNOWN not in text
    assert (DEVELOPMENT in text) == development


def test_one_way_from_production_outweighs_development(tmp_path):
    files = projects(True)["poetry"]
    files["pyproject.toml"] += '\n[project.optional-dependencies]\nfast = ["pad"]'
    text = message(tmp_path, files)
    assert DEVELOPMENT not in text and UNKNOWN not in text


@pytest.mark.parametrize(
    "manifest", [{}, {"pyproject.toml": "[dependency-groups]\ndev = 1"}]
)
def test_without_a_readable_manifest_the_purpose_is_unknown(tmp_path, manifest):
    files = {"poetry.lock": projects(True)["poetry"]["poetry.lock"]}
    assert UNKNOWN in message(tmp_path, files | manifest)


@pytest.mark.parametrize(
    ("lock", "path", "code"),
    [
        ("npm/bun.lock", "a.ts", '// import "pad"\nimport "padding"\nconst a = require("pad/x")'),
        ("PyPI/pdm.lock", "a.py", '"""\nimport pad"""\nimport os, pad.x as y'),
        ("RubyGems/Gemfile.lock", "a.rb", '# require "pad"\n\nrequire "pad/x"'),
        ("Packagist/composer.lock", "a.php", "<?php\nuse Acme\\Pad;\nuse Acme\\Padding\\X;"),
        ("Maven/gradle.lockfile", "A.java", "\nimport org.acme.other.X;\nimport org.acme.pad.X;"),
        ("NuGet/old/packages.config", "A.cs", "\nusing Acme;\nusing Acme.Pad.X;"),
        ("Hex/mix.lock", "a.ex", '# Pad\n"Pad"\nPad.left(1)'),
        ("Pub/pubspec.lock", "a.dart", "\n\nimport 'package:pad/x.dart';"),
        ("CRAN/renv.lock", "a.R", "# library(pad)\n\npad::left(1)"),
        ("ConanCenter/conan.lock", "a.cc", "\n\n#include <pad/x.h>"),
    ],
)  # fmt: skip
def test_an_import_is_given_with_its_line(tmp_path, lock, path, code):
    files = {lock.split("/")[-1]: FILES[lock], f"src/{path}": code.encode("utf-16")}
    files |= {f"{folder}/{path}": code for folder in ("a/vendor", "a/tests")}
    assert f" src/{path}:3 imports it." in message(tmp_path, files, RECORDS)


def test_a_renamed_crate_is_found_by_its_new_name(tmp_path):
    files = projects(False)["cargo"] | {"src/a.rs": "// pad::x\nfn a() { left::x() }"}
    files["Cargo.toml"] += '\nleft = { package = "pad", version = "1" }'
    assert "src/a.rs:2 imports it." in message(tmp_path, files)


def test_an_import_of_another_copy_does_not_count(tmp_path):
    files = projects(False)["npm 3"]
    nested = {"b/yarn.lock": 'pad@2:\n  version "2.0.0"', "b/a.js": 'import "pad"'}
    assert "No import of it was found." in message(tmp_path / "1", files | nested)

    lock = json.loads(files["package-lock.json"])
    lock["packages"][""]["dependencies"]["pad"] = "^2"
    lock["packages"]["node_modules/pad"] = {"version": "2.0.0"}
    files = {"package-lock.json": json.dumps(lock), "a.js": 'import "pad"'}
    assert "gets another version. It comes through check." in message(
        tmp_path / "2", files
    )


@pytest.mark.parametrize("past", [0, 1])
def test_a_file_too_large_to_search_makes_it_unknown(tmp_path, past):
    files = projects(False)["npm 3"] | {"a.js": " " * (imports.MAX_SOURCE_BYTES + past)}
    assert ("Whether it is imported is unknown." in message(tmp_path, files)) == past


def go_record(id, name, span, *paths):
    record = advisory(id, "Go", name, span)
    record["affected"][0]["ecosystem_specific"] = {
        "imports": [{"path": x} for x in paths]
    }
    return record


def test_go_is_matched_by_the_advisorys_own_paths(tmp_path):
    files = {
        "go.mod": "module m\ngo 1.21\nrequire a.org/pad v1.0.0\n",
        "a.go": 'package a\nimport (\n\t// "net/mail" (later)\n\t"net/http"\n\tx "a.org/pad/left"\n)',
    }
    records = [
        go_record("A", "a.org/pad", "introduced=0", "a.org/pad/right"),
        go_record("B", "stdlib", "introduced=0 fixed=1.22.1", "net/http"),
        go_record("C", "stdlib", "introduced=0 fixed=1.22.1", "net/mail"),
        # `go 1.21` stands for its latest patch release.
        go_record("D", "stdlib", "introduced=0 fixed=1.21.9", "net/http"),
    ]
    result = audit(tmp_path, files, records)
    said = {row["rule"]: row["message"] for row in result["findings"]}
    assert sorted(said) == ["A", "B", "C"]
    assert (
        "a.org/pad/right, where the flaw is, was found, but a.go:5 imports" in said["A"]
    )
    assert (
        "a build may use a later one. The flaw is in net/http, which a.go:4"
        in said["B"]
    )
    assert "No import of net/mail, where the flaw is, was found." in said["C"]
    assert (
        "| `stdlib` `v1.21.x` | 2 | unrated | `v1.22.1` | no | `a.go:4` |"
        in result["summary"]
    )
    assert "v1.21.x (2): it comes with Go" in result["summary"]
    assert "no fix is known for A" in result["summary"]


@pytest.mark.parametrize(
    ("lines", "version"),
    [("go 1.21.3", "v1.21.3"), ("go 1.21rc2", "v1.21.0-rc.2"), ("go 1.21\ntoolchain go1.21.5", "v1.21.5")],
)  # fmt: skip
def test_the_version_of_gos_standard_library(tmp_path, lines, version):
    records = [go_record("A", "stdlib", "introduced=0 fixed=1.21.9")]
    text = message(tmp_path, {"go.mod": f"module m\n{lines}"}, records)
    assert text.startswith(f"stdlib {version}: A. Fixed in v1.21.9.")
