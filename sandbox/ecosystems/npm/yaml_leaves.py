"""Streams a YAML file's values. A tree with positions takes 30 times the file's size."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from sandbox.ecosystems.editable import Edit
from sandbox.ecosystems.errors import Unsupported
from sandbox.yaml_text import Loader

MAX_DEPTH = 20


def leaves(text: str) -> Iterator[tuple[list[str], list[int], str]]:
    """Yields the keys that lead to each value, their lines, and the value.

    Both lists are reused. An empty mapping has the value "", and the key of
    a list's item is "-".
    """
    keys: list[str] = []
    lines: list[int] = []
    # For each open collection: whether it is a mapping.
    open_mappings: list[bool] = []
    previous: type = yaml.StreamStartEvent
    try:
        for event in yaml.parse(text, Loader):
            kind = type(event)
            lacks_key = len(keys) < len(open_mappings)
            if kind is yaml.AliasEvent:
                raise ValueError("it uses YAML aliases")
            if isinstance(event, yaml.ScalarEvent) and lacks_key and open_mappings[-1]:
                keys.append(event.value)
                lines.append(event.start_mark.line + 1 if event.start_mark else 1)
            elif kind in (yaml.MappingEndEvent, yaml.SequenceEndEvent):
                if open_mappings.pop() and previous is yaml.MappingStartEvent:
                    yield keys, lines, ""
                del keys[-1:], lines[-1:]
            elif isinstance(event, yaml.NodeEvent):
                if lacks_key:
                    keys.append("-")
                    lines.append(0)
                if isinstance(event, yaml.ScalarEvent):
                    yield keys, lines, event.value
                    del keys[-1:], lines[-1:]
                elif len(open_mappings) < MAX_DEPTH:
                    open_mappings.append(kind is yaml.MappingStartEvent)
                else:
                    raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
            previous = kind
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ValueError(f"{error.problem} at line {line}") from error
    except yaml.YAMLError as error:
        raise ValueError("it has characters that YAML forbids") from error


def string_edits(text: str, values: Mapping[tuple[str, ...], str]) -> Iterator[Edit]:
    """Replaces the scalars that those paths of keys lead to, in a small, valid file.

    Quotes stay, and so does an anchor, whose aliases then follow it.
    """
    root, edits = yaml.compose(text, Loader), set()
    for keys, value in values.items():
        node: Any = root
        for key in keys:
            node = next((to for name, to in node.value if name.value == key), None)
            if node is None:
                raise Unsupported(
                    f"{'.'.join(keys)} is merged in from another YAML key"
                )
        start, end = node.start_mark.index, node.end_mark.index
        if anchor := re.match(r"&\S+\s+", text[start:end]):
            start += anchor.end()
        if node.style == "'":
            value = f"'{value}'"
        elif (
            node.style
            or re.fullmatch(r"\d+(\.\d+)?", value)
            and node.tag.endswith("str")
        ):
            value = json.dumps(value)
        edits.add((start, end, value))
    return iter(edits)
