"""Says where in a file a line runs: in which function, and on what conditions."""

import functools
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from chores.review import tokens
from chores.review.outline import CONDITION, MAX_HEADING, Block, Outline, essence
from chores.review.tokens import Tokens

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
    heading: Tokens
    # The essence of its code, and of each line of that.
    body: str
    lines: frozenset[str]
    # The file calls it, exports it or gives it a route.
    is_used: bool


@dataclass(frozen=True)
class Place:
    scopes: tuple[Scope, ...] = ()
    # What must hold for it to run.
    conditions: Conditions = frozenset()


@dataclass(frozen=True)
class _Jump:
    """A `return`, a failing `assert` or the like."""

    block: Block
    stop: int
    # What its own statement makes it depend on.
    conditions: Conditions
    leaves_only_a_loop: bool


class Places:
    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self._kind = outline.kind
        self._places: dict[Block, Place] = {}
        self._entries: dict[Block, Conditions] = {}
        self._digests: dict[Block, Tokens] = {}

    def digest(self, block: Block) -> Tokens:
        """Stands for all of its code, where that is too much to take apart."""
        if block not in self._digests:
            code = self.outline.text[block.heading.stop + 1 : block.stop]
            self._digests[block] = (f"#{hash(''.join(code.split()))}",)
        return self._digests[block]

    def _words(self, part: slice) -> tuple[str, str]:
        """A heading with its strings, and without."""
        start = self.outline.trim(part).start
        part = slice(start, min(part.stop, start + MAX_HEADING))
        return self.outline.text[part], self.outline.bare[part]

    def _read(self, part: slice) -> Tokens:
        if part.stop - part.start > _MAX_TEST:
            return (f"#{hash(self.outline.text)}",)
        return tokens.read(self.outline.text[part])

    def _test(self, heading: slice) -> slice | None:
        """What the `if` or `while` there tests, if all of that is in `heading`."""
        outline = self.outline
        if not (keyword := CONDITION.match(outline.bare, heading.start, heading.stop)):
            return None
        start = keyword.end()
        mark = {"python": ":", "go": "{"}.get(self._kind, ")")
        if mark == ")" and not outline.bare.startswith("(", start):
            return None
        start += mark == ")"
        stop = outline.until(mark, start, min(heading.stop + 1, start + _MAX_TEST + 1))
        return slice(start, stop) if stop <= heading.stop else None

    def _earlier_branches(self, block: Block, start: int) -> Iterator[Tokens]:
        """The tests that failed before the `else` at `start`."""
        at = bisect_right(block.statements, start - 1, key=lambda each: each.start)
        for statement in reversed(block.statements[max(0, at - _MAX_DEPTH) : at]):
            test = self._test(statement)
            yield self._read(test) if test else ("#else",)
            if not _ELSE.match(self.outline.bare, statement.start):
                return
        yield self.digest(block) if at > _MAX_DEPTH else ("#else",)

    def _conditions(self, parent: Block, heading: slice) -> set[Tokens]:
        """What a heading in `parent` requires of the code below it."""
        heading = self.outline.trim(heading)
        bare = self._words(heading)[1]
        found: set[Tokens] = set()
        if branch := _BRANCH.match(bare):
            found.add(tokens.read(branch[0]))
        if _ELSE.match(bare):
            for earlier in self._earlier_branches(parent, heading.start):
                found |= tokens.facts(earlier, holds=False)
        if test := self._test(heading):
            found |= tokens.facts(self._read(test), holds=True)
            bare = self._words(slice(test.stop, heading.stop))[1]
        for operand, is_or in _SHORT_CIRCUIT.findall(bare):
            found |= tokens.facts(tokens.read(operand), holds=not is_or)
        return found

    def _wrappers(self, heading: slice) -> set[Tokens]:
        """A function's decorators, or a route's middleware. Any of them may be a guard."""
        text, bare = self._words(heading)
        if self._kind == "python":
            outline = self.outline
            marks = re.compile(r"(?m)^[ \t]*(?=@)")
            return {
                self._read(slice(at, outline.until("\n", at, heading.stop)))
                for mark in marks.finditer(outline.bare, heading.start, heading.stop)
                if not _ROUTE_DECORATOR.match(outline.bare, at := mark.end())
            }
        if route := _ANONYMOUS.search(bare) and _ROUTE.search(text):
            return set(tokens.split(tokens.read(text[route.end() :]), ",")[:-1])
        return set()

    def _name(self, text: str, bare: str) -> tuple[str, bool]:
        """The name that a heading gives, if any, and whether it is a route's."""
        is_anonymous = _ANONYMOUS.search(bare)
        if is_anonymous and self._kind != "python" and (route := _ROUTE.search(text)):
            return f"{route[1]} {route[2]}", True
        named = _NAMED.search(bare + " ")
        if not named and self._kind in ("js", "c", "bash") and not is_anonymous:
            named = _METHOD.match(bare) if bare.count("(") == bare.count(")") else None
        return named[named.lastindex or 0] if named else "", False

    def _scope(self, heading: slice, stop: int) -> Scope | None:
        text, bare = self._words(heading)
        name, is_route = self._name(text, bare)
        if not name:
            return None
        code = self.outline.text[heading.stop + 1 : stop]
        is_used = is_route or _ROUTE_DECORATOR.search(bare) or bare.startswith("export")
        return Scope(
            name,
            tuple(each for each in tokens.read(text) if each != name),
            essence(code),
            frozenset(filter(None, map(essence, code.split("\n")))),
            bool(is_used) or self._names[name] > 1,
        )

    @functools.cached_property
    def _names(self) -> Counter[str]:
        """How often each name occurs, other than as a member of some other object."""
        pattern = r"(?<![\w$.])(?:self\.|this\.|cls\.)?([\w$]+)"
        return Counter(re.findall(pattern, self.outline.bare))

    @functools.cached_property
    def _scope_names(self) -> set[str]:
        blocks = self.outline.blocks
        return {self._name(*self._words(block.heading))[0] for block in blocks}

    def has_scope(self, name: str) -> bool:
        return name in self._scope_names

    def _opens_function(self, heading: slice) -> bool:
        text, bare = self._words(heading)
        # A function in the test of an `if` has ended before the block begins.
        is_cut = heading.stop - self.outline.trim(heading).start > MAX_HEADING
        if _CONTROL.match(bare) and (is_cut or bare.count("(") == bare.count(")")):
            return False
        return bool(
            _ANONYMOUS.search(bare) or bare[:1] == "@" or self._name(text, bare)[0]
        )

    @functools.cached_property
    def functions(self) -> dict[Block, Block]:
        """For each block, that of its function or else the outermost."""
        found: dict[Block, Block] = {}
        for block in self.outline.blocks:
            if block.parent and not self._opens_function(block.heading):
                found[block] = found[block.parent]
            else:
                found[block] = block
        return found

    def loop_end(self, block: Block) -> int:
        """Where the outermost loop around it in its function ends, or 0."""
        function, end = self.functions[block], 0
        while block.parent and block is not function:
            if _LOOP.match(self._words(block.heading)[1]):
                end = block.stop
            block = block.parent
        return end

    def _entry(self, parent: Block, heading: slice) -> Conditions:
        """What a jump below that heading depends on. A loop or a `try` counts too."""
        heading = self.outline.trim(heading)
        test = self._test(heading)
        rest = self._read(slice(test.stop if test else heading.start, heading.stop))
        found = self._conditions(parent, heading)
        return frozenset(found if set(rest) <= {")", ":", "else"} else {*found, rest})

    @functools.cached_property
    def _jumps(self) -> dict[Block, list[_Jump]]:
        """Those of each function, in order."""
        outline = self.outline
        found: dict[Block, list[_Jump]] = defaultdict(list)
        for word in _JUMP.finditer(outline.bare):
            block, before = outline.locate(word.start())
            jumps = found[self.functions[block]]
            if len(jumps) > _MAX_JUMPS or self._opens_function(before):
                continue
            stop = outline.until(";\n", word.start(), block.stop)
            conditions = self._entry(block, before)
            if word["assert"]:
                test = slice(word.end(), outline.until(",", word.end(), stop))
                conditions |= tokens.facts(self._read(test), holds=False)
            jumps.append(_Jump(block, stop, conditions, bool(word["loop"])))
        return found

    def _passed(self, jump: _Jump, offset: int) -> set[Tokens]:
        """What is known at `offset`, since that jump was not taken."""
        block, taken = jump.block, set(jump.conditions)
        for _ in range(_MAX_DEPTH):
            if not block.parent or offset < block.stop:
                break
            if jump.leaves_only_a_loop and _LOOP.match(self._words(block.heading)[1]):
                return set()
            if block not in self._entries:
                self._entries[block] = self._entry(block.parent, block.heading)
            taken |= self._entries[block]
            block = block.parent
        else:
            return {self.digest(self.functions[block])}
        if len(taken) == 1:
            return tokens.facts(taken.pop(), holds=False)
        return {("#not all", *(each for t in sorted(taken) for each in (*t, ";")))}

    def _guards(self, block: Block | None, offset: int) -> set[Tokens]:
        """What the jumps before `offset` require, in each function around it."""
        found: Counter[Tokens] = Counter()
        while block:
            function = self.functions[block]
            jumps = self._jumps.get(function, [])
            before = [jump for jump in jumps if jump.stop <= offset]
            if len(jumps) > _MAX_JUMPS and before[-1:] == jumps[-1:]:
                found[self.digest(function)] = 1
            else:
                found.update(fact for j in before for fact in self._passed(j, offset))
            block = function.parent
        # A test that is repeated may be of another value, so each one counts.
        return {
            (*fact, f"#{number}") if number else fact
            for fact, count in found.items()
            for number in range(count)
        }

    def _inside(self, place: Place, parent: Block, heading: slice, stop: int) -> Place:
        conditions = self._conditions(parent, heading) | self._wrappers(heading)
        if scope := self._scope(heading, stop):
            return Place((*place.scopes, scope), place.conditions | conditions)
        if _ANONYMOUS.search(self._words(heading)[1]):
            conditions.add(("#in a callback",))
        return Place(place.scopes, place.conditions | conditions)

    def _place_of(self, block: Block) -> Place:
        chain = []
        while block.parent and block not in self._places:
            chain.append((block.parent, block))
            block = block.parent
        outermost = Place((), frozenset([(f"#level {block.level}",)]))
        place = self._places.get(block, outermost)
        for parent, inner in reversed(chain):
            place = self._inside(place, parent, inner.heading, inner.stop)
            self._places[inner] = place
        return place

    @functools.cached_property
    def _directives(self) -> list[tuple[int, frozenset[str]]]:
        """From each offset on, the conditions of the build."""
        if self._kind == "go":
            tags = re.findall(r"(?m)^//(?:go:| \+)build (.*)", self.outline.source)
            return [(0, frozenset(map(essence, tags)))]
        found: list[tuple[int, frozenset[str]]] = [(0, frozenset())]
        stack: list[str] = []
        pattern = r"(?m)^[ \t]*#[ \t]*(if|el|endif)(.*)"
        for line in re.finditer(pattern, self.outline.bare * (self._kind == "c")):
            outer = stack.pop() if stack and line[1] != "if" else ""
            if line[1] != "endif":
                stack.append(outer[-MAX_HEADING:] + essence(line[0]))
            found.append((line.end(), frozenset(stack[-20:])))
        return found

    def at(self, offset: int) -> Place:
        block, before = self.outline.locate(offset)
        place = self._place_of(block)
        built = bisect_right(self._directives, offset, key=lambda each: each[0])
        conditions = self._guards(block, offset)
        conditions.update(("#build", each) for each in self._directives[built - 1][1])
        # What precedes it in its statement, as in `if (a) f()`, is a block without braces.
        conditions |= self._conditions(block, before)
        bare = self._words(before)[1]
        if _ANONYMOUS.search(bare) or bare.startswith("def "):
            place = self._inside(place, block, before, offset)
        if self._kind == "python":
            rest = self.outline.bare[offset : offset + MAX_HEADING].partition("\n")[0]
            for test in re.finditer(r" if (.*?)(?: else |$)", rest):
                part = slice(offset + test.start(1), offset + test.end(1))
                conditions.add(self._read(part))
        return Place(place.scopes, place.conditions | conditions)
