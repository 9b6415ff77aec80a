"""What is found in a Python project: its version, its requirements and its checks."""

import pytest

from sandbox.ecosystems.building import SetupError
from sandbox.ecosystems.python.builder import BUILDER
from sandbox.tools.setup.tree import FileTree

TESTS = {"tests/test_a.py": ""}
TOX_ELSEWHERE = "[testenv]\nchangedir = run\ncommands = pytest {toxinidir}/unit"
BUILD = '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'


def pyproject(more="", name="app", needs="[]", python=">=3.9"):
    return (
        f'[project]\nname = "{name}"\nversion = "1"\nrequires-python = "{python}"\n'
        f"dependencies = {needs}\n{more}\n"
    )


def workflow(*commands, python='["3.11"]'):
    steps = "".join(f"      - run: {command}\n" for command in commands)
    return {
        ".github/workflows/ci.yml": "on: [push]\njobs:\n  a:\n    strategy:\n      matrix:\n"
        f"        python-version: {python}\n    steps:\n{steps}"
    }


def find(files):
    return BUILDER.find(FileTree.of(files))


def one(files):
    (project,) = find(TESTS | files)
    return project


def commands(project):
    return {check.name: check.command for check in project.checks}


UV = {
    ".python-version": "3.12.4\n",
    "pyproject.toml": pyproject(
        BUILD
        + '[project.optional-dependencies]\nfast = ["speed"]\nslow = ["unused"]\n'
        + '[dependency-groups]\nbase = ["pytest>=8", "app[fast]"]\n'
        + 'test = [{include-group = "base"}]\ndev = ["ruff"]\ndocs = ["sphinx"]\n',
        needs='["lib>=1"]',
    ),
    "uv.lock": 'version = 1\n[[package]]\nname = "app"\nsource = { editable = "." }\n'
    '[[package]]\nname = "ruff"\nversion = "0.9"\n'
    'source = { registry = "https://other.invalid/simple" }\n'
    'wheels = [{ url = "https://other.invalid/r.whl", hash = "sha256:AB" }]\n',
    **workflow(
        "uv run ruff check --fix .", "uv run --frozen pytest -x --cov app -m unit"
    ),
}
POETRY = {
    "pyproject.toml": '[tool.poetry]\nname = "app"\nversion = "1"\n'
    '[tool.poetry.dependencies]\npython = "~3.10"\nlib = "^1.2"\n'
    'either = "^1.0 || ^2.0"\nmaybe = { version = "*", optional = true }\n'
    'far = { git = "https://forge.invalid/far" }\n'
    '[tool.poetry.group.lint.dependencies]\nmypy = "1.8.0"\n'
    "[tool.poetry.group.extra]\noptional = true\n"
    '[tool.poetry.group.extra.dependencies]\nunused = "*"\n',
    "poetry.lock": '[[package]]\nname = "Lib"\nversion = "1.3"\n'
    'files = [{file = "lib-1.3.tar.gz", hash = "sha256:cd"}]\n',
    "Makefile": "RUN ?= poetry run\ntypes:\n\t$(RUN) mypy app\ntest:\n\t@TZ=UTC $(RUN) pytest -v\n",
    **workflow("make types"),
}
PIP = {
    "requirements.txt": "--index-url https://other.invalid\n-c limits.txt\n-e ./lib[x]\n"
    "one==1.0 \\\n  --hash=sha256:ef\n",
    "limits.txt": "two<2\n",
    "requirements/test.txt": "-r ../requirements.txt\nfreezegun  # time\n",
    "requirements/docs.txt": "sphinx\n",
    "lib/setup.cfg": "[metadata]\nname = lib\n[options]\ninstall_requires =\n  two\n"
    "[options.extras_require]\nx = three\n",
    "tox.ini": "[tox]\nenvlist = py{39,310}-dj{42,main}, lint\n[testenv]\ndeps =\n"
    "  dj42: django<5\n  djmain: https://forge.invalid/dj.zip\n"
    "setenv =\n  SETTINGS = app.test\n  COVERAGE_FILE = x\n"
    "commands = coverage run --source app -m pytest {posargs:tests}\n",
}


def test_uv():
    project = one(UV)
    options = project.needs.options
    assert (project.needs.manager, project.needs.toolchains) == ("uv", ["python=3.12"])
    assert options["required"] == ["lib>=1", "pytest", "pytest>=8", "speed"]
    assert options["optional"] == ["ruff"]
    assert options["pins"] == [["ruff", "0.9", "", ["ab"]]]
    assert options["local"][0]["build"] == ["editables", "hatchling"]
    assert commands(project) == {
        "test": "pytest -m unit",
        "lint": "ruff check --no-fix .",
    }
    assert "other.invalid" not in repr(project.needs)


def test_poetry():
    project = one(POETRY)
    options = project.needs.options
    assert project.needs.toolchains == ["python=3.10"]
    assert options["required"] == ["either>=1.0", "lib<2,>=1.2", "pytest"]
    assert options["optional"] == ["mypy==1.8.0"]
    assert options["pins"] == [["lib", "1.3", "", ["cd"]]]
    assert commands(project) == {"test": "TZ=UTC pytest", "types": "mypy app"}
    assert "a fetch may not follow: far." in project.notes[-1]


def test_pip_and_tox():
    project = one(PIP)
    options = project.needs.options
    assert project.needs.toolchains == ["python=3.10"]
    assert options["required"] == [
        "django<5",
        "freezegun",
        "one==1.0",
        "pytest",
        "three",
        "two",
    ]
    assert (options["constraints"], options["pins"]) == (
        ["two<2"],
        [["one", "1.0", "", ["ef"]]],
    )
    assert [each["folder"] for each in options["local"]] == ["lib"]
    assert commands(project) == {"test": "SETTINGS=app.test python -m pytest tests"}


@pytest.mark.parametrize("files", [UV, POETRY, PIP], ids=["uv", "poetry", "pip"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them_give_the_same_project(files, encoding):
    saved = {k: v.replace("\n", "\r\n").encode(encoding) for k, v in files.items()}
    assert one(saved) == one(files)


def test_an_edit_that_installs_nothing_else_keeps_the_recipe():
    text = UV["pyproject.toml"].replace('version = "1"', 'version = "2"')
    edited = UV | {"pyproject.toml": text + "[tool.ruff]\nfix = true\n", "app.py": ""}
    assert one(edited).needs == one(UV).needs


def test_setup_py_is_read_and_not_run():
    script = (
        "raise SystemExit\nBASE = ['one']\nBASE += ['two>1']\nEXTRAS = {'test': ['three']}\n"
        "setup(name='app', python_requires='>=3.14', install_requires=BASE + ['four'],\n"
        "      extras_require=EXTRAS, setup_requires=['cython'])\n"
    )
    project = one({"setup.py": script, "fast.cpp": ""})
    assert project.needs.options["required"] == [
        "four",
        "one",
        "pytest",
        "three",
        "two>1",
    ]
    assert project.needs.options["local"][0]["build"] == [
        "cython",
        "setuptools",
        "wheel",
    ]
    assert project.needs.toolchains == ["python=3.14", "gxx=14"]
    assert one({"setup.py": "", "data.cpp": ""}).needs.toolchains == ["python=3.12"]


def test_dependencies_that_setup_py_computes_come_from_a_file_or_get_a_note():
    files = {"setup.py": "setup(name='app', install_requires=read())"}
    assert "Only running setup.py could list" in one(files).notes[0]
    project = one(files | {"requirements.txt": "one\n"})
    assert (project.needs.options["required"], project.notes) == (["one", "pytest"], [])


def test_a_workspace_is_one_project():
    root = pyproject(
        '[tool.uv.workspace]\nmembers = ["libs/*"]\nexclude = ["libs/old"]\n'
        "[tool.uv.sources]\ncore = { workspace = true }",
        needs='["core"]',
    )
    project = one(
        {
            "pyproject.toml": root,
            "uv.lock": "version = 1",
            "libs/core/pyproject.toml": pyproject(BUILD, "core", '["one"]'),
            "libs/core/tests/test_b.py": "",
            "libs/old/pyproject.toml": pyproject(BUILD, "old", '["two"]'),
        }
    )
    assert project.needs.options["required"] == ["one", "pytest"]
    assert [each["name"] for each in project.needs.options["local"]] == ["core"]
    assert "libs/old has no tests" in project.notes[0]


def test_projects_agree_on_a_python_where_they_can():
    files = {"pyproject.toml": "[tool.ruff]", "a/test_a.py": "", "b/test_b.py": ""}
    files |= {
        "a/pyproject.toml": pyproject(),
        "b/pyproject.toml": pyproject(python="<3.11"),
    }
    found = [(each.needs.folder, each.needs.toolchains) for each in find(files)]
    assert found == [("a", ["python=3.10"]), ("b", ["python=3.10"])]


@pytest.mark.parametrize(
    ("files", "version"),
    [
        ({}, "3.12"),
        ({"tox.ini": "[tox]\nenv_list =\n  lint\n  py{309-311}"}, "3.11"),
        ({"pyproject.toml": pyproject(python=">=3.15")}, "3.15"),
        ({"pyproject.toml": pyproject(python="==3.11.4")}, "3.11.4"),
        ({".python-version": "# ours\ncpython@3.14\n"}, "3.14"),
        ({".python-version": "3.8", "pyproject.toml": pyproject()}, "3.12"),
        ({"setup.py": "'Programming Language :: Python :: 3.9'"}, "3.9"),
        ({"setup.py": "'Programming Language :: Python :: 3.6'"}, "3.8"),
        (workflow("tox", python="[3.9, '3.10', pypy3.12]"), "3.10"),
        (workflow("tox", python="['3.13', '3.14', '3.15']"), "3.13"),
        (
            {
                "pyproject.toml": pyproject(),
                "poetry.lock": '[[package]]\nname = "n"\nversion = "1"\n'
                'files = [{file = "n-1-cp310-cp310-manylinux1_x86_64.whl"}]',
            },
            "3.10",
        ),
    ],
)
def test_the_version_of_python(files, version):
    assert one(files).needs.toolchains == [f"python={version}"]


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"test_a.py": ""}, "python -m pytest"),
        ({"setup.py": "", "tox.ini": TOX_ELSEWHERE}, "pytest ./unit"),
        (
            {"setup.py": "", "tox.ini": TOX_ELSEWHERE, "run/x": ""},
            "cd run && pytest ../unit",
        ),
        ({"tests.py": ""}, "python -m pytest tests.py"),
        ({"site/manage.py": "", "site/app/tests.py": ""}, "python manage.py test"),
        (
            {
                "setup.py": "",
                "tox.ini": "[testenv]\ncommands = {envpython} -Wd -m unittest []",
            },
            "python -m unittest",
        ),
        (
            {
                "pyproject.toml": pyproject(
                    '[tool.tox.env_run_base]\ncommands = [["pytest", "--basetemp={env_tmp_dir}",'
                    ' {replace = "posargs", default = ["unit"]}]]'
                )
            },
            "pytest unit",
        ),
        (
            {
                "setup.py": "",
                "noxfile.py": "@nox.session\ndef tests(s):\n"
                "    s.run('pytest', '-n', 'auto', 'unit', *s.posargs)",
            },
            "pytest unit",
        ),
        (
            {
                "setup.py": "",
                **workflow(
                    "pytest tests/slow -m slow",
                    "coverage run ./runtests.py --testrunner xmlrunner.Runner",
                ),
            },
            "python ./runtests.py",
        ),
        (
            {"setup.py": "", "test_a.py": "", **workflow("pytest $ARGS")},
            "python -m pytest",
        ),
        (
            {
                "setup.py": "",
                "scripts/test": '#!/bin/sh\nexport WIDE=1\n${BIN}pytest unit "$@"\nscripts/test',
                **workflow("scripts/test"),
            },
            "WIDE=1 pytest unit",
        ),
    ],
)
def test_the_command_of_the_tests(files, command):
    (project,) = find(files)
    assert commands(project) == {"test": command}


@pytest.mark.parametrize(
    ("tools", "command"),
    [
        ('["ruff"]', "ruff check ."),
        ("[]", "mypy ."),
        ('["black==24.1"]', "black ."),
        ('["flake8==7.0"]', "flake8 --exit-zero"),
        ('["mypy==1.8"]', "mypy . || true"),
    ],
    ids=["not pinned", "not installed", "it writes", "it cannot fail", "may fail"],
)
def test_a_doubtful_linter_is_no_check(tools, command):
    text = pyproject(f"[dependency-groups]\ndev = {tools}")
    assert list(commands(one({"pyproject.toml": text, **workflow(command)}))) == [
        "test"
    ]


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"pyproject.toml": "[project"}, "pyproject.toml will not parse"),
        (
            {"pyproject.toml": "project = 1"},
            "pyproject.toml has a value of the wrong form",
        ),
        ({"pyproject.toml": pyproject(needs='"one"')}, "is not a list of requirements"),
        (
            {"pyproject.toml": pyproject(needs='["a b c"]')},
            "'a b c', which is no requirement",
        ),
        ({"pyproject.toml": pyproject(python="<3")}, "asks for Python <3"),
        ({"setup.cfg": "name = x"}, "setup.cfg will not parse"),
        ({"setup.py": "", "uv.lock": "<<<<<<< ours"}, "uv.lock will not parse"),
    ],
)
def test_a_broken_manifest_is_named(files, complaint):
    with pytest.raises(SetupError, match=complaint):
        one(files)


def test_no_line_can_send_the_resolver_elsewhere():
    lines = "x @ https://h.invalid/x.whl\n../../out\n-f /etc\n-r /etc/passwd\n-r requirements.txt\ny.tar.gz"
    project = one({"requirements.txt": lines})
    assert project.needs.options["required"] == ["pytest"]
    assert "../../out, /etc/passwd, x @ h.invalid/x.whl, y.tar.gz" in project.notes[0]


def test_the_settings_of_a_linter_are_no_project():
    assert find({"pyproject.toml": "[tool.ruff]", "Cargo.toml": "", "x.py": ""}) == []


@pytest.mark.parametrize(
    ("more", "may_fail"),
    [("", True), ('[tool.hatch.build]\npackages = ["api"]\n', False)],
)
def test_an_application_that_only_names_hatchling_need_not_build(more, may_fail):
    (local,) = one({"pyproject.toml": pyproject(BUILD + more)}).needs.options["local"]
    assert local["may_fail"] == may_fail
