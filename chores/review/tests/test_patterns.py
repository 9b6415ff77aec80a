"""The review's patterns, and what it says when semgrep cannot help."""

import json
from pathlib import Path

import pytest

from chores import review
from chores.review import pattern_scan, semgrep
from sandbox.tests.git_helpers import new_file_diff

pytestmark = pytest.mark.usefixtures("no_semgrep")

# Written in halves, so that no scanner takes this file for a leak.
HEADER, FOOTER = (f"-----{end} RSA " + "PRIVATE KEY-----" for end in ("BEGIN", "END"))
KEY = rf"{HEADER}\n{'Zm9v' * 16}\n{FOOTER}"
TOKEN = "ghp" + "_" + "a1" * 18

# The rule, the file, a line that it must match, and one that it must not.
CASES = [
    ("private-key", "a.pem", KEY, KEY.replace("PRIVATE", "PUBLIC")),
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
    ("command-injection", "a.c", "system(argv[1]);", "run(argv[1]);"),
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
    ("weak-hash", "a.py", "hashlib.md5(password)", "checksum = hashlib.md5(data)"),
    (
        "weak-hash",
        "a.py",
        "signature = hashlib.sha1(key + body)",
        "id = hashlib.sha1(url)",
    ),
    (
        "weak-hash",
        "a.py",
        "hashlib.new('md5', pwd)",
        "hashlib.md5(secret, usedforsecurity=False)",
    ),
    (
        "weak-hash",
        "a.js",
        "createHash('md5').update(password)",
        "etag = createHash('md5').update(body)",
    ),
    ("weak-hash", "a.go", "md5.Sum([]byte(passwd))", "sum := md5.New()"),
    ("weak-cipher", "a.py", "AES.new(key, AES.MODE_ECB)", "AES.new(key, AES.MODE_GCM)"),
    (
        "weak-cipher",
        "a.js",
        "crypto.createCipher(name, key)",
        "crypto.createCipheriv(name, key, iv)",
    ),
    (
        "timing-attack",
        "a.py",
        "given != expected_signature",
        "expected_signature == None",
    ),
    (
        "insecure-download",
        "a.sh",
        "wget http://tool.invalid/a.sh",
        "wget https://tool.invalid/a.sh",
    ),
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
    for rule in pattern_scan.patterns():
        assert any(
            name == rule["flaw"] and rule["regex"].search(flawed)
            for name, _, flawed, _ in CASES
        ), rule


def test_a_line_that_is_only_formatted_anew_is_not_new_but_a_copy_of_it_is():
    findings = report(
        "a.py", ["eval( a['b'] )  # noqa", "eval(a['b'])"], ['eval(a["b"])']
    )["findings"]
    assert [each["line"] for each in findings] == [2]


@pytest.mark.parametrize(
    "path", ["tests/a.py", "a_spec.py", "vendor/a.py", "docs/a.py", "a.min.js"]
)
def test_no_name_lowers_a_severity(path):
    findings = report(path, ["eval(a)", KEY, 'password = "tr0ub' + '4dor"'])["findings"]
    assert [each["severity"] for each in findings] == ["critical", "high", "medium"]


@pytest.mark.parametrize(
    "line", ["/**/ gets(a);", "# define A gets(a)", "a = 1'0; gets(a); // '"]
)
def test_code_that_begins_like_a_comment_is_matched(line):
    assert [each["rule"] for each in report("a.c", [line])["findings"]] == [
        "buffer-overflow"
    ]


def test_an_edit_beside_the_flawed_argument_is_not_new():
    old = "exec('ls ' + o, (e) => {})"
    assert report("a.js", ["exec('ls ' + o, function (e) {})"], [old])["findings"] == []
    assert (
        len(report("a.js", ["exec('ls ' + o + p, (e) => {})"], [old])["findings"]) == 1
    )


@pytest.mark.parametrize("path", ["a.py", "a.md", "package-lock.json", "a.rb", "a.png"])
@pytest.mark.parametrize("padding", [0, 3990, 7990, 100_000])
def test_a_token_is_found_in_any_file_and_is_not_quoted(path, padding):
    result = report(path, [f"# {'.' * padding} {TOKEN} {'.' * padding}"])
    assert [(f["rule"], f["severity"]) for f in result["findings"]] == [
        ("access-token", "high")
    ]
    assert TOKEN[4:12] not in str(result)


def test_a_token_is_old_only_if_it_is_the_same_one():
    assert report("a.md", [f"b {TOKEN}"], [f"a {TOKEN}"])["findings"] == []
    assert len(report("a.md", [TOKEN.replace("a", "b")], [TOKEN])["findings"]) == 1


OLD_BODY, NEW_BODY = ([part * 16, part * 15 + "9w=="] for part in ("b2xk", "bmV3"))
# A name, the hunk's lines, and the lines that get a finding.
KEY_HUNKS = [
    ("added", ["+" + line for line in (HEADER, *NEW_BODY, FOOTER)], [2]),
    ("two added", ["+" + line for line in (HEADER, *NEW_BODY, FOOTER) * 2], [2, 6]),
    ("replaced", [" " + HEADER, "-" + OLD_BODY[0], "+" + NEW_BODY[0], " " + FOOTER], [2]),
    ("only its end in sight", ["-" + OLD_BODY[1], "+" + NEW_BODY[1], " " + FOOTER], [1]),
    ("indented", [" " + HEADER, "-" + OLD_BODY[0], "+  " + OLD_BODY[0], " " + FOOTER], []),
    ("beside an edit", [" " + HEADER, " " + OLD_BODY[0], " " + FOOTER, "+Words."], []),
    ("only named", [f"+if line == '{HEADER}':", "+    return True"], []),
]  # fmt: skip


@pytest.mark.parametrize(
    ("hunk", "lines"), [row[1:] for row in KEY_HUNKS], ids=[row[0] for row in KEY_HUNKS]
)
def test_a_private_key_is_found_by_its_body(hunk, lines):
    old, new = (sum(line[0] != sign for line in hunk) for sign in "+-")
    diff = f"--- a/a.pem\n+++ b/a.pem\n@@ -1,{old} +1,{new} @@\n" + "\n".join(hunk)
    findings = review.report(diff.encode() + b"\n", Path("/nonexistent"))["findings"]
    assert [(f["rule"], f["line"]) for f in findings] == [
        ("private-key", line) for line in lines
    ]


def test_a_credential_that_was_masked_on_its_way_here_is_still_found():
    line = "KEY = '[masked credential]'"
    (finding,) = report("a.md", [line + " # new"], [line])["findings"]
    assert (finding["rule"], finding["severity"]) == ("hardcoded-secret", "high")


def test_prose_is_complete_and_says_what_was_examined():
    result = report("a.md", ["Words."])
    assert (result["summary"], result["incomplete"]) == (
        "Checked 1 file (+1 -0): 0 findings.",
        [],
    )
    assert "Searched the added lines of 1 file for credentials." in result["examined"]


def gaps(result):
    return [(gap["reason"], gap["detail"]) for gap in result["incomplete"]]


def test_a_language_with_no_rules_is_never_worded_as_clean():
    result = report("a.rb", ["system(a)"])
    assert gaps(result) == [
        ("unsupported", "a.rb: there are no rules for its language")
    ]
    assert result["summary"] == (
        "The review is incomplete: 1 of 1 file (+1 -0) could not be examined in full."
    )


def test_a_submodule_is_incomplete():
    data = b"""diff --git a/lib b/lib
index 1111111..2222222 160000
--- a/lib
+++ b/lib
@@ -1 +1 @@
-Subproject commit 1111111
+Subproject commit 2222222
"""
    assert gaps(review.report(data, Path("/nonexistent"))) == [
        ("unreadable", "lib: it is a submodule, whose code is not in the diff")
    ]


def test_an_image_without_semgrep_is_named():
    result = report("a.py", ["pass"])
    assert not any("semgrep" in sentence for sentence in result["examined"])
    assert gaps(result) == [
        (
            "step_failed",
            "a.py: semgrep cannot run in this image; checked only for patterns",
        )
    ]


def test_a_crash_is_named():
    semgrep.ENGINE.write_text("#!/bin/sh\nkill -9 $$\n")
    semgrep.ENGINE.chmod(0o755)
    assert gaps(report("a.py", ["pass"])) == [
        ("step_failed", "a.py: semgrep crashed; checked only for patterns")
    ]


def test_a_file_that_crashes_semgrep_costs_no_other_file_its_scan():
    output = {"results": [], "errors": [], "paths": {"scanned": ["0.python"]}}
    semgrep.ENGINE.write_text(
        f"#!/bin/sh\n! /bin/grep -q crash *.python && echo '{json.dumps(output)}'\n"
    )
    semgrep.ENGINE.chmod(0o755)
    data = new_file_diff("a.py", ["crash()"]) + new_file_diff("b.py", ["pass"])
    assert gaps(review.report(data.encode(), Path("/nonexistent"))) == [
        ("step_failed", "a.py: semgrep crashed; checked only for patterns")
    ]


def test_a_function_that_semgrep_gave_up_on_is_named():
    warning = {
        "message": "Fixpoint timeout in taint analysis",
        "location": {"path": "0.python"},
    }
    output = {"results": [], "errors": [], "paths": {"scanned": ["0.python"]}}
    output["time"] = {"fixpoint_timeouts": [warning]}
    semgrep.ENGINE.write_text(f"#!/bin/sh\necho '{json.dumps(output)}'\n")
    semgrep.ENGINE.chmod(0o755)
    assert gaps(report("a.py", ["a = request.args"])) == [
        ("limit", "a.py: a function is too long for semgrep to follow data through")
    ]


def test_what_there_was_no_time_for_is_named():
    assert gaps(report("a.py", ["eval(a)"], seconds=-1)) == [
        ("limit", "a.py: time ran out before the file was read")
    ]
