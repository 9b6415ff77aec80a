"""The docs chore's tool. It writes a reference from a spec, or runs a generator."""

import contextlib
import json
import os
import posixpath
import re
from pathlib import Path
from typing import Any

from chores.docs import files, generator, keywords, markdown
from chores.docs.reference import Reference
from chores.docs.spec import Spec
from sandbox import ToolError, plural, settings
from sandbox.incomplete import Gap, Reason, report_fields
from sandbox.text import decode

MAX_NAMES = 20
MAX_SKIPPED = 200


def _abbreviate(names: list[str]) -> str:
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
    groups = {
        "Added": [name for name in new if name not in old],
        "Changed": [name for name in new if old.get(name, new[name]) != new[name]],
        "Removed": [name for name in old if name not in new],
    }
    rows = [
        f"\n- {verb}: {_abbreviate(names)}" for verb, names in groups.items() if names
    ]
    return "\n" + "".join(rows) if old and rows else ""


def _render(spec: Spec) -> tuple[Reference, str]:
    """Leaves out longer examples until the page fits."""
    for max_example in (keywords.MAX_VALUE, 1500, keywords.MAX_INLINE):
        with contextlib.suppress(markdown.TooLarge):
            reference = Reference(spec, max_example)
            return reference, markdown.page(reference.blocks())
    raise markdown.TooLarge


def _write(spec: Spec, file: Path, output: str) -> tuple[bool, str]:
    """Writes the page. Returns whether it changed, and a summary."""
    reference, content = _render(spec)
    page = f"{files.banner(spec.path)}\n\n{content}"
    before = decode(file.read_bytes()).content if file.exists() else ""
    old_page = before.replace("\r\n", "\n")
    size = f"{plural(len(reference.operations), 'operation')}, {plural(len(reference.schemas.names.all), 'schema')}"
    if old_page == page:
        return False, f"`{output}` is current with `{spec.path}` ({size})."
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(
        page, encoding="utf-8", newline="\r\n" if "\r\n" in before else "\n"
    )
    verb = "Regenerates" if before else "Generates"
    differences = _differences(old_page, page)
    return True, f"{verb} `{output}` from `{spec.path}` ({size}).{differences}"


def _specs_by_page(
    repo: Path, options: dict[str, str], gaps: list[Gap], skipped: list[str]
) -> dict[str, Spec]:
    pages = files.generated_pages(repo)
    output = options.get("output", "")
    if path := options.get("spec"):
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
        f"{path}: this may be a spec too; choose one with the setting docs.spec"
        for path in others
    ]
    # If just one page has lost its spec, the spec was probably moved.
    return {output or (orphans[0] if len(orphans) == 1 else files.DEFAULT_OUTPUT): spec}


def _from_spec(repo: Path, options: dict[str, str]) -> dict[str, Any]:
    gaps: list[Gap] = []
    skipped: list[str] = []
    summaries, title = [], ""
    for output, spec in _specs_by_page(repo, options, gaps, skipped).items():
        file = files.output_file(repo, output, may_replace="output" in options)
        verb = "Update" if file.exists() else "Add"
        changed, summary = _write(spec, file, output)
        title = f"{verb} the API reference" if changed else title
        summaries.append(summary)
        gaps += spec.gaps
        if spec.ignored:
            skipped.append(
                f"{spec.path}: its version of OpenAPI ignores these where they stand "
                f"beside a $ref, and so does the page: {_abbreviate(sorted(spec.ignored))}"
            )
    if gaps:
        summaries.insert(0, "**The reference is incomplete**: see what was skipped.")
    fields = report_fields(gaps, skipped, MAX_SKIPPED)
    return fields | {"summary": "\n\n".join(summaries), "title": title}


def _from_generator(repo: Path, setup: str, command: str) -> dict[str, Any]:
    changed = generator.run(repo, setup, command, settings.step_seconds())
    start = "The repository's generator changed"
    if not changed:
        return {"summary": f"{start} no file that Git does not ignore."}
    names = _abbreviate([markdown.code(path) for path in changed])
    return {
        "summary": f"{start} {plural(len(changed), 'file')}: {names}.",
        "title": "Regenerate the documentation",
    }


def report(repo: Path, repo_settings: dict[str, Any]) -> dict[str, Any]:
    repo = repo.resolve()
    if not (repo / ".git").exists():
        raise ToolError("the docs chore needs a repository; give one with --repo")
    options = repo_settings.get("docs", {})
    if command := options.get("command"):
        return _from_generator(repo, repo_settings.get("setup", ""), command)
    return {key: value for key, value in _from_spec(repo, options).items() if value}


def update_docs() -> str:
    return json.dumps(report(Path.cwd(), settings.read()))
