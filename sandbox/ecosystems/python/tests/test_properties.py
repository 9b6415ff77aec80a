"""Properties of the parsers, on generated files. The seed is in each test's id."""

import random

import pytest
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from sandbox.ecosystems.python import lock_file, ranges, requirements
from sandbox.ecosystems.python.pyproject import Pyproject
from sandbox.ecosystems.python.requirements_editor import RequirementsFile
from sandbox.ecosystems.updates import Move

NAMES = [f"p{number}" for number in range(20)]
NOISE = ["", "  ", "# p1==1.0 \\", "--pre", "-e .", "-r other.txt", "./p2", "p3 @ https://a.invalid/p3.zip"]  # fmt: skip


@pytest.fixture(params=range(20), ids="seed{}".format)
def rng(request):
    return random.Random(request.param)


def requirement(rng, name, breaks=()):
    """With its version as "<NAME>"."""
    parts = [name, rng.choice(["", "[x]", "[x, y]"]), "==", f"<{name}>"]
    parts += rng.choice([[], ["; os_name != 'x'"]])
    return "".join(part + rng.choice(["", "", " ", *breaks]) for part in parts)


def requirements_file(rng):
    """Also returns the line on which each package starts."""
    text, lines = "", {}
    for name in NAMES:
        text += rng.choice(NOISE) + "\n"
        lines[name] = text.count("\n") + 1
        text += rng.choice(["", "\t"]) + requirement(rng, name, [" \\\n  "])
        text += rng.choice(["", f"  # {name}==1.0"]) + "\n"
    return text.replace("\n", rng.choice(["\n", "\r\n", "\r"])), lines


def fill(template, moved=()):
    for name in NAMES:
        template = template.replace(f"<{name}>", "2.10" if name in moved else "1.0")
    return template


def moves(names):
    return frozenset(Move(name, Version("1.0"), Version("2.10")) for name in names)


def test_every_requirement_is_found_on_its_line(rng):
    template, lines = requirements_file(rng)
    found = requirements.parse(fill(template))
    assert [
        (x.requirement.name, str(x.requirement.specifier), x.line)
        for x in found
        if x.kind is requirements.Kind.PACKAGE
    ] == [(name, "==1.0", lines[name]) for name in NAMES]


def test_an_edit_of_a_requirements_file_changes_only_the_versions(rng):
    template, moved = requirements_file(rng)[0], rng.sample(NAMES, 8)
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16"])
    file = RequirementsFile("r.txt", fill(template).encode(encoding))
    edited = file.text.edited(file.edits(moves(moved), moves(moved), None))
    assert edited == fill(template, moved).encode(encoding)


def test_an_edit_of_a_pyproject_changes_only_the_versions(rng):
    def array(names):
        gaps = [" ", "\n  ", '  # "p1==1.0"\n']
        rows = (f'"{requirement(rng, x)}",{rng.choice(gaps)}' for x in names)
        return f"[{''.join(rows)}]"

    forms = ['{0} = "<{0}>"', "'{0}'.version='^<{0}>'", '{0} = {{ python = "1.0" ,version="<{0}>"}}']  # fmt: skip
    tables = [
        f"[project]\nversion = '1.0'\ndependencies = {array(NAMES[:8])}",
        f"[dependency-groups]\ndev = {array(NAMES[5:12])}",
        "[tool.poetry.dependencies]\n"
        + "\n".join(rng.choice(forms).format(x) for x in NAMES[12:]),
        *['[[tool.other]]\nrequires = ["p1==1.0"]'] * 2,
    ]
    template, moved = "\n".join(rng.sample(tables, 5)), rng.sample(NAMES, 8)
    edited = Pyproject("p", fill(template).encode()).edited(moves(moved))
    assert edited.content == fill(template, moved).encode()


def version(rng):
    return ".".join(str(rng.randrange(4)) for _ in range(rng.randint(2, 3)))


def test_a_range_agrees_with_packaging_and_moves_only_to_admit_a_version(rng):
    for _ in range(50):
        operators = rng.choices(["==", "!=", "<", "<=", ">", ">=", "~="], k=2)
        text = ", ".join(each + version(rng) for each in operators[: rng.randint(1, 2)])
        new = Version(version(rng))
        is_admitted = SpecifierSet(text).contains(new)
        assert ranges.admits(text, new) == is_admitted
        moved = ranges.moved(text, new)
        assert (moved == text) == is_admitted
        assert moved is None or SpecifierSet(moved).contains(new)


def test_a_lock_file_is_the_same_once_split_and_joined(rng):
    fields = ["optional = false\n", 'files = [\n    {file = "a"},\n]\n']
    tables = [
        "",
        '\n[package.extras]\nname = ["a"]\n',
        '\n[package.source]\nurl = "a"\n',
    ]
    text = "# Generated.\nversion = 1\n" + "".join(
        f'\n[[package]]\nname = "{name}"\nversion = "{version(rng)}"\n'
        + "".join(rng.sample(fields, rng.randint(0, 2)))
        + rng.choice(tables)
        for name in rng.choices(NAMES[:4], k=20)
    )
    assert lock_file.join(lock_file.split(text)) == text
