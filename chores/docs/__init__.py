"""The docs chore's standard step."""

import json
import os
import posixpath
import re
from pathlib import Path
from typing import Any

from chores.docs import files, generator, markdown
from chores.docs.reference import Reference
from chores.docs.spec import Spec
from sandbox import ToolError, plural, settings
from sandbox.incomplete import Gap, Reason, report_fields

MAX_NAMES = 20
MAX_SKIPPED = 200


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - MAX_NAMES} more" if len(names) > MAX_NAMES else ""
    return ", ".join(names[:MAX_NAMES]) + more


def _sections(page: str) -> dict[str, str]:
    """The text of each operation and schema, by its heading."""
    found = (
        re.match(r"(?s)### ([^\n]*)(.*)", part)
        for part in re.split(r'<a id=".*"></a>\n\n|\n## .*', page)
    )
    return {section[1]: section[2].strip() for section in found if section}


def _differences(old_page: str, new_page: str) -> str:
    old, new = _sections(old_page), _sections(new_page)
    kinds = {
        "Added": [name for name in new if name not in old],
        "Changed": [name for name in new if old.get(name, new[name]) != new[name]],
        "Removed": [name for name in old if name not in new],
    }
    rows = [f"\n- {kind}: {_listed(names)}" for kind, names in kinds.items() if names]
    return "\n" + "".join(rows) if old and rows else ""


def _write(spec: Spec, file: Path, output: str) -> tuple[bool, str]:
    """Whether the file changed, and a summary."""
    reference = Reference(spec)
    page = f"{files.mark(spec.path)}\n\n{markdown.page(reference.blocks())}"
    before = (
        file.read_bytes().decode("utf-8-sig", errors="replace") if file.exists() else ""
    )
    old_page = before.replace("\r\n", "\n")
    size = f"{plural(len(reference.operations), 'operation')}, {plural(len(reference.schemas.named), 'schema')}"
    if old_page == page:
        return False, f"`{output}` is current with `{spec.path}` ({size})."
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(
        page, encoding="utf-8", newline="\r\n" if "\r\n" in before else "\n"
    )
    verb = "Regenerates" if before else "Generates"
    return (
        True,
        f"{verb} `{output}` from `{spec.path}` ({size}).{_differences(old_page, page)}",
    )


def _jobs(
    repo: Path, wanted: dict[str, str], gaps: list[Gap], skipped: list[str]
) -> dict[str, Spec]:
    """The spec for each page to write."""
    pages = files.generated(repo)
    output = wanted.get("output", "")
    if path := wanted.get("spec"):
        spec = Spec(repo, posixpath.normpath(path))
        made = [page for page, source in pages.items() if source == spec.path]
        return dict.fromkeys(
            [output] if output else made or [files.DEFAULT_OUTPUT], spec
        )
    if output:
        pages = {page: source for page, source in pages.items() if page == output}
    orphans = [
        page for page, source in pages.items() if not os.path.isfile(repo / source)
    ]
    if len(orphans) < len(pages):
        gaps += [
            Gap(Reason.UNREADABLE, f"{page}: its spec {pages[page]} is gone")
            for page in orphans
        ]
        return {page: Spec(repo, pages[page]) for page in pages if page not in orphans}
    spec, others = files.find_spec(repo)
    skipped += [
        f"{path}: may be a spec too; the setting docs.spec chooses" for path in others
    ]
    # One page whose spec is gone has most likely seen it moved.
    return {output or (orphans[0] if len(orphans) == 1 else files.DEFAULT_OUTPUT): spec}


def _from_spec(repo: Path, wanted: dict[str, str]) -> dict[str, Any]:
    gaps: list[Gap] = []
    skipped: list[str] = []
    summaries, title = [], ""
    for output, spec in _jobs(repo, wanted, gaps, skipped).items():
        file = files.output_file(repo, output, named="output" in wanted)
        verb = "Update" if file.exists() else "Add"
        changed, summary = _write(spec, file, output)
        title = f"{verb} the API reference" if changed else title
        summaries.append(summary)
        gaps += spec.gaps
    if gaps:
        summaries.insert(0, "**The reference is incomplete**: see what was skipped.")
    fields = report_fields(gaps, skipped, MAX_SKIPPED)
    return fields | {"summary": "\n\n".join(summaries), "title": title}


def _from_generator(repo: Path, setup: str, command: str) -> dict[str, Any]:
    seconds = float(os.environ.get("AGENT_VAULT_STEP_SECONDS", 60))
    changed = generator.run(repo, setup, command, seconds)
    if not changed:
        return {
            "summary": "The repository's generator changed no file that Git does not ignore."
        }
    names = _listed([markdown.code(path) for path in changed])
    return {
        "summary": f"The repository's generator changed {plural(len(changed), 'file')}: {names}.",
        "title": "Regenerate the documentation",
    }


def report(repo: Path, configured: dict[str, Any]) -> dict[str, Any]:
    repo = repo.resolve()
    if not (repo / ".git").exists():
        raise ToolError("the docs chore needs a repository; give one with --repo")
    wanted = configured.get("docs", {})
    if command := wanted.get("command"):
        return _from_generator(repo, configured.get("setup", ""), command)
    return {key: value for key, value in _from_spec(repo, wanted).items() if value}


def update_docs() -> str:
    return json.dumps(report(Path.cwd(), settings.read()))
