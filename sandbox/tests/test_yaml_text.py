import json
import random

import pytest

from sandbox import yaml_text

WORDS = ["no", "on", "12:30", "010", "1.10", "2024-01-01", "1e3", "0x1F"]


@pytest.mark.parametrize("word", WORDS)
def test_a_word_that_yaml_1_1_would_convert_stays_as_written(word):
    assert yaml_text.load(f"a: {word}") == {"a": word}


def random_value(rng, depth=0):
    choices = [None, True, False, rng.randint(-999, 999), rng.randint(-99, 99) / 4]
    if depth < 3 and rng.random() < 0.6:
        items = [random_value(rng, depth + 1) for _ in range(rng.randrange(4))]
        return rng.choice([items, dict(zip(WORDS, items, strict=False))])
    return rng.choice([*choices, *WORDS, "null", "a: b", "é\n"])


@pytest.mark.parametrize("seed", range(3))
def test_json_is_read_as_json_reads_it(seed):
    rng = random.Random(seed)
    for _ in range(200):
        text = json.dumps(random_value(rng), indent=rng.choice([None, 2]))
        assert repr(yaml_text.load(text)) == repr(json.loads(text)), text
