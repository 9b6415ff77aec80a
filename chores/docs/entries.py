"""What the page says of one schema, and the table that its parts make."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from chores.docs import markdown as md

# An example with more lines than this is folded away.
MAX_OPEN_LINES = 15


@dataclass
class Example:
    """One that is too long for a table."""

    caption: str
    block: str

    def shown(self, subject: str = "") -> str:
        is_long = self.block.count("\n") > MAX_OPEN_LINES
        if is_long and not subject and not self.caption:
            return md.folded("Example", self.block)
        lead = "Example" + (subject and f" of {subject}") + ":"
        block = md.folded("Show", self.block) if is_long else self.block
        return md.paragraphs(md.sentences(lead, self.caption), block)


@dataclass
class Entry:
    """All of its text is Markdown."""

    type: str = "any"
    title: str = ""
    # The spec's own descriptions.
    words: list[str] = field(default_factory=list)
    # The only values that it allows, if it lists them.
    values: list[str] = field(default_factory=list)
    # One sentence for each keyword.
    facts: list[str] = field(default_factory=list)
    # Paragraphs about its choices and items.
    notes: list[str] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)
    rows: list["Row"] = field(default_factory=list)

    def text(self) -> str:
        title = self.title and f"**{self.title}**" + ":" * bool(self.words)
        lead = "One of" if len(self.values) > 1 else "Always"
        values = f"{lead} {', '.join(self.values)}." if self.values else ""
        if any(words.endswith(values) for words in self.words):
            values = ""
        said = dict.fromkeys((title, *self.words, values, *self.facts))
        return md.paragraphs(md.sentences(*said), *self.notes)

    def is_bare(self) -> bool:
        return not (self.text() or self.examples or self.rows)

    def absorb(self, other: "Entry") -> None:
        """Adds all that `other` says of the same value, except for its type."""
        if self.title and other.title not in ("", self.title):
            self.words.append(f"**{other.title}**")
        self.title = self.title or other.title
        self.words += other.words
        if self.values and other.values not in ([], self.values):
            self.facts.append(f"Also one of {', '.join(other.values)}.")
        self.values = self.values or other.values
        self.facts += other.facts
        self.notes += other.notes
        self.examples += other.examples
        self.rows += other.rows

    def add_rows(self, row: "Row", with_own: bool = True) -> None:
        """Adds `row`, and below it the rows of its entry."""
        if with_own:
            self.rows.append(row)
        self.rows += [
            replace(each, path=row.path + each.path, labels=row.labels + each.labels)
            for each in row.entry.rows
        ]


@dataclass
class Row:
    # From the schema at the top, as ".pets[].name".
    path: str
    entry: Entry
    # The conditions under which the row holds, as "choice 2".
    labels: tuple[str, ...] = ()
    is_required: bool = False
    # Where a parameter is sent.
    place: str = ""

    def name(self) -> str:
        path = self.path and md.code(self.path.removeprefix("."))
        return f"{path} ({', '.join(self.labels)})".strip() if self.labels else path


def table(subject: str, rows: Sequence[Row]) -> Iterator[str]:
    yield md.table(
        (subject, "In", "Type", "Required", "Description"),
        (
            (r.name(), r.place, r.entry.type, "yes" * r.is_required, r.entry.text())
            for r in rows
        ),
    )
    for row in rows:
        yield from (example.shown(row.name()) for example in row.entry.examples)


def details(entry: Entry) -> Iterator[str]:
    """The blocks that follow an entry's text."""
    yield from table("Field", entry.rows)
    yield from dict.fromkeys(example.shown() for example in entry.examples)
