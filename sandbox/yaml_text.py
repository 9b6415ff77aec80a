"""Reads YAML as version 1.2 does, which PyYAML's own loaders do not."""

import re
from typing import Any

import yaml

# An adapted image has PyYAML without its faster half in C.
_Base: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Loader(_Base):  # type: ignore[misc]
    """Leaves `no`, `on`, `12:30`, `010`, `1.10` and dates as they were written."""

    yaml_implicit_resolvers: dict[str | None, Any] = {}


for _tag, _pattern in (
    ("null", r"~|null|Null|NULL|"),
    ("bool", r"true|True|TRUE|false|False|FALSE"),
    ("int", r"0|-?[1-9]\d{0,30}"),
    ("float", r"-?\d+\.(?:0|\d*[1-9])"),
    ("merge", r"<<"),
):
    Loader.add_implicit_resolver(
        f"tag:yaml.org,2002:{_tag}", re.compile(rf"(?:{_pattern})\Z"), None
    )


def load(text: str) -> Any:
    """Raises `yaml.YAMLError`."""
    return yaml.load(text, Loader)
