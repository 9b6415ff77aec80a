"""The `bump` chore on Python projects, with the real uv and Poetry."""

import re
import tomllib

import pytest
from bumping import Bumper, results
from harness import ROOT, classes
from registries import PUBLIC, Registries

from sandbox.ecosystems.python.poetry_lock import content_hash


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    with Registries(tmp_path_factory.mktemp("index")) as index:
        add = index.add_python
        for name in ("a", "bad", "core", "extra", "hog", "sly", "zoo"):
            add(name, "1.0")
        add("a", "1.1")
        add("a", "2.0")
        add("b", "2.0")
        add("bad", "1.1", code="raise ImportError('no such luck')")
        add("core", "1.1")
        add("core", "1.2")
        add("app", "1.0", ["core==1.0"])
        add("app", "1.1", ["core==1.1", "extra"])
        add("hog", "1.1", code="DATA = b'x' * (1 << 30)")
        add("sly", "1.1", [f"built @ {index.url()}/private/files/built-1.0.tar.gz"])
        add("built", "1.0", source=True)
        add("built", "1.1", ["extra"], source=True)
        add("leaf", "1.0", source=True)
        add("leaf", "1.1", ["extra"], source=True)
        add("zoo", "2.0")
        yield index


@pytest.fixture(scope="module")
def bumper(tmp_path_factory, index):
    with Bumper(tmp_path_factory.mktemp("vault"), index) as bumper:
        yield bumper


def imports(names):
    return f"python -c 'import {names}'"


def test_one_line_changes_and_the_tests_leave_nothing(bumper):
    task = bumper.run(
        {"requirements.txt": "a==1.0\r\nb==2.0", "setup.cfg": "# as it was\n"},
        setup="touch made-by-setup",
        test="test -f made-by-setup; touch litter; echo >> setup.cfg; chmod +x /repo/setup.cfg; "
        + imports("a, b"),
    )
    assert task["after"] == {"requirements.txt": b"a==1.1\r\nb==2.0"}
    assert results(task) == {"a 1.1": "passed"}
    assert "Majors that wait to go alone: `a` 1.0 → 2.0" in task["proposal"]["summary"]
    assert task["proposal"]["title"] == "Bump a from 1.0 to 1.1"
    assert task["proposal"]["keys"] == ["a@1.1"]
    starts = [step["start"] for step in task["steps"]]
    assert [(each["manifests_only"], each["egress"]) for each in starts[:2]] == [
        (True, ["work"]),
        (False, []),
    ]
    assert not any(each["trifecta_waiver"] for each in starts) and task["blocks"] == []


def test_a_source_archive_is_built_offline_and_no_url_is_followed(bumper):
    def pins(built):
        return f"a==1.0\nbuilt=={built}\nsly==1.0\nprivate==1\n".encode()

    task = bumper.run(
        {"requirements.txt": pins("1.0")},
        test=imports("built"),
        bump={"ignore": ["A"], "majors": "never"},
    )
    assert results(task) == {
        "built 1.1": "passed",
        "sly 1.1": "not tested: sly 1.1 depends on a URL, which a fetch step may not follow",
    }
    assert task["after"] == {"requirements.txt": pins("1.1")} and task["blocks"] == []
    assert "ignored by rule: a." in task["proposal"]["summary"]
    (skipped,) = task["proposal"]["skipped"]
    assert "does not have the version in use of private" in skipped


def test_a_compiled_file_keeps_its_hashes_and_its_source_in_step(bumper, index):
    def compiled(*pins):
        return "".join(
            f"{name}=={version} \\\n"
            f"    --hash=sha256:{index.sha256(f'{name}-{version}-py3-none-any.whl')}\n"
            f"    # via {via}\n"
            for name, version, via in pins
        )

    task = bumper.run(
        {
            "requirements.in": "app==1.0  # app==1.0 was tested\n",
            "requirements.txt": compiled(
                ("app", "1.0", "-r requirements.in"), ("core", "1.0", "app")
            ),
        },
        setup="pip install --force-reinstall --require-hashes -r requirements.txt",
        test=imports("app"),
    )
    assert results(task) == {"app 1.1": "passed"}
    assert task["after"] == {
        "requirements.in": b"app==1.1  # app==1.0 was tested\n",
        "requirements.txt": compiled(
            ("app", "1.1", "-r requirements.in"),
            ("core", "1.1", "app"),
            ("extra", "1.0", "app"),
        ).encode(),
    }


def own_blocks(task):
    """Those of the chore's steps. With no `repo add`, its checks lack the packages."""
    own = {step["number"] for step in task["steps"] if not step["job"]}
    assert all(block["on_base"] for block in task["blocks"] if block["step"] not in own)
    return [block for block in task["blocks"] if block["step"] in own]


def test_running_out_of_memory_is_not_breaking(tmp_path, index):
    with Bumper(tmp_path, index, "memory_mib = 500") as bumper:
        bumper.vault.need_limit("memory_limit")
        task = bumper.run({"requirements.txt": "hog==1.0\n"}, test=imports("hog"))
    assert results(task) == {"hog 1.1": "not tested: the tests ran out of memory"}
    assert classes(task) == ["resource_exhaustion"]


def test_it_reports_before_the_step_is_killed(tmp_path, index):
    with Bumper(tmp_path, index, "timeout_seconds = 12") as bumper:
        task = bumper.run({"requirements.txt": "a==1.0\n"}, test="sleep 600")
    assert results(task) == {"a 1.1": "not tested: the step's 12 s were not enough"}
    assert {gap["reason"] for gap in task["proposal"]["incomplete"]} == {"limit"}
    assert own_blocks(task) == []


def uv_lock(index, versions, specifier):
    def package(name, needs=""):
        version = versions[name]
        file = f"{name}-{version}" + (
            ".tar.gz" if name == "leaf" else "-py3-none-any.whl"
        )
        row = f'{{ url = "{PUBLIC}/packages/{file}", hash = "sha256:{index.sha256(file)}" }}'
        return (
            f'\n[[package]]\nname = "{name}"\nversion = "{version}"\n'
            f'source = {{ registry = "{PUBLIC}/simple" }}\n{needs}'
            + (f"sdist = {row}\n" if name == "leaf" else f"wheels = [\n    {row},\n]\n")
        )

    def needs(*names):
        return (
            "dependencies = [\n"
            + "".join(f'    {{ name = "{n}" }},\n' for n in names)
            + "]\n"
        )

    return (
        'version = 1\nrequires-python = ">=3.11"\n\n[manifest]\nmembers = [\n    "lib",\n    "root",\n]\n'
        + package("a")
        + package("bad")
        + (package("extra") if "extra" in versions else "")
        + package("leaf", needs("extra") * ("extra" in versions))
        + '\n[[package]]\nname = "lib"\nversion = "1"\nsource = { virtual = "packages/lib" }\n'
        + needs("a")
        + f'\n[package.metadata]\nrequires-dist = [{{ name = "a", specifier = "{specifier}" }}]\n'
        + '\n[[package]]\nname = "root"\nversion = "1"\nsource = { virtual = "." }\n'
        + needs("bad", "leaf")
        + '\n[package.metadata]\nrequires-dist = [\n    { name = "bad" },\n'
        + '    { name = "leaf", specifier = ">=1" },\n]\n'
    )


def test_a_uv_workspace_keeps_its_own_index_in_the_lock_file(bumper, index):
    head = '[project]\nname = "{}"\nversion = "1"\nrequires-python = ">=3.11"\n'
    member = head.format("lib") + "dependencies = [\n  'a == 1.0',  # Why.\n]\n"
    task = bumper.run(
        {
            "pyproject.toml": head.format("root")
            + 'dependencies = ["bad", "leaf>=1"]\n[tool.uv.workspace]\nmembers = ["packages/*"]\n'
            + f'[[tool.uv.index]]\nurl = "{PUBLIC}/simple"\ndefault = true\n',
            "packages/lib/pyproject.toml": member,
            "uv.lock": uv_lock(
                index, dict.fromkeys(("a", "bad", "leaf"), "1.0"), "==1.0"
            ),
        },
        test="uv lock --check; uv run " + imports("a, bad, leaf"),
    )
    assert results(task) == {
        "a 1.1": "passed",
        "leaf 1.1": "passed",
        "bad 1.1": "breaks the tests",
    }
    versions = {"a": "1.1", "bad": "1.0", "leaf": "1.1", "extra": "1.0"}
    assert task["after"] == {
        "packages/lib/pyproject.toml": member.replace("1.0", "1.1").encode(),
        "uv.lock": uv_lock(index, versions, "==1.1").encode(),
    }
    assert "New packages: `extra` 1.0." in task["proposal"]["summary"]
    assert "| `a` | 1.0 | 1.1 | passed | 3 months |" in task["proposal"]["summary"]
    assert own_blocks(task) == []


def test_a_poetry_lock_stays_fresh(bumper, index):
    def files(version):
        manifest = (
            '[tool.poetry]\npackage-mode = false\n\n[tool.poetry.dependencies]\npython = "^3.11"\n'
            f'zoo = {{ version = "^{version}" }}\n'
        )
        file = f"zoo-{version}-py3-none-any.whl"
        return {
            "pyproject.toml": manifest.encode(),
            "poetry.lock": (
                "# This file is automatically @generated by Poetry 1.8.3.\n\n"
                f'[[package]]\nname = "zoo"\nversion = "{version}"\ndescription = ""\n'
                'optional = false\npython-versions = "*"\nfiles = [\n'
                f'    {{file = "{file}", hash = "sha256:{index.sha256(file)}"}},\n]\n\n'
                '[metadata]\nlock-version = "2.0"\npython-versions = "^3.11"\n'
                f'content-hash = "{content_hash(tomllib.loads(manifest))}"\n'
            ).encode(),
        }

    task = bumper.run(files("1.0"), test="poetry check --lock; " + imports("zoo"))
    assert results(task) == {"zoo 2.0": "passed"}
    assert task["after"] == files("2.0") and task["blocks"] == []


def test_the_documented_settings_are_accepted(new_vault):
    vault = new_vault(sandbox="bubblewrap")
    page = (ROOT / "docs/chores/bump.md").read_text()
    (digest,) = re.findall(r"sha256:\w+", vault.grant("bump", ""))
    blocks = dict(re.findall(r"```toml\n# (\S+)\n(.*?)```", page, re.S))
    assert set(blocks) == {"gateway.toml", "policy.toml"}
    for name, text in blocks.items():
        vault.write(name, text.replace("sha256:...", digest))
    assert vault.up().json("list")["tasks"] == []
