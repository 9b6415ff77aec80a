"""A piece of code that keeps bad input or the wrong user away from other code."""

import enum
import functools
from dataclasses import dataclass
from itertools import pairwise

from chores.review.syntax.tokens import Tokens
from chores.review.weakening.scopes import STRING, Scope, is_literal, names, variables


class Kind(enum.Enum):
    """Each value is the rule of the findings."""

    PERMISSION = "weakened-permission-check"
    ESCAPE = "weakened-escape"
    VALIDATION = "weakened-validation"
    BOUNDS = "weakened-bounds-check"
    NULL = "weakened-null-check"
    SETTING = "weakened-protection"


class Form(enum.Enum):
    TEST = enum.auto()  # A condition, or one of its terms.
    CALL = enum.auto()
    MENTION = enum.auto()  # A decorator, middleware, a flag or an entry of a list.


@dataclass(frozen=True)
class Term:
    """One test that is true wherever the guarded code runs."""

    code: Tokens
    holds: bool


@dataclass(eq=False)
class Guard:
    scope: Scope
    form: Form
    # None for a condition or a call that may stand in for a guard, but is no sure one.
    kind: Kind | None
    # It is the same for two guards that differ only in how they are written.
    key: Tokens
    # The tokens to quote, and all those that belong to it, such as an `if`'s `raise`.
    span: range
    extent: range
    # The code whose variables it examines.
    subject: Tokens
    # For a call or a mention.
    name: str = ""
    # For a test: the guarded code runs if any of these is true.
    terms: frozenset[Term] = frozenset()
    # A test leaves the guarded code if it fails, instead of enclosing it.
    exits: bool = False
    # The block that a test opens.
    body: range = range(0)
    # Only its form shows it to be a guard, so less is needed to stand in for it.
    is_plain: bool = False
    # A call's result is not used at all.
    is_statement: bool = False
    # A call's result is used in the place of its argument.
    wraps: bool = False

    @property
    def line(self) -> int:
        return self.scope.lines[self.span.start]

    @functools.cached_property
    def variables(self) -> frozenset[str]:
        return variables(self.subject)

    @functools.cached_property
    def names(self) -> frozenset[str]:
        return names(self.subject)

    @functools.cached_property
    def shape(self) -> Tokens:
        """The key, whatever its variables are called."""
        return tuple(
            "_" if token in self.names and after != "(" else token
            for token, after in zip(self.key, (*self.key[1:], ""), strict=True)
        )

    @functools.cached_property
    def route(self) -> str:
        """The path of the one route whose middleware it is, if it is any."""
        row = self.scope.by_line[self.line][:20]
        if self.kind is not Kind.PERMISSION or {"use", "Use", "Group"} & set(row):
            return ""
        paths = (path for before, path in pairwise(row) if before == "(")
        is_test = self.form is Form.TEST
        return "" if is_test else next((p for p in paths if p[:2] == f"{STRING}/"), "")

    @property
    def literals(self) -> set[str]:
        return set(filter(is_literal, self.subject))


@dataclass(frozen=True)
class Loss:
    """A guard that is gone or weaker."""

    kind: Kind
    # In the new file.
    line: int
    # What the change does, as in "removes `check()`".
    action: str
    # The new line of the code that it protected, if that is known.
    protected: int | None = None
