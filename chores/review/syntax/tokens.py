"""Turns code into tokens that are the same however it is formatted."""

import re
from collections.abc import Container, Iterator
from itertools import pairwise

# A plain string is `"` and its content. Any other is "`", its prefix, ":" and its content.
Tokens = tuple[str, ...]

_TOKEN = re.compile(
    r"""(?P<prefix>\b[bfruBFRU]{1,2})?(?P<quote>"{3}|'{3}|["'`])"""
    r"(?P<content>(?:\\.|[^\\])*?)(?P=quote)"
    r"|[\w$]+|[=!]==?|[-+*/%|&^<>:]=|&&|\|\||\?[.?]|[-=]>|[^\s\\]",
    re.DOTALL,
)
_OPENERS, _CLOSERS = ("(", "[", "{"), (")", "]", "}")
# Between two of these, an operand can be a concatenation with no parentheses.
_BEFORE_OPERAND = ("", "(", "[", ",", "+", "=", ":=", "+=")
_AFTER_OPERAND = ("", ")", "]", ",", "+", ";")
_PLACEHOLDER = {"python": r"\{([^{}]*)\}", "js": r"\$\{([^{}]*)\}"}
_OPPOSITES = {
    ("!=",): "==",
    ("!==",): "===",
    ("not", "in"): "in",
    ("is", "not"): "is",
}
_MAX_NESTING = 20


def is_word(token: str) -> bool:
    return token.replace("$", "_").isidentifier()


def _token(found: re.Match[str]) -> str:
    if not found["quote"]:
        return found[0]
    prefix = (found["prefix"] or "").lower().replace("u", "")
    content = re.sub(r"""\\(["'])|(\\.)""", r"\1\2", found["content"])
    if found["quote"] == "`":
        prefix = "f"
    return f"`{prefix}:{content}" if prefix else f'"{content}'


def tokenize(code: str) -> Tokens:
    """`code` must have no comments. A comma before a closing bracket is dropped."""
    found: list[str] = []
    for token in map(_token, _TOKEN.finditer(code)):
        if token in _CLOSERS and found[-1:] == [","]:
            found.pop()
        found.append(token)
    return tuple(found)


def outermost(code: Tokens) -> Iterator[int]:
    """Yields the positions that are inside no brackets."""
    depth = 0
    for at, token in enumerate(code):
        depth -= token in _CLOSERS
        if depth <= 0:
            yield at
        depth += token in _OPENERS


def split(code: Tokens, separators: Container[str]) -> list[Tokens]:
    cuts = [-1, *(at for at in outermost(code) if code[at] in separators), len(code)]
    return [code[start + 1 : stop] for start, stop in pairwise(cuts)]


def _group_end(code: Tokens, opening: int) -> int:
    """Returns the position after the matching bracket, or one past the end."""
    depth = 0
    for at in range(opening, len(code)):
        depth += (code[at] in _OPENERS) - (code[at] in _CLOSERS)
        if not depth:
            return at + 1
    return len(code) + 1


def unwrap(code: Tokens) -> Tokens:
    """Drops the parentheses that are around all of the code."""
    for _ in range(_MAX_NESTING):
        if code[:1] != ("(",) or _group_end(code, 0) != len(code):
            break
        code = code[1:-1]
    return code


def _operand_end(code: Tokens, at: int) -> int:
    """Returns the end of the operand at `at`, with its members, calls and indexes."""
    at = _group_end(code, at) if code[at : at + 1] == ("(",) else at + 1
    while at < len(code) and code[at] in (".", "?.", "->", "(", "["):
        at = _group_end(code, at) if code[at] in _OPENERS else at + 2
    return at


def _is_operand(code: Tokens) -> bool:
    return _operand_end(code, 0) == len(code)


def _template(
    language: str, code: Tokens, at: int
) -> tuple[list[str], list[Tokens], int]:
    """Parses a format string: its texts, the values between them, and its end."""
    token, after = code[at], code[at + 1 : at + 4]
    if token.startswith("`f:") and language in _PLACEHOLDER:
        pieces = re.split(_PLACEHOLDER[language], token[3:])
        texts, values = pieces[::2], [tokenize(each) for each in pieces[1::2]]
        end, special = at + 1, r"[{}]|\\$"
    elif language == "python" and token[0] == '"' and after[:1] == ("%",):
        end, special = _operand_end(code, at + 2), "%"
        texts, values = token[1:].split("%s"), split(unwrap(code[at + 2 : end]), ",")
    elif language == "python" and token[0] == '"' and after == (".", "format", "("):
        end, special = _group_end(code, at + 3), "[{}]"
        texts, values = token[1:].split("{}"), split(code[at + 4 : end - 1], ",")
    elif (token, *after) == ("fmt", ".", "Sprintf", "("):
        end, special = _group_end(code, at + 3), "%"
        form, *values = split(code[at + 4 : end - 1], ",")
        is_plain = len(form) == 1 and form[0][0] == '"'
        texts = form[0][1:].split("%s") if is_plain else []
    else:
        return [], [], at
    if len(texts) != len(values) + 1 or any(re.search(special, t) for t in texts):
        return [], [], at
    return texts, values, end


def as_concatenation(language: str, code: Tokens) -> Tokens:
    """Rewrites `'a%s' % b`, `f'a{b}'` and the like as `'a' + b`."""
    found: list[str] = []
    at = 0
    while at < len(code):
        texts, values, end = _template(language, code, at)
        if (
            texts
            and all(map(_is_operand, values))
            and "".join(found[-1:]) in _BEFORE_OPERAND
            and "".join(code[end : end + 1]) in _AFTER_OPERAND
        ):
            terms: list[str] = []
            for text, value in zip(texts, [*values, ()], strict=True):
                terms += ["+", f'"{text}'] * bool(text) + ["+", *value] * bool(value)
            found += terms[1:] or ['"']
            at = end
        elif code[at][0] == '"' and found and found[-1][0] == '"':
            found[-1] += code[at][1:]
            at += 1
        else:
            found.append(code[at])
            at += 1
    return tuple(found)


def implied(test: Tokens, holds: bool, depth: int = 0) -> set[Tokens]:
    """Returns the conditions that are true if `test` holds, or if it does not."""
    test = unwrap(test)
    whole = {test if holds else ("not", "(", *test, ")")}
    if depth > _MAX_NESTING or split(test, ("?", "if", ",", ";", "=", ":="))[1:]:
        return whole
    for separators, is_each in ((("or", "||"), not holds), (("and", "&&"), holds)):
        if len(terms := split(test, separators)) > 1:
            each = (implied(term, holds, depth + 1) for term in terms)
            return set().union(*each) if is_each else whole
    if test[:1] == ("not",) or (test[:1] == ("!",) and _is_operand(test[1:])):
        return implied(test[1:], not holds, depth + 1)
    left = _operand_end(test, 0)
    for operator, opposite in _OPPOSITES.items():
        right = test[left + len(operator) :]
        if test[left : left + len(operator)] == operator and _is_operand(right):
            return implied((*test[:left], opposite, *right), not holds, depth + 1)
    return whole
