"""Semgrep's rules, on the cases in rule_cases/. One run scans them all."""

import time

import pytest

from chores.review import languages, semgrep, taint
from chores.review.tests.rule_cases import CASES

RULES = {rule["id"]: rule for file in semgrep.rule_files() for rule in file["rules"]}


@pytest.fixture(scope="module")
def scanned(real_semgrep):
    targets = {
        (language, code): semgrep.Target(language, code.split("\n"))
        for language, flawed, sound in CASES.values()
        for code in flawed + sound
    }
    semgrep.scan(list(targets.values()), time.monotonic() + 3600)
    return targets


def test_each_rule_has_flawed_and_sound_cases():
    assert sorted(CASES) == sorted(RULES)
    assert all(flawed and sound for _, flawed, sound in CASES.values())


@pytest.mark.parametrize("rule", CASES)
def test_a_rule_matches_its_flawed_cases_and_none_of_the_sound(scanned, rule):
    language, flawed, sound = CASES[rule]
    for code in flawed + sound:
        target = scanned[language, code]
        assert (target.failure, target.unparsed) == ("", []), code
        assert any(each.rule == rule for each in target.matches) == (code in flawed), (
            code
        )


def test_no_rule_matches_code_without_the_words_that_make_a_parse_error_count():
    for _, flawed, _ in CASES.values():
        for code in flawed:
            assert taint.SINK_WORDS.search(code) or taint.SOURCE_WORDS.search(code), (
                code
            )


def test_each_language_with_taint_rules_has_a_source_regex():
    assert set(taint.sources()) == {
        languages.family(language)
        for rule in RULES.values()
        if rule.get("mode") == "taint"
        for language in rule["languages"]
    }
