"""For each semgrep rule: its language, code that it must match, and code that it must not."""

from chores.review.tests.rule_cases import c, go, javascript, python, shell

CASES = c.CASES | go.CASES | javascript.CASES | python.CASES | shell.CASES
