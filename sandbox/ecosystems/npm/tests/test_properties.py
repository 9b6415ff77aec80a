"""Properties of the parsers, on generated files. The seed is in each test's id."""

import json
import random

import pytest

from sandbox.ecosystems.dependencies import Listing
from sandbox.ecosystems.editable import EditableFile
from sandbox.ecosystems.npm import ECOSYSTEM, json_text, yarn_lock

AWKWARD = ['"', "\\", "{", "}", "[", ":", ",]", "//", "/*", "é", "a"]


@pytest.fixture(params=range(20), ids="seed{}".format)
def rng(request):
    return random.Random(request.param)


def string(rng):
    return "".join(rng.choices(AWKWARD, k=rng.randrange(4)))


def value(rng, depth=0):
    kind = rng.randrange(4 if depth < 3 else 2)
    if kind < 2:
        return [string(rng), rng.choice([1, None, True])][kind]
    items = {string(rng): value(rng, depth + 1) for _ in range(rng.randrange(4))}
    return items if kind == 2 else list(items.values())


def test_an_edit_of_json_changes_only_that_string(rng):
    section, key, new = string(rng) + "s", string(rng) + "k", string(rng)
    data = {"before": value(rng), section: {"x": value(rng), key: "old"}, key: "old"}
    data["after"] = [{section: {key: "old"}}, value(rng)]
    style = {"indent": rng.choice([None, 2, "\t"]), "separators": (" ,", " : ")}
    file = EditableFile("p", json.dumps(data, **style).encode())
    edited = file.edited(json_text.string_edits(file.content, {(section, key): new}))
    data[section][key] = new
    assert edited == json.dumps(data, **style).encode()


def test_comments_and_trailing_commas_change_neither_values_nor_lines(rng):
    data = {f"k{number}": {"v": value(rng)} for number in range(20)}
    comments = ["", f"// {string(rng)}", '/* " { */']
    rows = (
        f'"{k}": {json.dumps(v)}, {rng.choice(comments)}\n' for k, v in data.items()
    )
    parsed = json_text.parse_leniently("{\n" + "".join(rows) + "}")
    assert parsed == data
    assert [each.line for each in parsed.values()] == list(range(2, 22))


@pytest.mark.parametrize("is_classic", [True, False])
def test_every_entry_of_a_yarn_lock_is_found_on_its_line(rng, is_classic):
    text, expected = (
        "# A comment.\n" if is_classic else "__metadata:\n  version: 8\n",
        {},
    )
    for number in range(30):
        name = rng.choice(["", "@scope/"]) + f"p{number}"
        version = f"{rng.randrange(9)}.0.{number}" + rng.choice(["", "-rc.1"])
        key = rng.choice([f"{name}@^1", f"{name}@>= 1 < 9", f"as{number}@npm:{name}@*"])
        text += rng.choice(["", "\n", "# Another.\n"])
        expected[name, version] = text.count("\n") + 1
        if is_classic:
            fields = [f'version "{version}"', 'dependencies:\n    version "9.9.9"']
            text += f'"{key}"' + rng.choice(["", f', "{name}@*"']) + ":\n"
        else:
            fields = [f'resolution: "{name}@npm:{version}"', "bin:\n    resolution: x"]
            text += f'"{key}":\n'
        text += "".join(f"  {field}\n" for field in rng.sample(fields, 2))
    yarn_lock.read(text, listing := Listing("yarn.lock", ECOSYSTEM))
    assert {key: pin.line for key, pin in listing.pinned.items()} == expected
    assert listing.unchecked == {}
