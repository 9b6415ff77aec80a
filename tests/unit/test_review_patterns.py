"""The review's patterns, and what it says when semgrep cannot help."""

from pathlib import Path

import pytest
from agent_tools import review
from agent_tools.review import semgrep
from agent_tools.review.patterns import RULES

# Written in halves, so that no scanner takes this file for a leak.
KEY = "-----BEGIN RSA " + "PRIVATE KEY-----"
TOKEN = "ghp" + "_" + "a1" * 18

# The rule, the file, a line that it must match, and one that it must not.
CASES = [
    ("private-key", "a.pem", KEY, "-----BEGIN PUBLIC KEY-----"),
    ("access-token", "a.env", f"T={TOKEN}", "T=AKIA" + "IOSFODNN7EXAMPLE"),
    ("access-token", "a.go", "xoxb" + "-1234567890-abcdefghijkl", "xoxb-1234-abcdefgh"),
    ("hardcoded-secret", "a.py", 'password = "tr0ub4dor"', 'password = "changeme1"'),
    (
        "sql-injection",
        "a.java",
        'q = "SELECT a FROM t WHERE b = " + b;',
        'q = "SELECT a FROM " + table;',
    ),
    ("command-injection", "a.py", "os.system(line)", "os.system('ls')"),
    ("command-injection", "a.js", "exec(`ls ${d}`)", "pattern.exec(text)"),
    (
        "command-injection",
        "a.go",
        'exec.Command("sh", "-c", line)',
        'exec.Command("sh", "-c", "ls")',
    ),
    ("command-injection", "a.c", "system(line);", 'system("ls");'),
    ("code-injection", "a.py", "eval(text)", "model.eval(text)"),
    ("code-injection", "a.js", "eval(text)", "// eval(text)"),
    ("unsafe-deserialization", "a.py", "yaml.load(f)", "yaml.load(f, SafeLoader)"),
    ("buffer-overflow", "a.c", "gets(line);", "fgets(line, 9, stdin);"),
    ("buffer-overflow", "a.c", "strcpy(to, from);", 'strcpy(to, "a");'),
    ("buffer-overflow", "a.c", 'sprintf(to, "%s", from);', 'sprintf(to, "%02d", n);'),
    ("format-string", "a.c", "printf(text);", 'printf("%s", text);'),
    ("tls-verification-off", "a.py", "get(u, verify=False)", "get(u, verify=ca)"),
    ("cross-site-scripting", "a.vue", "p.innerHTML = text", "p.innerHTML = '';"),
    ("cross-site-scripting", "a.js", "p.innerHTML = f(a)", "p.innerHTML = sanitize(a)"),
    ("path-traversal", "a.py", "open(request.args['f'])", "open(name)"),
    ("weak-hash", "a.py", "hashlib.md5(b)", "hashlib.md5(b, usedforsecurity=False)"),
    ("weak-random", "a.js", "token = Math.random()", "delay = Math.random()"),
    ("debug-mode", "a.py", "app.run(debug=True)", "app.run(debug=debug)"),
    ("insecure-temporary-file", "a.c", "mktemp(name);", "mkstemp(name);"),
    (
        "download-piped-to-shell",
        "Dockerfile",
        "RUN curl $U | sh",
        "RUN curl $U | sha256sum",
    ),
    ("world-writable", "a.sh", "chmod 777 f", "chmod 755 f"),
]


@pytest.fixture(autouse=True)
def no_semgrep(monkeypatch, tmp_path):
    monkeypatch.setattr(semgrep, "ENGINE", tmp_path / "engine")


def report(path, added, removed=(), **options):
    head = f"--- a/{path}\n+++ b/{path}\n@@ -1,{len(removed)} +1,{len(added)} @@\n"
    lines = [f"-{line}\n" for line in removed] + [f"+{line}\n" for line in added]
    return review.report(
        (head + "".join(lines)).encode(), Path("/nonexistent"), **options
    )


@pytest.mark.parametrize(("rule", "path", "flawed", "sound"), CASES)
def test_a_pattern_tells_flawed_from_sound(rule, path, flawed, sound):
    findings = report(path, [sound, flawed])["findings"]
    assert [(each["rule"], each["line"]) for each in findings] == [(rule, 2)]


def test_each_pattern_has_a_case():
    for rule in RULES:
        assert any(
            name == rule.name and rule.pattern.search(flawed)
            for name, _, flawed, _ in CASES
        ), rule


def test_a_line_that_is_only_formatted_anew_is_not_new_but_a_copy_of_it_is():
    findings = report(
        "a.py", ["  eval(a['b'])  # noqa", "eval(a['b'])"], ['eval(a["b"])']
    )["findings"]
    assert [each["line"] for each in findings] == [2]


def test_a_tests_findings_are_one_note_unless_a_real_token_leaks():
    findings = report("tests/a.py", ["eval(a)", "eval(b)", TOKEN])["findings"]
    assert [(each["severity"], each["line"]) for each in findings] == [
        ("high", 3),
        ("info", 1),
    ]
    assert findings[1]["message"].endswith("Also on 1 other line: 2.")


def test_an_image_without_semgrep_is_named():
    result = report("a.py", ["pass"])
    assert "and 0 of them with semgrep" in result["summary"]
    assert (
        "a.py: semgrep cannot run in this image; checked only for patterns"
        in result["skipped"]
    )


def test_a_crash_is_named():
    semgrep.ENGINE.write_text("#!/bin/sh\nkill -9 $$\n")
    semgrep.ENGINE.chmod(0o755)
    assert (
        "a.py: semgrep crashed; checked only for patterns"
        in report("a.py", ["pass"])["skipped"]
    )


def test_what_there_was_no_time_for_is_named():
    skipped = report("a.py", ["eval(a)"], seconds=-1)["skipped"]
    assert "a.py: time ran out before every line was matched" in skipped
    assert "a.py: semgrep ran out of time; checked only for patterns" in skipped
