"""An OpenAI-compatible server that follows a script.

It refuses whatever the strictest of OpenAI, Ollama, vLLM and LM Studio would.
"""

import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "test-key-that-must-stay-in-the-planner"


def say(content, finish_reason="stop", **message):
    choice = {
        "message": {"role": "assistant", "content": content, **message},
        "finish_reason": finish_reason,
    }
    return 200, {
        "choices": [choice],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10},
    }


def raw_call(name, arguments):
    function = {"name": name, "arguments": arguments}
    return say(
        None,
        "tool_calls",
        tool_calls=[{"id": "", "type": "function", "function": function}],
    )


def call(name, **arguments):
    return raw_call(name, json.dumps(arguments))


def run(command):
    return call("run_command", command=command)


PLAN = call("plan", steps=[{"title": "look around", "tool": "run_command"}])
FINISH = call("finish", summary="All done.")


def check(request):
    assert request["model"] == "scripted", "unknown model"
    assert request.get("tools") != [], "tools is empty"
    for tool in request.get("tools", []):
        assert re.fullmatch(r"[\w-]{1,64}", tool["function"]["name"])
        assert tool["function"]["parameters"]["type"] == "object"
    owed = []
    for message in request["messages"]:
        assert isinstance(message["content"], str), "content is not a string"
        if message["role"] == "tool":
            assert message["tool_call_id"] == owed.pop(0), "a result has no call"
            continue
        assert not owed, "a call has no result"
        for tool_call in message.get("tool_calls", []):
            assert tool_call["id"], "a call has no id"
            assert isinstance(json.loads(tool_call["function"]["arguments"]), dict)
            owed.append(tool_call["id"])
    assert not owed and request["messages"][-1]["role"] in ("user", "tool")


class ScriptedModel(ThreadingHTTPServer):
    """Gives the replies in `script` in turn, and then the last one for ever."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.requests, self.times, self.violations = [], [], [], []
        self.audits, self.opinion = [], say('{"verdict": "none"}')
        self.settings = {
            "llm_url": f"http://127.0.0.1:{self.server_port}/v1",
            "llm_model": "scripted",
            "llm_key": KEY,
        }

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def reply_to(self, request):
        if request["messages"][0]["content"].startswith("You audit"):
            self.audits.append(request)
            return self.opinion
        self.requests.append(request)
        self.times.append(time.monotonic())
        return self.script.pop(0) if len(self.script) > 1 else self.script[0]

    def told(self, index):
        return self.requests[index]["messages"][-1]["content"]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server
        try:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            assert self.path == "/v1/chat/completions", "wrong path"
            assert self.headers["Authorization"] == f"Bearer {KEY}", "wrong key"
            assert self.headers["Content-Type"] == "application/json"
            check(request)
            reply = model.reply_to(request)
            status, body, *headers = reply() if callable(reply) else reply
        except (AssertionError, LookupError, ValueError) as error:
            model.violations.append(repr(error))
            status, body, headers = 400, {"error": {"message": repr(error)}}, []
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in [*headers, ("Content-Length", len(data))]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
