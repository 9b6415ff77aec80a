"""A provider for coding agents, which keeps each request exactly as it came."""

import json
from typing import NamedTuple

from models.api import Refusal, require
from models.meter import Usage
from models.script import Conversation
from models.server import AUDIT_INSTRUCTIONS, KEY, Handler, ScriptedModel

# Agents' requests are not held to the fields that the vault's own may use.
_UNREAD = Conversation("", [], [], None, [])


class Received(NamedTuple):
    path: str
    headers: dict
    body: bytes
    port: int


class AgentsHandler(Handler):
    def do_POST(self):
        model, api = self.server, self.server.api
        body = self.rfile.read(int(self.headers["Content-Length"]))
        request = json.loads(body)
        try:
            holds = self.path.removesuffix("?beta=true") == api.base + api.path
            require(holds, f"Not found: {self.path}", status=404)
            api.authenticate(self.headers, KEY)
            api.check_model(request)
        except Refusal as refusal:
            return self.refuse(request, refusal)
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = model.take(Received(self.path, headers, body, self.client_address[1]))
        if callable(reply):
            reply = reply(self, request)
        return reply and self.answer(request, _UNREAD, reply)

    def send_head(self, status, *headers):
        """Real providers keep a connection open."""
        self.send_response(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()

    def send_stream(self, events, is_cut=False):
        super().send_stream(events, is_cut)
        self.close_connection |= is_cut


class Provider(ScriptedModel):
    """A callable in its script takes the handler and the request, and may answer by itself."""

    def __init__(self, api):
        super().__init__(api)
        self.RequestHandlerClass = AgentsHandler
        self.play()

    def play(self, *script, prompt_tokens=100):
        """Each reply but an audit's is charged so many tokens, and 10 for itself."""
        self.script, self.received, self.audits = list(script), [], []
        self.meter.measure = lambda _, turn: Usage(
            100 if turn is self.opinion else prompt_tokens, 10, 0, 0, 0
        )

    def take(self, received):
        with self.lock:
            if f'"{AUDIT_INSTRUCTIONS}'.encode() in received.body:
                self.audits.append(received)
                return self.opinion
            self.received.append(received)
            return self.script.pop(0) if len(self.script) > 1 else self.script[0]

    def told(self, index=-1):
        """That request, with its escapes undone far enough to search it."""
        return self.received[index].body.decode().replace("\\n", "\n")
