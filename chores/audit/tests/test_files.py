"""Which files the audit reads, and what it says of those that it cannot."""

import codecs
import json
from datetime import timedelta

import pytest
from audit_lock_files import FILES, PLACES, RECORDS
from audit_samples import NOW, advisory, audit, commit, places, rerun

from chores.audit import report, repository
from sandbox import ToolError

CHECKABLE = {"ok/requirements.txt": "safe==1.0\n"}
SAVED = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "latin-1": lambda text: text.encode("latin-1"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-16-unmarked": lambda text: text.encode("utf-16-le"),
    "utf-32": lambda text: text.encode("utf-32"),
    "no-final-newline": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_format_gives_its_line_however_it_was_saved(tmp_path, form):
    save = SAVED[form]
    result = audit(
        tmp_path, {path: save(text) for path, text in FILES.items()}, RECORDS
    )
    assert (places(result), result["skipped"]) == (PLACES, [])
    for path, text in FILES.items():
        patched = text.replace("]==1.9", "]==1.10")
        assert (tmp_path / "repo" / path).read_bytes() == save(patched)


def test_the_case_of_a_file_name_does_not_matter(tmp_path):
    result = audit(tmp_path, {path.upper(): x for path, x in FILES.items()}, RECORDS)
    assert places(result) == [(path.upper(), line, rule) for path, line, rule in PLACES]


def test_includes_and_links_are_followed_once(tmp_path):
    (tmp_path / "repo").mkdir()
    (tmp_path / "repo/dev-requirements.txt").symlink_to("deps/pins.txt")
    (tmp_path / "repo/requirements-out.txt").symlink_to(tmp_path / "outside.txt")
    (tmp_path / "outside.txt").write_text("acme-web==1.0")
    files = {
        "requirements/a.txt": "-r ../deps/pins.txt\n--constraint=../limits\nsafe\n",
        "requirements/README.txt": "Install these.",
        "deps/pins.txt": "-r../requirements/a.txt\nacme-web \\\n  ==1.9\n",
        "limits": "safe==1.0\nacme-web===1.8\n",
    }
    result = audit(tmp_path, files, RECORDS)
    assert places(result) == [("deps/pins.txt", 2, "PY-1"), ("limits", 2, "PY-1")]
    assert result["skipped"] == [
        "requirements-out.txt could not be read: it is not a file in the repository"
    ]


def npm_lock(**packages):
    return json.dumps({"lockfileVersion": 2, "packages": packages})


def toml_lock(source):
    return f'[[package]]\nname = "a"\nversion = "1.0"\n{source}\n'


GIT, PATH = "1 package from Git or a URL: a", "1 package from a local path: a"
GO = "module m\ngo 1.21\nrequire a v1.0.0\n"


@pytest.mark.parametrize(
    ("path", "text", "gap"),
    [
        ("requirements.txt", "a>=1\nb\nc==1.*", "3 packages not pinned to one version: a, b, c"),
        ("requirements.txt", "-e git+https://u:token@a.invalid/x#egg=a", GIT),
        ("requirements.txt", "a @ https://a.invalid/x.whl", GIT),
        ("requirements.txt", "-e .\n./a", "1 package from a local path: ./a"),
        ("requirements.txt", "b==1\n\nb = 1", "these lines are not requirements: 3"),
        ("requirements.txt", "-r ../x", "includes ../x, which is not in the repository"),
        ("requirements.txt", "a==2013d", "a 2013d is not a version that can be ordered"),
        ("requirements.txt", "<<<<<<< HEAD\na==1", "markers of a merge conflict"),
        ("poetry.lock", toml_lock('[package.source]\ntype = "git"'), GIT),
        ("poetry.lock", toml_lock('[package.source]\ntype = "directory"'), PATH),
        ("poetry.lock", "a = 1", "it has no list of packages"),
        ("requirements.txt", "", "it is empty"),
        ("uv.lock", toml_lock('source = { git = "x" }'), GIT),
        ("uv.lock", toml_lock('source = { directory = "x" }'), PATH),
        ("uv.lock", "package = [1]", "it lacks the structure of such a file"),
        ("uv.lock", "version https://git-lfs.example/v1", "it is stored in Git LFS"),
        ("Cargo.lock", toml_lock('source = "git+x"'), GIT),
        ("Cargo.lock", toml_lock('source = "sparse+x"'), "from another registry: a"),
        ("Cargo.lock", toml_lock('[[package]]\nname = "b"\ndependencies = ["a"]'), PATH),
        ("Cargo.lock", "[[package]\n", "(at line 1, column 10)"),
        ("package-lock.json", npm_lock(**{"node_modules/a": {"version": "1.0.0", "resolved": "git+ssh://a.invalid/a"}}), GIT),
        ("package-lock.json", npm_lock(**{"../a": {"version": "1.0.0"}}), PATH),
        ("package-lock.json", npm_lock(**{"node_modules/a": {}}), "with no version: a"),
        ("package-lock.json", '{"dependencies": {"a": {"version": "github:u/a"}}}', GIT),
        ("package-lock.json", '{"packages": {', "line 1 column 15 (char 14)"),
        ("package-lock.json", '{"lockfileVersion": 4}', "is not 1, 2 or 3"),
        ("package-lock.json", "[" * 5000, "it lacks the structure of such a file"),
        ("pnpm-lock.yaml", "lockfileVersion: 9\npackages:\n  a@https://a.invalid/1.0.0: {}", GIT),
        ("pnpm-lock.yaml", "lockfileVersion: 5\ndependencies:\n  a: link:../a", PATH),
        ("pnpm-lock.yaml", "lockfileVersion: 5\ndependencies:\n  a: 1.0.0", "no list of packages"),
        ("pnpm-lock.yaml", "lockfileVersion: 10", "is not 5, 6 or 9"),
        ("pnpm-lock.yaml", "a: b\nc: d: e", "at line 2"),
        ("pnpm-lock.yaml", "[" * 5000, "nested more than 20 deep"),
        ("yarn.lock", 'a@u/a#main:\n  version "1.0.0"', GIT),
        ("yarn.lock", '"a@file:../a":\n  version "1.0.0"', PATH),
        ("yarn.lock", "a@^1:\n", "with no version: a"),
        ("yarn.lock", "<html>", "line 1 is not part of an entry"),
        ("yarn.lock", '__metadata:\n  version: 8\nx:\n  resolution: "a@portal:a"', PATH),
        ("go.mod", GO + "replace a => ../a", PATH),
        ("go.mod", GO + "replace a v1.0.0 => b v1.0.0", "which was checked instead: a"),
        ("go.mod", GO + "exclude a v1.0.0", "at an excluded version: a"),
        ("go.mod", GO.replace("1.21", "1.16"), "may leave out indirect dependencies"),
        ("go.mod", GO + "require (\n", "its require block is not closed"),
        ("env.yml", "dependencies:\n- pip:\n  - a==1.0", "that is not read: env.yml"),
        ("conda.yaml", "dependencies: [a=1.0]", "that is not read: conda.yaml"),
        ("a.yml", "channels: [b]\ndependencies:\n  - a", "that is not read: a.yml"),
        ("a.py", '# /// script\n# dependencies = ["a"]\n# ///', "that was read: a"),
        ("a.py", "# /// script\n# a = 1\n", "script metadata is not closed"),
        ("deps.txt", "a==1.0\n<<<<<<< HEAD", "markers of a merge conflict"),
        ("requirements.txt.j2", "b==1\na=={{ v }}", "not requirements: 2"),
        ("Gemfile.lock", "", "Files of a kind that is not read: Gemfile.lock"),
        ("setup.py", "setup()", "with no lock file that was read: setup.py"),
        ("package.json", '{"dependencies": {"safe": "1"}}', "in no lock file that was read: safe"),
        ("Cargo.toml", '[dependencies]\nb = { package = "a" }', "that was read: a"),
        ("ok/pyproject.toml", '[project]\ndependencies = ["Safe>=1", "a"]', "that was read: a"),
    ],
    ids=lambda value: value[:30],
)  # fmt: skip
def test_what_was_not_checked_is_named(tmp_path, path, text, gap):
    result = audit(tmp_path, CHECKABLE | {path: text})
    (skipped,) = result["skipped"]
    assert path in skipped and skipped.endswith(gap)
    assert [row["detail"] for row in result["incomplete"]] == [skipped]
    assert result["summary"].startswith("**The audit is incomplete**")


def test_a_file_past_the_limit_is_named(tmp_path):
    huge = " " * (repository.MAX_FILE_BYTES + 1)
    result = audit(tmp_path, CHECKABLE | {"yarn.lock": huge})
    assert result["skipped"] == [
        "yarn.lock could not be read: it is larger than 16 MiB"
    ]


def test_files_that_time_did_not_allow_are_named(tmp_path):
    audit(tmp_path, CHECKABLE)
    with pytest.raises(ToolError, match="not read in time.*ok/requirements.txt"):
        rerun(tmp_path, seconds=-1)


def test_a_replacement_of_another_version_does_not_apply(tmp_path):
    text = GO + "replace a v0.9.0 => a v1.1.0\ntoolchain go1.21.3\n"
    records = [
        advisory("GO-A", "Go", "a", "introduced=0 fixed=1.1.0"),
        advisory("GO-STD", "Go", "stdlib", "introduced=1.21.0-0 fixed=1.21.4"),
    ]
    result = audit(tmp_path, {"go.mod": text}, records)
    assert places(result) == [("go.mod", 3, "GO-A"), ("go.mod", 5, "GO-STD")]
    assert "Fixed in v1.1.0." in result["findings"][0]["message"]


def test_a_missing_database_and_a_stale_one_are_named(tmp_path):
    files = CHECKABLE | {"go.mod": GO}
    result = audit(tmp_path, files, ecosystems=["PyPI"], newest=NOW - timedelta(days=8))
    assert result["skipped"] == [
        "go.mod: no Go database is loaded; run `agent-vault osv load`",
        "The PyPI database is stale: its newest record is 8 days old. "
        "For later advisories, run `agent-vault osv load`",
    ]


def test_a_database_that_is_cut_short_clears_nothing(tmp_path):
    audit(tmp_path, CHECKABLE)
    database = tmp_path / "osv-PyPI.gz"
    database.write_bytes(database.read_bytes()[:-10])
    with pytest.raises(ToolError, match="the PyPI database is damaged"):
        rerun(tmp_path)


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"README": ""}, "No exact versions were found"),
        ({"requirements.txt": "a>=1"}, "not pinned.*pin versions with =="),
        ({"package-lock.json": "{"}, "package-lock.json could not be read"),
        ({"go.mod": GO}, "no Go database is loaded; run `agent-vault osv load`"),
    ],
)
def test_with_nothing_checked_it_fails_with_the_cause(tmp_path, files, complaint):
    with pytest.raises(ToolError, match=f"Nothing could be checked.*{complaint}"):
        audit(tmp_path, files, ecosystems=["PyPI", "npm"])


def test_past_the_limit_repeats_are_dropped_before_distinct_findings(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(report, "MAX_FINDINGS", 4)
    result = audit(tmp_path, FILES, RECORDS)
    assert {rule for _, _, rule in places(result)} == {x["id"] for x in RECORDS}
    assert result["skipped"] == [f"{len(FILES) - 4} more findings are not listed"]


def reasons(result):
    return [row["reason"] for row in result["incomplete"]]


@pytest.mark.parametrize(
    ("files", "databases", "reason"),
    [
        ({"yarn.lock": 'a@^1:\n  version "1.0.0"'}, {"ecosystems": ["PyPI"]}, "no_data"),
        ({}, {"newest": NOW - timedelta(days=8)}, "no_data"),
        ({}, {"partial": True}, "no_data"),
        ({"uv.lock": "["}, {}, "unreadable"),
        ({"testdata/package.json": "{"}, {}, "unreadable"),
        ({"requirements/a/b.txt": "<<<<<<< HEAD\na==1"}, {}, "unreadable"),
        ({"requirements.txt": "# coding: utf-7\n#+AAo-a==1"}, {}, "unreadable"),
        ({"composer.json": "{}"}, {}, "unsupported"),
        ({"vendor/node_modules/a/yarn.lock": ""}, {}, "unsupported"),
        ({"fixtures/package.json": '{"dependencies": {"a": "^1"}}'}, {}, "unsupported"),
        ({"requirements/a/b.txt": "a>=1"}, {}, "unsupported"),
        ({"requirements.in": "a"}, {}, "unsupported"),
        ({"constraints.txt": " " * (repository.MAX_FILE_BYTES + 1)}, {}, "limit"),
    ],
)  # fmt: skip
def test_each_gap_has_its_reason(tmp_path, files, databases, reason):
    assert reasons(audit(tmp_path, CHECKABLE | files, **databases)) == [reason]


def test_a_submodule_is_a_gap(tmp_path):
    commit(tmp_path / "repo/lib", {"requirements.txt": "flawed==1.0"})
    (gap,) = audit(tmp_path, CHECKABLE)["incomplete"]
    assert gap == {
        "reason": "unreadable",
        "detail": "Submodules, which are not fetched: lib",
    }


def test_an_ordinary_project_is_complete_and_says_what_was_examined(tmp_path):
    files = {
        "requirements.in": "safe\n",
        "requirements.txt": "safe==1.0\n",
        "constraints.txt": "unused<2\n",
        "pyproject.toml": '[project]\ndependencies = ["safe==1"]',
        "setup.py": "if sys.version_info[0] == 2: print('no')",
        "setup.cfg": "",
        "tox.ini": "[testenv]\ncommands =\n  pytest",
        "MANIFEST.in": "include README\n",
        "words.txt": "apple\npear\n",
        "docs/constraints.txt": "On constraints in the database.\n",
        "docs/tutorial.txt": "Write this in a file:\n\n    acme-web==1.9\n",
        "requirements/README": "Install these.",
        "requirements/README.txt": "Install this:\nacme-web==1.9\n",
        "README.md": "Install this:\nacme-web==1.9\n",
        "CHANGELOG": "Now on:\nacme-web==1.9\n",
        "docs/dependencies.rst": "Install this:\nacme-web==1.9\n",
        "docs/scripts.md": '# /// script\n# dependencies = ["acme-web==1.9"]\n# ///\n',
        "tests/test_deps.py": 'PINS = """\nacme-web==1.9\n"""\n',
        "Chart.yaml": 'dependencies:\n  - name: a\n    version: ">=1.0 <2"\n',
        "lib/Cargo.toml": '[package]\nname = "a"',
        "Cargo.lock": toml_lock('[[package]]\nname = "b"\ndependencies = ["a"]'),
    }
    result = audit(tmp_path, files, RECORDS)
    assert (result["incomplete"], result["findings"]) == ([], [])
    assert result["skipped"] == ["Cargo.lock: the repository's own crates: a"]
    assert result["examined"] == [
        "Matched 1 PyPI package version in requirements.txt against OSV's advisories "
        "(newest record: 2030-01-10)."
    ]


FLAWED = [
    advisory(f"A-{ecosystem}", ecosystem, "a", "introduced=0 fixed=2.0.0")
    for ecosystem in ("PyPI", "npm", "crates.io", "Go")
]
# Each has the fixed version, and must not speak for a manifest that has another.
DECOYS = {
    "requirements.txt": "a==2.0.0",
    "yarn.lock": 'a@^2:\n  version "2.0.0"',
    "decoy/package.json": '{"name": "a"}',
    ".gitignore": "*",
    ".gitattributes": "* export-ignore binary",
}
TARBALL = "https://a.invalid/a/-/a-1.0.0.tgz"


@pytest.mark.parametrize(
    ("path", "text"),
    [
        *(
            (path, "\na==1.0")
            for path in (
                "ci-requirements-3.12.txt", "requirements/py/3.12/ci.txt", "requirements/base.in",
                "requirements/README.txt", "requirements/prod", "constraints-3.12.txt",
                "requirements.pip", "requirements-dev.lock", "devrequirements.txt", "deps/prod.txt",
                "vendor/requirements.txt", "tests/fixtures/requirements.txt", ".hidden/reqs.txt",
                "requirements/py3.12", "requirements/prod.pins", "pins.freeze", "deps/prod", "a.list",
            )
        ),
        ("deps.txt", "\r\nA[x] == 1.0\r\n".encode("utf-16")),
        ("requirements.txt.j2", "{{ extra }}\na==1.0"),
        ("deps.txt", "${A}\na==1.0\n${B}"),
        ("pip-freeze.txt", "WARNING: pip is old\na==1.0"),
        ("prod.txt", "Not a requirement.\na==1.0"),
        ("hatch.toml", '[envs.default]\ndependencies = ["a==1.0"]'),
        ("a.py", '# /// script\n# dependencies = ["a==1.0"]\n# ///\n# More.\nimport a'),
        ("bin/tool", '# /// script\r\n# dependencies = ["a==1.0"]\r\n# ///'),
        ("reqs.txt", "Not a requirement.\na==1.0"),
        ("x/requirements.txt", "\n# A comment.\fa==1.0"),
        ("pyproject.toml", '[project]\ndependencies = ["a[x] (>=0.1, ==1.0) ; os_name != \'nt\'"]'),
        ("pyproject.toml", '[tool.uv]\ndev-dependencies = ["a==1.0"]'),
        ("pyproject.toml", '[tool.poetry.dependencies]\na = { version = "1.0" }'),
        ("Pipfile", '[packages]\na = "==1.0"'),
        ("setup.py", "setup(\n  install_requires=['b', 'a==1.0'])"),
        ("setup.cfg", "[options]\ninstall_requires = a==1.0"),
        ("tox.ini", "deps =\n  py311: a==1.0"),
        ("fixtures/package.json", '{"dependencies":\n{"a": "1.0.0"}}'),
        ("package.json", '{"dependencies":\n{"b": "npm:a@1.0.0"}}'),
        ("Cargo.toml", '[workspace.dependencies]\na = "=1.0.0"'),
        ("go.work", "go 1.21\nreplace a => a v1.0.0"),
        ("x/yarn.lock", f'\nb@^9:\n  version "9.0.0"\n  resolved "{TARBALL}#00"'),
        ("package-lock.json", f'{{"packages":\n{{"node_modules/a": {{"version": "9.0.0", "resolved": "{TARBALL}"}}}}}}'),
    ],
)  # fmt: skip
def test_a_flawed_pin_is_found_wherever_it_is(tmp_path, path, text):
    result = audit(tmp_path, DECOYS | {path: text}, FLAWED)
    assert [(x["path"], x["line"], x["severity"]) for x in result["findings"]] == [
        (path, 2, "medium")
    ]


@pytest.mark.parametrize(
    "line",
    ["--requirem=x.cfg", "--pre -r x.cfg", "-i https://a.invalid -c 'x.cfg' --pre"],
)
def test_an_include_is_followed_however_pip_would_take_it(tmp_path, line):
    result = audit(tmp_path, {"requirements.txt": line, "x.cfg": "a==1.0"}, FLAWED)
    assert (places(result), reasons(result)) == ([("x.cfg", 1, "A-PyPI")], [])


def test_a_link_does_not_give_a_lock_file_to_the_wrong_reader(tmp_path):
    (tmp_path / "repo").mkdir()
    (tmp_path / "repo/Cargo.lock").symlink_to("x/poetry.lock")
    result = audit(tmp_path, CHECKABLE | {"x/poetry.lock": toml_lock("")}, FLAWED)
    assert reasons(result) == ["unreadable"] and "x/poetry.lock" in result["skipped"][0]
