"""How versions are ordered."""

import pickle
import random

import pytest

from sandbox.ecosystems import versions
from sandbox.ecosystems.versions import SemVer, parse_version


def test_semver_precedence():
    rising = [
        "0.0.0-0",
        "v0.0.0-20290101000000-abcdef123456",
        "0.9.0",
        "1.0.0-2",
        "1.0.0-10",
        "1.0.0-alpha",
        "1.0.0-alpha.1",
        "1.0.0-alpha.beta",
        "1.0.0-rc.1",
        "1.0.0",
        "1.10",
        "v2.0.0+incompatible",
    ]
    assert sorted(reversed(rising), key=versions.semver) == rising
    assert versions.semver("v2.0.0+incompatible") == versions.semver("2.0.0")


@pytest.mark.parametrize("seed", range(10))
def test_semver_orders_as_its_specification_says(seed):
    rng = random.Random(seed)
    # Each list is in rising order: numbers by value, then words, and no label last.
    numbers = [0, 1, 2, 9, 10, 11, 100]
    labels = ["-0", "-2", "-10", "-A", "-a", "-a.1", "-a.10", "-a.b", "-a10", "-a2", ""]
    ranks = {
        (*rng.choices(numbers, k=3), rng.randrange(len(labels))) for _ in range(300)
    }
    rising = [
        f"{rng.choice(['', 'v'])}{a}.{b}.{c}{labels[label]}{rng.choice(['', '+x.1'])}"
        for a, b, c, label in sorted(ranks)
    ]
    assert sorted(rng.sample(rising, len(rising)), key=versions.semver) == rising


def test_a_semantic_version_keeps_its_spelling_and_its_order():
    texts = (
        "v0.0.0-20200101000000-0123456789ab 1.0.0-1 1.0.0-a.2 1.0.0-rc.1 1.0.0+c.1-x"
    )
    made = list(map(SemVer, [*texts.split(), "v2.0.0+incompatible"]))
    again = sorted(pickle.loads(pickle.dumps(made[::-1])))
    assert again == made and " ".join(map(str, again[:-1])) == texts
    assert [each.is_prerelease for each in made] == [True] * 4 + [False] * 2
    # A decision about an update is stored as text.
    assert {parse_version(x) for x in made[3:]} == set(made[3:])
