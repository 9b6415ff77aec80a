"""Reads a spec's JSON or YAML so that each value stays as written, and writes it back."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import yaml

from sandbox import yaml_text

INVISIBLE = re.compile(
    "[\0-\b\v-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2060-\u2069\ufeff\ud800-\udfff]"
)
# A list or an object that fits in this many columns stays on one line.
MAX_LINE = 72
_TAG = "tag:yaml.org,2002:"
# The numbers of YAML 1.2's JSON schema, which OpenAPI asks for. `010` is not one.
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]*)?([eE][-+]?[0-9]+)?\Z")


@dataclass(frozen=True)
class Number:
    """A float would turn 3.10 into 3.1, and round a long number."""

    written: str

    def __str__(self) -> str:
        return self.written

    def size(self) -> Decimal | None:
        try:
            size = Decimal(self.written)
        except ArithmeticError:
            return None
        return None if size.is_nan() else size


class _Loader(yaml_text.Loader):
    yaml_implicit_resolvers = {
        None: [(f"{_TAG}float", _NUMBER)]
        + yaml_text.Loader.yaml_implicit_resolvers[None]
    }
    on_repeat: Callable[[str], None]

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        # Once flattened, a mapping rightly repeats the keys that it overrides.
        if hasattr(node, "is_flat"):
            return
        node.is_flat = True  # type: ignore[attr-defined]
        seen = set()
        for at, (key, value) in enumerate(node.value):
            if isinstance(key, yaml.ScalarNode) and key.tag != f"{_TAG}merge":
                if key.value in seen:
                    self.on_repeat(key.value)
                seen.add(key.value)
                # OpenAPI's keys are strings, even `200` and `null`.
                node.value[at] = yaml.ScalarNode(f"{_TAG}str", key.value), value
        super().flatten_mapping(node)


for _kind in ("int", "float"):
    _Loader.add_constructor(
        _TAG + _kind, lambda loader, node: Number(loader.construct_scalar(node))
    )


def from_yaml(text: str, on_repeat: Callable[[str], None]) -> Any:
    """Calls `on_repeat` with each key that replaces an earlier one."""
    loader = _Loader(text)
    loader.on_repeat = on_repeat
    return loader.get_single_data()


def from_json(text: str, on_repeat: Callable[[str], None]) -> Any:
    def build(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        node = {}
        for key, value in pairs:
            if key in node:
                on_repeat(key)
            node[key] = value
        return node

    return json.loads(
        text,
        strict=False,
        object_pairs_hook=build,
        parse_int=Number,
        parse_float=Number,
        parse_constant=Number,
    )


def quoted(text: str) -> str:
    written = json.dumps(text, ensure_ascii=False)
    return INVISIBLE.sub(lambda found: f"\\u{ord(found[0]):04x}", written)


def _pieces(value: Any, margin: str) -> Iterator[str]:
    if isinstance(value, Number):
        # YAML allows `1.`, and JSON does not.
        yield re.sub(r"\.(?!\d)", ".0", value.written)
    elif value is None or isinstance(value, bool) or value in ([], {}):
        yield json.dumps(value)
    elif isinstance(value, dict | list):
        if margin and (line := as_json(value, MAX_LINE - len(margin))):
            yield line
            return
        is_object, inner = isinstance(value, dict), margin and margin + "  "
        yield "{" if is_object else "["
        for at, each in enumerate(value):
            yield "," + (inner or " ") if at else inner
            if is_object:
                yield f"{quoted(each)}: "
            yield from _pieces(value[each] if is_object else each, inner)
        yield margin + ("}" if is_object else "]")
    else:
        yield quoted(str(value))


def as_json(value: Any, limit: int, indented: bool = False) -> str:
    """Returns "" past `limit`. A few YAML aliases can make a value huge, or endless."""
    written = ""
    try:
        for piece in _pieces(value, "\n" * indented):
            written += piece
            if len(written) > limit:
                return ""
    except RecursionError:
        return ""
    return written
