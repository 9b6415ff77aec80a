"""The shipped tools' definitions, and the tools for files and for memory."""

import inspect
import json
import tomllib

import pytest

from sandbox import ToolError
from sandbox.run import ROOT, find_tool
from sandbox.tools import files, memory

DEFINITIONS = [*ROOT.glob("chores/*/tools/*.toml"), *ROOT.glob("sandbox/tools/*.toml")]


def test_each_tools_function_takes_the_parameters_that_it_declares():
    tools = [tomllib.loads(path.read_text()) for path in DEFINITIONS]
    ours = [tool for tool in tools if tool["command"][0] == "agent-tool"]
    assert ours
    for tool in ours:
        signature = inspect.signature(find_tool(tool["command"][1]))
        signature.bind(**{row["name"]: None for row in tool.get("parameters", [])})


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_searched_and_edited_as_it_was_saved(
    tmp_path, encoding, newline
):
    file = tmp_path / "a.txt"
    file.write_text("café\ntwo\nthree\n", encoding, newline=newline)
    assert files.read_file(str(file)) == "1\tcafé\n2\ttwo\n3\tthree"
    assert files.search("^caf.$", str(tmp_path)) == f"{file}:1: café"
    files.edit_file(str(file), "2\n3", "two\nthree")
    assert file.read_bytes() == "café\n2\n3\n".replace("\n", newline).encode(encoding)


def test_a_latin_1_byte_survives_an_edit(tmp_path):
    file = tmp_path / "a.txt"
    file.write_bytes(b"caf\xe9\nold\n")
    assert files.read_file(str(file)) == "1\tcaf\ufffd\n2\told"
    files.edit_file(str(file), "new", "old")
    assert file.read_bytes() == b"caf\xe9\nnew\n"


def test_a_binary_file_is_not_read_as_text(tmp_path):
    (tmp_path / "a.png").write_bytes(b"a\0b")
    with pytest.raises(ToolError, match="a.png is a binary file"):
        files.read_file(str(tmp_path / "a.png"))
    assert files.search("a", str(tmp_path)) == "Nothing matches."


@pytest.mark.parametrize(
    ("old_text", "cause"),
    [("", "exists; give old_text"), ("b", "occurs 0 times"), ("a", "occurs 2 times")],
)
def test_an_edit_must_name_one_place(tmp_path, old_text, cause):
    (tmp_path / "a.txt").write_text("a a")
    with pytest.raises(ToolError, match=cause):
        files.edit_file(str(tmp_path / "a.txt"), "c", old_text)
    assert (tmp_path / "a.txt").read_text() == "a a"


def test_a_note_to_remember_is_measured_in_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "FILE", tmp_path / "memory.json")
    memory.FILE.write_text("{}")
    note = "é" * 2048
    assert json.loads(memory.remember(note)) == {"notes": [note]}
    with pytest.raises(ToolError, match="from 1 to 4096 bytes"):
        memory.remember(note + "x")
