"""Tells in which function a line runs, and on what conditions.

A condition is a test's tokens. A token that starts with "#" stands for no code.
"""

import functools
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from chores.review.syntax import tokens
from chores.review.syntax.outline import (
    CONDITION,
    MAX_HEADER,
    Block,
    Outline,
    unformatted,
)
from chores.review.syntax.tokens import Tokens

Conditions = frozenset[Tokens]

# Past one of these, any edit to the function or the file counts as a change of condition.
_MAX_TEST = 2000
_MAX_JUMPS = 200
_MAX_DEPTH = 50

_JUMP = re.compile(
    r"(?<![\w$.])(?:(?P<loop>break|continue)\b|(?P<assert>assert)\b"
    r"|(?:return|throw|raise|goto|exit)\b(?!\s*[:=.][^\d:])"
    r"|(?:\w+(?:\.|::))?(?:_?[eE]xit|abort|throw|die|quit|[pP]anic\w*|Fatal\w*)\s*\()"
)
_LOOP = re.compile(r"(?:async\s+)?(?:for|while|do|switch|select)\b")
_ELSE = re.compile(r"(?:else|elif)\b")
_BRANCH = re.compile(r"except\b|catch\b|case\b|for\b.*(?:\[\]|\(\)|\(0\))\W*$")
_CONTROL = re.compile(r"(?:case\b[^:]*:\s*)?(?:if|elif|else|while|for|switch|with)\b")
_SHORT_CIRCUIT = re.compile(
    r"(?<![\w.!])((?:not )?[\w.!]+)\s*(?:&&|\band\b|\?(?![.?:])|(\|\||\bor\b))"
)
_ANONYMOUS = re.compile(r"\b(?:function|func|lambda)\b|=>")
_ROUTE = re.compile(r"""([\w.$]{1,80})\(\s*["'`]([^"'`]*)["'`]\s*,""")
_ROUTE_DECORATOR = re.compile(
    r"@[\w.]*\b(?:route|get|post|put|patch|delete|websocket|api_view)\b"
)
_NAMED = re.compile(
    r"\b(?:def|class|function\*?|func(?:\s*\([^()]*\))?)\s+([\w$]+)\s*[(\[<:{\s]"
    r"|(?<![\w$])([\w$]+)\s*(?::[^=(]*)?(?::?=|:)\s*(?:async\s+)?"
    r"(?:function\b|func\b|\([^;]*\)[^()]*=>|[\w$]+\s*=>)"
)
_METHOD = re.compile(
    r"(?!(?:if|else|for|while|switch|catch|return|with)\b)[^(=]*?([\w$]+)\s*\(.*\)[^()]*$",
    re.DOTALL,
)


@dataclass(frozen=True)
class Scope:
    """A function, a class or a route's handler."""

    name: str
    # Its decorators and parameters.
    header: Tokens
    # Its code without formatting, whole and line by line.
    body: str
    lines: frozenset[str]
    # The file calls it, exports it or gives it a route.
    is_used: bool


@dataclass(frozen=True)
class Context:
    scopes: tuple[Scope, ...] = ()
    # What must be true for the code to run.
    conditions: Conditions = frozenset()


@dataclass(frozen=True)
class _Jump:
    """A `return`, a failing `assert` or the like."""

    block: Block
    stop: int
    # The conditions in its own statement, as in `if a: return`.
    conditions: Conditions
    leaves_only_a_loop: bool


class ControlFlow:
    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self._language = outline.language
        self._contexts: dict[Block, Context] = {}
        self._block_conditions: dict[Block, Conditions] = {}
        self._digests: dict[Block, Tokens] = {}

    def digest(self, block: Block) -> Tokens:
        """Stands for all of a block's code, where that is too much to analyse."""
        if block not in self._digests:
            code = self.outline.text[block.header.stop + 1 : block.stop]
            self._digests[block] = (f"#{hash(''.join(code.split()))}",)
        return self._digests[block]

    def _header(self, span: slice) -> tuple[str, str]:
        """Returns a header with its strings, and with them masked."""
        start = self.outline.trim(span).start
        span = slice(start, min(span.stop, start + MAX_HEADER))
        return self.outline.text[span], self.outline.masked[span]

    def _tokens(self, span: slice) -> Tokens:
        if span.stop - span.start > _MAX_TEST:
            return (f"#{hash(self.outline.text)}",)
        return tokens.tokenize(self.outline.text[span])

    def _test(self, header: slice) -> slice | None:
        """Finds the test of an `if` or a `while`, if all of it is in `header`."""
        outline = self.outline
        if not (keyword := CONDITION.match(outline.masked, header.start, header.stop)):
            return None
        start = keyword.end()
        mark = {"python": ":", "go": "{"}.get(self._language, ")")
        if mark == ")" and not outline.masked.startswith("(", start):
            return None
        start += mark == ")"
        stop = outline.find_delimiter(
            mark, start, min(header.stop + 1, start + _MAX_TEST + 1)
        )
        return slice(start, stop) if stop <= header.stop else None

    def _failed_tests(self, block: Block, start: int) -> Iterator[Tokens]:
        """The tests that failed before the `else` at `start`."""
        at = bisect_right(block.statements, start - 1, key=lambda each: each.start)
        for statement in reversed(block.statements[max(0, at - _MAX_DEPTH) : at]):
            test = self._test(statement)
            yield self._tokens(test) if test else ("#else",)
            if not _ELSE.match(self.outline.masked, statement.start):
                return
        yield self.digest(block) if at > _MAX_DEPTH else ("#else",)

    def _conditions(self, parent: Block, header: slice) -> set[Tokens]:
        """The conditions that a header in `parent` puts on the code below it."""
        header = self.outline.trim(header)
        masked = self._header(header)[1]
        found: set[Tokens] = set()
        if branch := _BRANCH.match(masked):
            found.add(tokens.tokenize(branch[0]))
        if _ELSE.match(masked):
            for earlier in self._failed_tests(parent, header.start):
                found |= tokens.implied(earlier, holds=False)
        if test := self._test(header):
            found |= tokens.implied(self._tokens(test), holds=True)
            masked = self._header(slice(test.stop, header.stop))[1]
        for operand, is_or in _SHORT_CIRCUIT.findall(masked):
            found |= tokens.implied(tokens.tokenize(operand), holds=not is_or)
        return found

    def _decorators(self, header: slice) -> set[Tokens]:
        """A function's decorators, or a route's middleware. Any of them may be a guard."""
        text, masked = self._header(header)
        if self._language == "python":
            outline = self.outline
            marks = re.compile(r"(?m)^[ \t]*(?=@)")
            return {
                self._tokens(slice(at, outline.find_delimiter("\n", at, header.stop)))
                for mark in marks.finditer(outline.masked, header.start, header.stop)
                if not _ROUTE_DECORATOR.match(outline.masked, at := mark.end())
            }
        if route := _ANONYMOUS.search(masked) and _ROUTE.search(text):
            return set(tokens.split(tokens.tokenize(text[route.end() :]), ",")[:-1])
        return set()

    def _name(self, text: str, masked: str) -> tuple[str, bool]:
        """The name that a header gives, if any, and whether it is a route's."""
        is_anonymous = _ANONYMOUS.search(masked)
        if (
            is_anonymous
            and self._language != "python"
            and (route := _ROUTE.search(text))
        ):
            return f"{route[1]} {route[2]}", True
        named = _NAMED.search(masked + " ")
        if not named and self._language in ("js", "c", "bash") and not is_anonymous:
            named = (
                _METHOD.match(masked)
                if masked.count("(") == masked.count(")")
                else None
            )
        return named[named.lastindex or 0] if named else "", False

    def _scope(self, header: slice, stop: int) -> Scope | None:
        text, masked = self._header(header)
        name, is_route = self._name(text, masked)
        if not name:
            return None
        code = self.outline.text[header.stop + 1 : stop]
        is_used = (
            is_route or _ROUTE_DECORATOR.search(masked) or masked.startswith("export")
        )
        return Scope(
            name,
            tuple(each for each in tokens.tokenize(text) if each != name),
            unformatted(code),
            frozenset(filter(None, map(unformatted, code.split("\n")))),
            bool(is_used) or self._name_counts[name] > 1,
        )

    @functools.cached_property
    def _name_counts(self) -> Counter[str]:
        """How often each name occurs, other than as a member of some other object."""
        pattern = r"(?<![\w$.])(?:self\.|this\.|cls\.)?([\w$]+)"
        return Counter(re.findall(pattern, self.outline.masked))

    @functools.cached_property
    def scope_names(self) -> set[str]:
        blocks = self.outline.blocks
        return {self._name(*self._header(block.header))[0] for block in blocks}

    def _opens_function(self, header: slice) -> bool:
        text, masked = self._header(header)
        # A function in the test of an `if` has ended before the block begins.
        is_cut = header.stop - self.outline.trim(header).start > MAX_HEADER
        if _CONTROL.match(masked) and (
            is_cut or masked.count("(") == masked.count(")")
        ):
            return False
        return bool(
            _ANONYMOUS.search(masked)
            or masked[:1] == "@"
            or self._name(text, masked)[0]
        )

    @functools.cached_property
    def functions(self) -> dict[Block, Block]:
        """Maps each block to its function's block, or else to the outermost one."""
        found: dict[Block, Block] = {}
        for block in self.outline.blocks:
            if block.parent and not self._opens_function(block.header):
                found[block] = found[block.parent]
            else:
                found[block] = block
        return found

    def loop_end(self, block: Block) -> int:
        """The end of the outermost loop around the block in its function, or 0."""
        function, end = self.functions[block], 0
        while block.parent and block is not function:
            if _LOOP.match(self._header(block.header)[1]):
                end = block.stop
            block = block.parent
        return end

    def _jump_conditions(self, parent: Block, header: slice) -> Conditions:
        """The conditions of a jump below that header. A loop or a `try` counts too."""
        header = self.outline.trim(header)
        test = self._test(header)
        rest = self._tokens(slice(test.stop if test else header.start, header.stop))
        found = self._conditions(parent, header)
        return frozenset(found if set(rest) <= {")", ":", "else"} else {*found, rest})

    @functools.cached_property
    def _jumps(self) -> dict[Block, list[_Jump]]:
        """Each function's jumps, in order."""
        outline = self.outline
        found: dict[Block, list[_Jump]] = defaultdict(list)
        for word in _JUMP.finditer(outline.masked):
            block, before = outline.locate(word.start())
            jumps = found[self.functions[block]]
            if len(jumps) > _MAX_JUMPS or self._opens_function(before):
                continue
            stop = outline.find_delimiter(";\n", word.start(), block.stop)
            conditions = self._jump_conditions(block, before)
            if word["assert"]:
                test = slice(word.end(), outline.find_delimiter(",", word.end(), stop))
                conditions |= tokens.implied(self._tokens(test), holds=False)
            jumps.append(_Jump(block, stop, conditions, bool(word["loop"])))
        return found

    def _not_taken(self, jump: _Jump, offset: int) -> set[Tokens]:
        """The conditions that are true at `offset` because the jump was not taken."""
        block, taken = jump.block, set(jump.conditions)
        for _ in range(_MAX_DEPTH):
            if not block.parent or offset < block.stop:
                break
            if jump.leaves_only_a_loop and _LOOP.match(self._header(block.header)[1]):
                return set()
            if block not in self._block_conditions:
                self._block_conditions[block] = self._jump_conditions(
                    block.parent, block.header
                )
            taken |= self._block_conditions[block]
            block = block.parent
        else:
            return {self.digest(self.functions[block])}
        if len(taken) == 1:
            return tokens.implied(taken.pop(), holds=False)
        return {("#not all", *(each for t in sorted(taken) for each in (*t, ";")))}

    def _guards(self, block: Block | None, offset: int) -> set[Tokens]:
        """The conditions from the jumps before `offset`, in each function around it."""
        found: Counter[Tokens] = Counter()
        while block:
            function = self.functions[block]
            jumps = self._jumps.get(function, [])
            before = [jump for jump in jumps if jump.stop <= offset]
            if len(jumps) > _MAX_JUMPS and before[-1:] == jumps[-1:]:
                found[self.digest(function)] = 1
            else:
                found.update(
                    fact for j in before for fact in self._not_taken(j, offset)
                )
            block = function.parent
        # A test that is repeated may be of another value, so each one counts.
        return {
            (*fact, f"#{number}") if number else fact
            for fact, count in found.items()
            for number in range(count)
        }

    def _enter(
        self, context: Context, parent: Block, header: slice, stop: int
    ) -> Context:
        conditions = self._conditions(parent, header) | self._decorators(header)
        if scope := self._scope(header, stop):
            return Context((*context.scopes, scope), context.conditions | conditions)
        if _ANONYMOUS.search(self._header(header)[1]):
            conditions.add(("#in a callback",))
        return Context(context.scopes, context.conditions | conditions)

    def _context_of(self, block: Block) -> Context:
        chain = []
        while block.parent and block not in self._contexts:
            chain.append((block.parent, block))
            block = block.parent
        outermost = Context((), frozenset([(f"#level {block.level}",)]))
        context = self._contexts.get(block, outermost)
        for parent, inner in reversed(chain):
            context = self._enter(context, parent, inner.header, inner.stop)
            self._contexts[inner] = context
        return context

    @functools.cached_property
    def _build_conditions(self) -> list[tuple[int, frozenset[str]]]:
        """The `#if` lines or Go build tags that apply from each offset on."""
        if self._language == "go":
            tags = re.findall(r"(?m)^//(?:go:| \+)build (.*)", self.outline.source)
            return [(0, frozenset(map(unformatted, tags)))]
        found: list[tuple[int, frozenset[str]]] = [(0, frozenset())]
        stack: list[str] = []
        pattern = r"(?m)^[ \t]*#[ \t]*(if|el|endif)(.*)"
        for line in re.finditer(pattern, self.outline.masked * (self._language == "c")):
            outer = stack.pop() if stack and line[1] != "if" else ""
            if line[1] != "endif":
                stack.append(outer[-MAX_HEADER:] + unformatted(line[0]))
            found.append((line.end(), frozenset(stack[-20:])))
        return found

    def at(self, offset: int) -> Context:
        block, before = self.outline.locate(offset)
        context = self._context_of(block)
        built = bisect_right(self._build_conditions, offset, key=lambda each: each[0])
        conditions = self._guards(block, offset)
        conditions.update(
            ("#build", each) for each in self._build_conditions[built - 1][1]
        )
        # What precedes it in its statement, as in `if (a) f()`, is a block without braces.
        conditions |= self._conditions(block, before)
        masked = self._header(before)[1]
        if _ANONYMOUS.search(masked) or masked.startswith("def "):
            context = self._enter(context, block, before, offset)
        if self._language == "python":
            rest = self.outline.masked[offset : offset + MAX_HEADER].partition("\n")[0]
            for test in re.finditer(r" if (.*?)(?: else |$)", rest):
                span = slice(offset + test.start(1), offset + test.end(1))
                conditions.add(self._tokens(span))
        return Context(context.scopes, context.conditions | conditions)
