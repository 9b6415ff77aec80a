"""Reads what setup.py and setup.cfg declare, without running anything."""

import ast
import configparser
import re
import warnings
from typing import Any

# A value that only running the file could tell.
UNKNOWN: Any = object()
_MAX_ITEMS = 2000
_IMPORTED = {
    "Cython": "cython",
    "numpy": "numpy",
    "pybind11": "pybind11",
    "pkg_resources": "setuptools<81",
}


def parse_python(text: str) -> ast.Module | None:
    """None also if its syntax is newer than this Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def evaluate(node: ast.expr | None, names: dict[str, Any]) -> Any:
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name):
            return names.get(name, UNKNOWN)
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            values: list[Any] = []
            for item in items:
                is_starred = isinstance(item, ast.Starred)
                value = evaluate(
                    item.value if isinstance(item, ast.Starred) else item, names
                )
                values += value if is_starred and isinstance(value, list) else [value]
            return values[:_MAX_ITEMS]
        case ast.Dict(keys, items):
            pairs = zip((evaluate(key, names) for key in keys), items, strict=True)
            return {k: evaluate(v, names) for k, v in pairs if isinstance(k, str)}
        case ast.BinOp(left, ast.Add(), right):
            a, b = evaluate(left, names), evaluate(right, names)
            if type(a) is type(b) and isinstance(a, list | str):
                return (a + b)[:_MAX_ITEMS]
        case ast.Subscript(table, key):
            found, name = evaluate(table, names), evaluate(key, names)
            if isinstance(found, dict) and isinstance(name, str):
                return found.get(name, UNKNOWN)
        case ast.Call(ast.Name("dict"), []):
            return _keywords(node, names)
    return UNKNOWN


def _keywords(call: ast.Call, names: dict[str, Any]) -> dict[str, Any]:
    found = {}
    for keyword in call.keywords:
        value = evaluate(keyword.value, names)
        if keyword.arg:
            found[keyword.arg] = value
        else:
            found |= value if isinstance(value, dict) else {"install_requires": UNKNOWN}
    return found


def assignments(body: list[ast.stmt]) -> dict[str, Any]:
    names: dict[str, Any] = {}
    for statement in body:
        match statement:
            case ast.Assign([ast.Name(name)], value):
                names[name] = evaluate(value, names)
            case ast.AnnAssign(ast.Name(name), _, given):
                names[name] = evaluate(given, names)
            case ast.AugAssign(ast.Name(name), operator, value):
                names[name] = evaluate(
                    ast.BinOp(ast.Name(name), operator, value), names
                )
            case ast.Assign([ast.Subscript(ast.Name(name), ast.Constant(key))], value):
                if isinstance(names.get(name), dict):
                    names[name][key] = evaluate(value, names)
    return names


def called_name(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def setup_arguments(text: str) -> dict[str, Any]:
    """The keywords of the call to setup()."""
    module = parse_python(text)
    for node in ast.walk(module) if module else ():
        if module and isinstance(node, ast.Call) and called_name(node) == "setup":
            inner = (x for f in module.body for x in getattr(f, "body", []))
            return _keywords(node, assignments([*module.body, *inner]))
    return {"install_requires": UNKNOWN}


def implied_build_requirements(text: str) -> list[str]:
    """For a setup.py with no [build-system] table, which fails without what it imports."""
    imported = set(re.findall(r"(?m)^(?:from|import) +(\w+)", text))
    return [need for module, need in _IMPORTED.items() if module in imported]


def parse_ini(text: str) -> dict[str, dict[str, str]]:
    """Raises ValueError."""
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError(error.message) from None
    return {name: dict(parser[name]) for name in parser.sections()}


def setup_cfg_arguments(text: str) -> dict[str, Any]:
    """As setup() would be given them, with `-r FILE` for `file: FILE`."""

    def lines(value: str) -> list[str]:
        if value.strip().startswith("file:"):
            return [f"-r {x.strip()}" for x in value.partition(":")[2].split(",")]
        return value.split("\n")

    sections = parse_ini(text)
    found: dict[str, Any] = sections.get("metadata", {}) | sections.get("options", {})
    found = {key.replace("-", "_"): value for key, value in found.items()}
    for key in {"install_requires", "setup_requires", "tests_require"} & found.keys():
        found[key] = lines(found[key])
    if extras := sections.get("options.extras_require"):
        found["extras_require"] = {name: lines(x) for name, x in extras.items()}
    return found


def requirement_lines(value: Any) -> list[str]:
    """Of a keyword such as install_requires, as far as they are known."""
    items = value if isinstance(value, list) else [value]
    return [line for x in items if isinstance(x, str) for line in x.split("\n")]
