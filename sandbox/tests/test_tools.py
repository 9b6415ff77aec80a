"""The shipped tools' definitions, and the tools for memory."""

import inspect
import json
import tomllib

import pytest

from sandbox import ToolError
from sandbox.run import ROOT, find_tool
from sandbox.tools import memory

DEFINITIONS = [*ROOT.glob("chores/*/tools/*.toml"), *ROOT.glob("sandbox/tools/*.toml")]


def test_each_tools_function_takes_the_parameters_that_it_declares():
    tools = [tomllib.loads(path.read_text()) for path in DEFINITIONS]
    ours = [tool for tool in tools if tool["command"][0] == "agent-tool"]
    assert ours
    for tool in ours:
        signature = inspect.signature(find_tool(tool["command"][1]))
        names = {row["name"] for row in tool.get("parameters", [])}
        # That one comes on the command line.
        signature.bind(**dict.fromkeys(names - {tool.get("shell_parameter")}))


def test_a_note_to_remember_is_measured_in_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "FILE", tmp_path / "memory.json")
    memory.FILE.write_text("{}")
    note = "é" * 2048
    assert json.loads(memory.remember(note)) == {"notes": [note]}
    with pytest.raises(ToolError, match="from 1 to 4096 bytes"):
        memory.remember(note + "x")
