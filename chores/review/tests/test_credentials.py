"""The rules for credentials, on the samples that credentials_test.cc reads too."""

import json
import random
import re
import string
import tomllib

import pytest

from chores.review import credentials

SAMPLES_TEXT = (credentials.RULES.parent / "tests/credential_samples.toml").read_text()
SAMPLES = tomllib.loads(SAMPLES_TEXT)


def secrets(text):
    lines = [line for key in credentials.find_keys(text) for line in key.values()]
    return sorted(each.secret for each in (*lines, *credentials.find(text)))


def forms(sample):
    for prefix in SAMPLES["prefixes"]:
        text = prefix + sample.replace(" ¦ ", "").replace("\n", "\n" + prefix)
        yield text
        yield f"a\n{text}\n".replace("\n", "\r\n")
        text = f"a\n{text}\n"
        for _ in range(3):
            yield text
            text = json.dumps(text, ensure_ascii=False)


@pytest.mark.parametrize("sample", SAMPLES["found"] + SAMPLES["not_found"])
def test_a_sample_is_treated_the_same_in_every_form(sample):
    for marked in forms(sample):
        text = re.sub("[«»]", "", marked)
        assert secrets(text) == sorted(re.findall("«(.*?)»", marked)), text


def test_the_samples_are_not_taken_for_a_leak():
    assert secrets(SAMPLES_TEXT) == []


ALPHANUMERIC = string.ascii_letters + string.digits


@pytest.mark.parametrize("frame", ["SECRET_KEY={}", "db_password: '{}'"])
@pytest.mark.parametrize(
    ("alphabet", "length"),
    [
        (string.ascii_lowercase + string.digits + "!@#$%^&*(-_=+)", 50),
        (ALPHANUMERIC + "!@#$%^&*", 20),
        (ALPHANUMERIC + "+/", 40),
        (ALPHANUMERIC, 20),
        ("0123456789abcdef", 32),
    ],
)
def test_99_in_100_random_values_are_found_whole(frame, alphabet, length):
    choices = random.Random(1).choices
    values = ["".join(choices(alphabet, k=length)) for _ in range(2000)]
    assert sum(secrets(frame.format(value)) != [value] for value in values) <= 20
