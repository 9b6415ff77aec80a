"""The formats that osv-scanner extracts or orders, with the real program."""

import random
from datetime import timedelta

import pytest
from audit_lock_files import SAVED
from audit_samples import CHECKABLE, NOW, advisory, audit, only_gap, places, reasons
from audit_scanned_files import FILES, GAPS, PLACES, RECORDS, STEERING

from sandbox.ecosystems import osv_scanner

GEMS = {"Gemfile.lock": FILES["RubyGems/Gemfile.lock"]}
POM = "<project><dependencies><dependency><groupId>g</groupId><artifactId>a</artifactId>{}</dependency></dependencies></project>"


@pytest.mark.parametrize("form", ["cr", "latin-1", "utf-16", "no-final-newline"])
def test_every_format_gives_its_line_and_no_setting_hides_it(tmp_path, form):
    files = {path: SAVED[form](text) for path, text in FILES.items()}
    result = audit(tmp_path, files | STEERING, RECORDS)
    assert (places(result), result["skipped"]) == (PLACES, GAPS)
    for_development = {
        row["path"]
        for row in result["findings"]
        if "Only development" in row["message"]
    }
    assert for_development == {
        *("Maven/pom.xml", "Maven/gradle.lockfile", "Packagist/composer.lock"),
        *("ConanCenter/conan.lock", "PyPI/Pipfile.lock", "PyPI/pylock.dev.toml"),
    }


def test_a_link_and_another_case_are_followed(tmp_path):
    (tmp_path / "repo").mkdir()
    (tmp_path / "repo/gems.locked").symlink_to("locks/a")
    files = dict.fromkeys(["locks/a", "GEMFILE.LOCK"], GEMS["Gemfile.lock"])
    found = [path for path, *_ in places(audit(tmp_path, files, RECORDS))]
    assert found == ["GEMFILE.LOCK", "locks/a"]


@pytest.mark.parametrize(
    ("ecosystem", "order"),
    [
        (
            "Maven",
            "1-alpha-2 1-rc1 1-SNAPSHOT 1=1.0.RELEASE=1.0.0.Final 1-sp1 1.9 1.10",
        ),
        ("RubyGems", "1.0.a 1.0.rc2 1.0.rc10 1=1.0.0 1.0.0.1"),
        ("Packagist", "1.0-dev 1.0-beta2 1.0-RC1 1.0=v1.0 1.0-p1"),
        ("NuGet", "1.0.0-a=1.0.0-A 1.0=1.0.0.0 1.0.0.9 1.0.0.10"),
    ],
)
def test_versions_are_ordered_as_osv_does(ecosystem, order):
    groups = [each.split("=") for each in order.split()]
    ranks = osv_scanner.rank(ecosystem, sum(groups, []), 60)
    numbers = [{ranks[text] for text in group} for group in groups]
    assert all(len(each) == 1 for each in numbers)
    assert [min(each) for each in numbers] == sorted(set().union(*numbers))


@pytest.mark.parametrize(
    ("path", "text", "gap"),
    [
        ("Gemfile.lock", "GIT\n  specs:\n    a (1)\nDEPENDENCIES\n", "from Git or a URL: a"),
        ("Gemfile.lock", "GEM\n  specs:\n    a\nDEPENDENCIES\n", "osv-scanner could not read: a"),
        ("composer.lock", '{"packages": [{"name": "a", "version": "dev-main"}]}', "from a branch: a"),
        ("composer.lock", '{"packages": [{"name": "a", "version": "1", "VERSION": "9"}]}', "only in case"),
        ("composer.lock", "null", "could not be read"),
        ("composer.json", '{"require": {"php": "^8", "a/b": "^1"}}', "no lock file that was read: a/b"),
        ("mix.lock", '%{\n  "a": {:git, "u", "aa", []},\n}', "from Git or a URL: a"),
        ("mix.lock", '%{\n  "a":\n    {:hex, :a, "1.0.0"},\n}', "one package on each line"),
        ("pubspec.lock", "packages:\n  a: {source: path, version: 1.0.0}", "from a local path: a"),
        ("renv.lock", '{"Packages": {"a": {"Package": "a", "Version": "1"}}}', "elsewhere than CRAN: a"),
        ("stack.yaml.lock", "packages: []\nsnapshots:\n- original: lts-1", "from its snapshot"),
        ("cabal.project.freeze", "constraints: any.a >=1", "not pinned: a"),
        ("gradle.lockfile", "g:a:1", "line 1 is not a dependency"),
        ("pom.xml", POM.format(""), "set outside the repository: g:a"),
        ("pom.xml", POM.format("<version>${v}</version>"), "set outside the repository: g:a"),
        ("pom.xml", POM.format("<version>[1,2)</version>"), "not pinned: g:a"),
        ("pom.xml", '<!DOCTYPE a [<!ENTITY b "c">]><project/>', "defines an XML entity"),
        ("Pipfile.lock", '{"default": {"a": {"git": "u"}}}', "from Git or a URL: a"),
        ("bun.lock", '{"lockfileVersion": 1, "packages": {"a": ["a@github:a/a#1"]}}', "from Git or a URL: a"),
        ("app.cdx.json", "{}", "not read"),
    ],
)  # fmt: skip
def test_what_is_not_read_is_named(tmp_path, path, text, gap):
    assert gap in only_gap(tmp_path, path, text)


def test_only_a_manifests_own_lock_file_covers_it(tmp_path):
    files = GEMS | dict.fromkeys(["Gemfile", "docs/Gemfile", "build.gradle"], "x")
    files["buildscript-gradle.lockfile"] = "g:a:1=classpath"
    assert audit(tmp_path, files)["skipped"] == [
        "Manifests with no lock file that was read: build.gradle, docs/Gemfile"
    ]


def test_a_child_pom_that_changes_an_inherited_version_is_checked(tmp_path):
    parent = POM.format("<version>${v}</version>").replace(
        "<project>",
        "<project><groupId>p</groupId><artifactId>p</artifactId><properties><v>2</v></properties>",
    )
    child = "<project>\n<parent><groupId>p</groupId><artifactId>p</artifactId></parent>{}</project>"
    files = {"pom.xml": parent, "same/pom.xml": child.format("")}
    files["old/pom.xml"] = child.format("<properties><v>1</v></properties>")
    result = audit(
        tmp_path, files, [advisory("A", "Maven", "g:a", "introduced=0 fixed=2")]
    )
    assert places(result) == [("old/pom.xml", 2, "A")]


@pytest.mark.parametrize(
    ("script", "why"),
    [(None, "is not in the sandbox's image"), ("exit 2", "failed with status 2")],
)
def test_without_a_working_scanner_nothing_is_clean(tmp_path, monkeypatch, script, why):
    monkeypatch.setattr(osv_scanner, "PROGRAM", program := tmp_path / "scanner")
    if script:
        program.write_text(f"#!/bin/sh\n{script}")
        program.chmod(0o755)
    files = CHECKABLE | GEMS | {"pom.xml": POM.format("<version>1</version>")}
    result = audit(tmp_path, files, RECORDS)
    failed = [x["detail"] for x in result["incomplete"] if x["reason"] == "step_failed"]
    assert [x.split(":")[0] for x in failed if why in x] == ["pom.xml", "Gemfile.lock"]


def test_a_damaged_file_is_read_or_reported_and_never_ends_the_audit(tmp_path):
    rng, files = random.Random(0), {}
    for number in range(20):
        for path, text in FILES.items():
            at = rng.randrange(len(text))
            patch = rng.choice(["", "null", *"\"'[]{}:=@\\\n<"])
            files[f"{number}/{path}"] = (
                text[:at] + patch + text[at + rng.randrange(9) :]
            )
    result = audit(tmp_path, files, RECORDS)
    assert result["findings"] and "step_failed" not in reasons(result)


@pytest.mark.parametrize(
    ("quiet", "loaded", "why"),
    [
        (365, 7, ""),
        (366, 0, "newest record is 366 days old"),
        (30, 8, "loaded 8 days ago"),
    ],
)
def test_a_database_of_rare_advisories_is_as_old_as_its_load(
    tmp_path, quiet, loaded, why
):
    files = {"renv.lock": FILES["CRAN/renv.lock"]}
    when = (NOW - timedelta(days=loaded)).isoformat()
    result = audit(tmp_path, files, newest=NOW - timedelta(days=quiet), loaded=when)
    assert [why in gap for gap in result["skipped"]] == [True] * bool(why)
