"""Tells in which function a line runs, and on what conditions.

A condition is a test's tokens. A token that starts with "#" stands for no code.
"""

import functools
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from chores.review.baseline.header import Header, tokens_of
from chores.review.syntax import tokens
from chores.review.syntax.outline import MAX_HEADER, Block, Outline, unformatted
from chores.review.syntax.tokens import Tokens

# Past one of these, any edit to the function counts as a change of its conditions.
_MAX_JUMPS = 200
_MAX_DEPTH = 50

_JUMP = re.compile(
    r"(?<![\w$.])(?:(?P<loop>break|continue)\b|(?P<assert>assert)\b"
    r"|(?:return|throw|raise|goto|exit)\b(?!\s*[:=.][^\d:])"
    r"|(?:\w+(?:\.|::))?(?:_?[eE]xit|abort|throw|die|quit|[pP]anic\w*|Fatal\w*)\s*\()"
)
_ELSE = re.compile(r"(?:else|elif)\b")
_BRANCH = re.compile(r"except\b|catch\b|case\b|for\b.*(?:\[\]|\(\)|\(0\))\W*$")
_SHORT_CIRCUIT = re.compile(
    r"(?<![\w.!])((?:not )?[\w.!]+)\s*(?:&&|\band\b|\?(?![.?:])|(\|\||\bor\b))"
)


class Scope(NamedTuple):
    """A function, a class or a route's handler."""

    name: str
    # Its decorators and parameters.
    header: Tokens
    # Its code without formatting, whole and line by line.
    body: str
    lines: frozenset[str]
    # The file calls it, exports it or gives it a route.
    is_used: bool


class Context(NamedTuple):
    scopes: tuple[Scope, ...]
    # What must be true for the code to run.
    conditions: frozenset[Tokens]


class _Jump(NamedTuple):
    """A `return`, a failing `assert` or the like."""

    block: Block
    stop: int
    # The conditions in its own statement, as in `if a: return`.
    conditions: set[Tokens]
    leaves_only_a_loop: bool


class ControlFlow:
    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self.digest = functools.cache(self._digest)
        self._contexts: dict[Block, Context] = {}
        self._header = functools.cache(lambda block: Header(outline, block.header))
        self._block_conditions = functools.cache(self._jump_conditions)

    def _digest(self, block: Block) -> Tokens:
        """Stands for all of a block's code, where that is too much to analyse."""
        code = self.outline.text[block.header.stop + 1 : block.stop]
        return (f"#{hash(''.join(code.split()))}",)

    def _failed_tests(self, block: Block, start: int) -> Iterator[Tokens]:
        """The tests that failed before the `else` at `start`."""
        at = bisect_right(block.statements, start - 1, key=lambda each: each.start)
        for statement in reversed(block.statements[max(0, at - _MAX_DEPTH) : at]):
            test = Header(self.outline, statement).test()
            yield tokens_of(self.outline, test) if test else ("#else",)
            if not _ELSE.match(self.outline.masked, statement.start):
                return
        yield self.digest(block) if at > _MAX_DEPTH else ("#else",)

    def _conditions(self, parent: Block, header: Header) -> set[Tokens]:
        """The conditions that a header in `parent` puts on the code below it."""
        found: set[Tokens] = set()
        if branch := _BRANCH.match(header.masked):
            found.add(tokens.tokenize(branch[0]))
        if _ELSE.match(header.masked):
            for earlier in self._failed_tests(parent, header.start):
                found |= tokens.implied(earlier, holds=False)
        if test := header.test():
            found |= tokens.implied(tokens_of(self.outline, test), holds=True)
            header = Header(self.outline, slice(test.stop, header.stop))
        for operand, is_or in _SHORT_CIRCUIT.findall(header.masked):
            found |= tokens.implied(tokens.tokenize(operand), holds=not is_or)
        return found

    @functools.cached_property
    def _name_counts(self) -> Counter[str]:
        """How often each name occurs, other than as a member of some other object."""
        pattern = r"(?<![\w$.])(?:self\.|this\.|cls\.)?([\w$]+)"
        return Counter(re.findall(pattern, self.outline.masked))

    @functools.cached_property
    def scope_names(self) -> set[str]:
        return {self._header(block).name() for block in self.outline.blocks}

    @functools.cached_property
    def functions(self) -> dict[Block, Block]:
        """Maps each block to its function's block, or else to the outermost one."""
        found: dict[Block, Block] = {}
        for block in self.outline.blocks:
            parent = None if self._header(block).opens_function() else block.parent
            found[block] = found[parent] if parent else block
        return found

    def loop_end(self, block: Block) -> int:
        """The end of the outermost loop around the block in its function, or 0."""
        function, end = self.functions[block], 0
        while block.parent and block is not function:
            if self._header(block).is_loop:
                end = block.stop
            block = block.parent
        return end

    def _jump_conditions(self, parent: Block, header: Header) -> set[Tokens]:
        """The conditions of a jump below that header. A loop or a `try` counts too."""
        start = test.stop if (test := header.test()) else header.start
        rest = tokens_of(self.outline, slice(start, header.stop))
        found = self._conditions(parent, header)
        return found if set(rest) <= {")", ":", "else"} else {*found, rest}

    @functools.cached_property
    def _jumps(self) -> dict[Block, list[_Jump]]:
        """Each function's jumps, in order."""
        outline = self.outline
        found: dict[Block, list[_Jump]] = defaultdict(list)
        for word in _JUMP.finditer(outline.masked):
            block, before = outline.locate(word.start())
            jumps, header = found[self.functions[block]], Header(outline, before)
            if len(jumps) > _MAX_JUMPS or header.opens_function():
                continue
            stop = outline.find(";\n", word.start(), block.stop)
            conditions = self._jump_conditions(block, header)
            if word["assert"]:
                test = slice(word.end(), outline.find(",", word.end(), stop))
                conditions |= tokens.implied(tokens_of(outline, test), holds=False)
            jumps.append(_Jump(block, stop, conditions, bool(word["loop"])))
        return found

    def _not_taken(self, jump: _Jump, offset: int) -> set[Tokens]:
        """The conditions that are true at `offset` because the jump was not taken."""
        block, taken = jump.block, set(jump.conditions)
        for _ in range(_MAX_DEPTH):
            if not block.parent or offset < block.stop:
                break
            if jump.leaves_only_a_loop and self._header(block).is_loop:
                return set()
            taken |= self._block_conditions(block.parent, self._header(block))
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
                for jump in before:
                    found.update(self._not_taken(jump, offset))
            block = function.parent
        # A test that is repeated may be of another value, so each one counts.
        return {
            (*fact, f"#{number}") if number else fact
            for fact, count in found.items()
            for number in range(count)
        }

    def _enter(
        self, outer: Context, parent: Block, header: Header, stop: int
    ) -> Context:
        """The context below a header, whose block ends at `stop`."""
        added = self._conditions(parent, header) | header.decorators()
        if not (name := header.name()):
            if header.is_anonymous:
                added.add(("#in a callback",))
            return Context(outer.scopes, outer.conditions | added)
        code = self.outline.text[header.stop + 1 : stop]
        scope = Scope(
            name,
            tuple(each for each in tokens.tokenize(header.text) if each != name),
            unformatted(code),
            frozenset(filter(None, map(unformatted, code.split("\n")))),
            header.is_entry_point() or self._name_counts[name] > 1,
        )
        return Context((*outer.scopes, scope), outer.conditions | added)

    def _context_of(self, block: Block) -> Context:
        chain = []
        while block.parent and block not in self._contexts:
            chain.append((block.parent, block))
            block = block.parent
        outermost = Context((), frozenset([(f"#level {block.level}",)]))
        context = self._contexts.get(block, outermost)
        for parent, inner in reversed(chain):
            context = self._enter(context, parent, self._header(inner), inner.stop)
            self._contexts[inner] = context
        return context

    @functools.cached_property
    def _build_conditions(self) -> list[tuple[int, frozenset[str]]]:
        """The `#if` lines or Go build tags that apply from each offset on."""
        outline = self.outline
        if outline.language == "go":
            tags = re.findall(r"(?m)^//(?:go:| \+)build (.*)", outline.source)
            return [(0, frozenset(map(unformatted, tags)))]
        found: list[tuple[int, frozenset[str]]] = [(0, frozenset())]
        stack: list[str] = []
        pattern = r"(?m)^[ \t]*#[ \t]*(if|el|endif)(.*)"
        for line in re.finditer(pattern, outline.masked * (outline.language == "c")):
            outer = stack.pop() if stack and line[1] != "if" else ""
            if line[1] != "endif":
                stack.append(outer[-MAX_HEADER:] + unformatted(line[0]))
            found.append((line.end(), frozenset(stack[-20:])))
        return found

    def at(self, offset: int) -> Context:
        outline, builds = self.outline, self._build_conditions
        block, before = outline.locate(offset)
        context, conditions = self._context_of(block), self._guards(block, offset)
        _, build = builds[bisect_right(builds, offset, key=lambda row: row[0]) - 1]
        conditions.update(("#build", each) for each in build)
        # What precedes it in its statement, as in `if (a) f()`, is a block without braces.
        header = Header(outline, before)
        conditions |= self._conditions(block, header)
        if header.is_anonymous or header.masked.startswith("def "):
            context = self._enter(context, block, header, offset)
        if outline.language == "python":
            rest = outline.masked[offset : offset + MAX_HEADER].partition("\n")[0]
            for test in re.finditer(r" if (.*?)(?: else |$)", rest):
                span = slice(offset + test.start(1), offset + test.end(1))
                conditions.add(tokens_of(outline, span))
        return Context(context.scopes, context.conditions | conditions)
