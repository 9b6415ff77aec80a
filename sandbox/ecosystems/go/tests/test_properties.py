"""Properties of the parser, on generated files. The seed is in each test's id."""

import random

import pytest

from sandbox.ecosystems.dependencies import Listing
from sandbox.ecosystems.go import ECOSYSTEM, go_mod


@pytest.mark.parametrize("seed", range(20))
def test_the_layout_and_the_order_of_directives_do_not_matter(seed):
    rng = random.Random(seed)
    directives, expected = [("go", "1.22"), ("retract", "[v1.0.0, v1.1.0]")], set()
    for number in range(20):
        name, version = f"example.org/m{number}", "v1.0.0"
        quote = rng.choice(["", '"', "`"])
        directives.append(("require", f"{quote}{name}{quote} {version}"))
        if (old := rng.choice([None, "", " v1.0.0", " v0.9.0"])) is not None:
            arrow = rng.choice(["=>", " => "])
            directives.append(("replace", f"{name}{old}{arrow}{name} v2.0.0"))
            version = version if old == " v0.9.0" else "v2.0.0"
        expected.add((name, version))
    forms = ["{} {}\n", "{}\t{} // ) require a v1\n", "{} (\n\t{}// indirect\n\n)\n", "{}(\n{}\n)\n"]  # fmt: skip
    rng.shuffle(directives)
    text = "".join(rng.choice(forms).format(*each) for each in directives)
    go_mod.read(text, listing := Listing("go.mod", ECOSYSTEM))
    assert (set(listing.pinned), listing.unchecked, listing.gaps) == (expected, {}, [])
    for pin in listing.pinned.values():
        line = text.split("\n")[pin.line - 1]
        assert pin.name in line and pin.version in line
