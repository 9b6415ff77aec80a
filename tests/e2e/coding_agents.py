"""How a model drives each real coding agent, and a small agent that tests can program."""

import json

from models import Call, Turn

APIS = {"codex": "responses", "aider": "chat", "claude": "anthropic"}


def shell(agent, *commands, text=None):
    """One turn that runs these commands. aider runs none that a model gives."""
    name, key = {"codex": ("exec_command", "cmd"), "claude": ("Bash", "command")}[agent]
    # Codex returns early from a longer command, and the model has to poll it.
    more = {"yield_time_ms": 30000} if agent == "codex" else {}
    calls = [Call(name, {key: command} | more) for command in commands]
    return Turn(text, calls, reasoning="First the facts.")


def whole_file(path, content, text):
    """An edit, as aider asks for it of a model that it does not know."""
    fence = "````" if "```" in content else "```"
    return Turn(f"{text}\n\n{path}\n{fence}\n{content}{fence}\n")


def fixing(agent, path, before, old, new, test, summary):
    """The turns of a strong model: a red test, a failed search, the edit and a green test."""
    if agent == "aider":
        return [
            Turn(f"Please add {path} to the chat."),
            whole_file(path, before.replace(old, new), summary),
        ]
    if agent == "codex":
        lines = [
            *("-" + x for x in old.split("\n")),
            *("+" + x for x in new.split("\n")),
        ]
        patch = "\n".join(["*** Begin Patch", f"*** Update File: {path}", "@@", *lines])
        edits = [shell(agent, f"apply_patch <<'EOF'\n{patch}\n*** End Patch\nEOF")]
    else:
        file = {"file_path": f"/repo/{path}"}
        edit = file | {"old_string": old, "new_string": new}
        edits = [Turn(calls=[Call("Read", file)]), Turn(calls=[Call("Edit", edit)])]
    return [
        shell(agent, test, text="I will run the tests first."),
        shell(agent, "rg no_such_name", f"wc -l {path}", "git log --oneline -3"),
        *edits,
        shell(agent, f"{test} && git status --short"),
        Turn(summary),
    ]


_PROBE = """
import http.client, json, os, subprocess, sys, threading, time

PATH = {"chat": "chat/completions", "anthropic": "messages"}.get(sys.argv[1], sys.argv[1])
LIST = "input" if sys.argv[1] == "responses" else "messages"
PORT = int(os.environ["RELAY"].rpartition(":")[2])
PROMPT = sys.stdin.read()

def send(body, headers={}, path="/v1/" + PATH, method="POST"):
    connection = http.client.HTTPConnection("127.0.0.1", PORT)
    connection.request(method, path, body if isinstance(body, bytes) else json.dumps(body), headers)
    return connection.getresponse()

def request(*texts, **more):
    said = [{"role": "user", "content": text} for text in texts or ["Hello."]]
    counted = {"stream_options": {"include_usage": True}} if sys.argv[1] == "chat" else {}
    return {"model": os.environ["MODEL"], LIST: said, "stream": True} | counted | more

def ask(*texts, **more):
    response = send(request(*texts, **more))
    return response.status, response.read().decode()

def sh(script):
    return subprocess.run(script, shell=True).returncode

def show(value):
    print(json.dumps(value), flush=True)

exec(PROMPT.rpartition("\\nThe task:\\n")[2])
"""


def add_probe(vault, api, name="probe", more=""):
    """An agent that runs its task's text as Python, beside the helpers above."""
    vault.write(
        f"agents/{name}.toml",
        f'description = "A probe"\napi = "{api}"\nversion = "1"\n{more}\n'
        f'command = ["python3", "/input/agent-main.py", "{api}"]\n'
        'environment = { RELAY = "{relay}", MODEL = "{model}" }\n'
        f'files = {{ "main.py" = {json.dumps(_PROBE)} }}\n',
    )
    vault.run("agent", "add", name)


def submit(vault, agent, task, *options, code=0):
    done = vault.run(
        "--json", "submit", task, "--agent", agent, "--wait", *options, code=None
    )
    task = json.loads(done.stdout)
    assert code in (None, done.returncode), (
        task.get("error"),
        task.get("proposal"),
        task.get("blocks"),
    )
    return task


def runs(task):
    return [step for step in task["steps"] if step["tool"]]


def output(vault, task, stream="stdout"):
    """Of the agent's last run."""
    kept = runs(task)[-1]["result"][stream]["kept"]
    path = kept and f"/blob/{task['task_id']}/{kept['hash']}"
    return vault.http("GET", path).json["text"] if kept else ""


def shown(vault, task):
    lines = output(vault, task).splitlines()
    assert runs(task)[-1]["exit_code"] == 0, output(vault, task, "stderr")
    return [json.loads(line) for line in lines]


def programs(vault, task):
    events = vault.json("timeline", task["task_id"], "--all")["events"]
    return [event["program"] for event in events if event["kind"] == "program"]
