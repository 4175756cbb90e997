"""A local server that answers as OpenAI's two APIs do, with what the test tells it to."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from integrations.models import HubSettings
from tests.factories import saved


def _calls(turn, number):
    for place, (name, arguments) in enumerate([] if isinstance(turn, str) else turn):
        written = arguments if isinstance(arguments, str) else json.dumps(arguments)
        yield f"call_{number}_{place}", {"name": name, "arguments": written}


def _completion(turn, number=0):
    message = {"role": "assistant", "content": turn if isinstance(turn, str) else None}
    if calls := [{"id": key, "type": "function", "function": call} for key, call in _calls(turn, number)]:
        message["tool_calls"] = calls
    choice = {"index": 0, "finish_reason": "tool_calls" if calls else "stop", "message": message}
    return {"object": "chat.completion", "choices": [choice]}


def _response(turn, number):
    output = [{"type": "reasoning", "id": f"rs_{number}", "summary": []}]
    output += [
        {"type": "function_call", "id": f"fc_{key}", "call_id": key, **call}
        for key, call in _calls(turn, number)
    ]
    if isinstance(turn, str):
        content = [{"type": "output_text", "text": turn, "annotations": []}]
        output.append({"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content})
    return {"object": "response", "status": "completed", "output": output}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append((self.path, self.headers, body))
        self.server.may_answer.wait(30)
        status, content, headers = self.server.reply
        if self.server.turns:
            write = _response if self.path.endswith("/responses") else _completion
            status, content = 200, json.dumps(write(self.server.turns.pop(0), len(self.server.requests)))
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content.encode())

    def log_message(self, *args):
        pass


class ScriptedAi(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.turns = []  # answered first, in order: each a text, or a list of (tool, arguments)
        self.may_answer = threading.Event()
        self.may_answer.set()
        self.says("Opens a work order.")

    def says(self, text):
        self.answers(200, json.dumps(_completion(text)))

    def answers(self, status, content="", headers=None):
        self.reply = (status, content, headers or {})

    def configure(self, **fields):
        hub = HubSettings.load()
        working = {"ai_base_url": self.url, "ai_model": "scripted", "ai_tool_description_enabled": True}
        for name, value in (working | fields).items():
            setattr(hub, name, value)
        return saved(hub)

    def handle_error(self, request, client_address):
        """A client that gave up waiting is part of some tests."""


@contextmanager
def scripted_ai():
    with ScriptedAi() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.may_answer.set()
            server.shutdown()
