"""Makes one list of checks out of the projects' and the settings'."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from sandbox.ecosystems.building import Check, SetupError
from sandbox.tools.setup.finding import Found
from sandbox.wording import first_few

MAX_CHECKS = 16
_SETTINGS = "settings"
_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,62}")


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9._]+", "-", text.lower()).strip("._-")[:28]


def name_checks(found: Sequence[Found]) -> list[list[Check]]:
    """Each project's checks. The first to ask for a name gets it."""
    taken: set[str] = set()
    named: list[list[Check]] = []
    for each in found:
        named.append([])
        folder = _slug(each.project.needs.folder.rpartition("/")[2])
        for check in each.project.checks:
            plain = _slug(check.name) or "check"
            longer = f"{plain}-{folder or each.ecosystem}"
            numbered = (f"{longer}-{number}" for number in count(2))
            name = next(
                x for xs in ([plain, longer], numbered) for x in xs if x not in taken
            )
            taken.add(name)
            named[-1].append(replace(check, name=name))
    return named


def from_root(check: Check, folder: str, variables: Mapping[str, str]) -> Check:
    """`variables` are those in which its project differs from the plan."""
    if folder.startswith("-"):
        folder = f"./{folder}"
    steps = [f"cd {shlex.quote(folder)}"] * (folder != ".")
    if variables:
        pairs = (f"{name}={shlex.quote(value)}" for name, value in variables.items())
        steps.append(f"export {' '.join(pairs)}")
    is_list = steps and re.search(r"[;\n]|\|\|", check.command)
    command = f"{{ {check.command}\n}}" if is_list else check.command
    return replace(check, command=" && ".join([*steps, command]))


def removed_names(settings: Mapping[str, Any]) -> set[str]:
    given = settings.get("checks", [])
    return {x.get("name", "") for x in given if not x.get("command", "").strip()}


def with_settings(
    found: Sequence[Check], settings: Mapping[str, Any], notes: list[str]
) -> list[Check]:
    checks = {check.name: check for check in found}
    for given in settings.get("checks", []):
        name, command = given.get("name", ""), given.get("command", "")
        if not _NAME.fullmatch(name):
            raise SetupError(
                f"The setting `checks` has the name {name[:80]!r}. A name has up to 63 "
                "lower-case letters, digits, '.', '_' and '-'."
            )
        old = checks.get(name)
        runs_tests = given.get("runs_tests") or (old.runs_tests if old else False)
        if command.strip():
            checks[name] = Check(name, command, _SETTINGS, runs_tests or name == "test")
        else:
            checks.pop(name, None)
    if settings.get("test", "").strip():
        checks["test"] = Check("test", settings["test"], _SETTINGS, runs_tests=True)

    ordered = sorted(
        checks.values(), key=lambda x: (x.name != "test", not x.runs_tests)
    )
    spare = [check for check in ordered if check.origin != _SETTINGS]
    if len(ordered) - len(spare) > MAX_CHECKS:
        raise SetupError(f"The settings name more than {MAX_CHECKS} checks.")
    dropped = spare[len(spare) - max(0, len(ordered) - MAX_CHECKS) :]
    if dropped:
        notes.append(
            f"Only {MAX_CHECKS} checks are run, so these are not: "
            f"{first_few(x.name for x in dropped)}. The setting `checks` can remove others."
        )
    return [check for check in ordered if check not in dropped]
