"""What the audit finds in this ecosystem's files, and what it reports as not checked."""

import pytest
from audit_lock_files import RECORDS
from audit_samples import (
    FLAWED,
    GIT,
    PATH,
    audit,
    flawed_lines,
    only_gap,
    places,
    reasons,
    toml_lock,
)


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
        ("env.yml", "dependencies:\n- pip:\n  - a==1.0", "that is not read: env.yml"),
        ("conda.yaml", "dependencies: [a=1.0]", "that is not read: conda.yaml"),
        ("a.yml", "channels: [b]\ndependencies:\n  - a", "that is not read: a.yml"),
        ("a.py", '# /// script\n# dependencies = ["a"]\n# ///', "that was read: a"),
        ("a.py", "# /// script\n# a = 1\n", "script metadata is not closed"),
        ("deps.txt", "a==1.0\n<<<<<<< HEAD", "markers of a merge conflict"),
        ("requirements.txt.j2", "b==1\na=={{ v }}", "not requirements: 2"),
        ("setup.py", "setup()", "with no lock file that was read: setup.py"),
        ("ok/pyproject.toml", '[project]\ndependencies = ["Safe>=1", "a"]', "that was read: a"),
    ],
    ids=lambda value: value[:30],
)  # fmt: skip
def test_what_was_not_checked_is_named(tmp_path, path, text, gap):
    assert only_gap(tmp_path, path, text).endswith(gap)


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
    ],
)  # fmt: skip
def test_a_flawed_pin_is_found_wherever_it_is(tmp_path, path, text):
    assert flawed_lines(tmp_path, path, text) == [(path, 2)]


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


@pytest.mark.parametrize(
    "line",
    ["--requirem=x.cfg", "--pre -r x.cfg", "-i https://a.invalid -c 'x.cfg' --pre"],
)
def test_an_include_is_followed_however_pip_would_take_it(tmp_path, line):
    result = audit(tmp_path, {"requirements.txt": line, "x.cfg": "a==1.0"}, FLAWED)
    assert (places(result), reasons(result)) == ([("x.cfg", 1, "A-PyPI")], [])


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32", "utf-32-be"])
@pytest.mark.parametrize(
    "path", ["requirements.txt", "constraints.txt", "deps.txt", "prod.txt"]
)
def test_pins_in_another_encoding_are_reported_as_unreadable(tmp_path, path, encoding):
    gap = only_gap(tmp_path, path, "a==1.0\n".encode(encoding))
    assert gap.endswith("it is neither UTF-8 nor UTF-16 with a byte-order mark")
