"""A stand-in for an OpenAI-compatible model, and the replies that it can give."""

import json
from collections.abc import Callable
from typing import Any

from loopback import Reply, serve

Messages = list[dict[str, Any]]


def say(content: str | None, **message: object) -> Reply:
    choice = {
        "message": {"role": "assistant", "content": content, **message},
        "finish_reason": "stop" if content else "tool_calls",
    }
    usage = {"prompt_tokens": 100, "completion_tokens": 10}
    return Reply(json.dumps({"choices": [choice], "usage": usage}).encode())


def raw_call(name: str, arguments: str) -> Reply:
    function = {"name": name, "arguments": arguments}
    return say(None, tool_calls=[{"id": "1", "type": "function", "function": function}])


def call(name: str, **arguments: object) -> Reply:
    return raw_call(name, json.dumps(arguments))


PLAN = call("plan", steps=[{"title": "look around", "tool": "read_file"}])
FINISH = call("finish", summary="All done.")
NO_CONCERNS = say('{"verdict": "none"}')


def is_audit(messages: Messages) -> bool:
    return bool(messages[0]["content"].startswith("You audit"))


def serve_model(answer: Callable[[Messages], Reply | None]) -> dict[str, str]:
    """Returns the planner's settings. An answer of None drops the connection."""
    port = serve(lambda _, body: answer(json.loads(body)["messages"]))
    return {
        "AGENT_VAULT_LLM_URL": f"http://127.0.0.1:{port}/v1",
        "AGENT_VAULT_LLM_MODEL": "scripted",
        "AGENT_VAULT_LLM_CONCURRENCY": "8",
    }
