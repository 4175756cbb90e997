"""A local server that answers as OpenAI's Chat Completions does, with what the test tells it to."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from integrations.models import HubSettings
from tests.factories import saved


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append((self.path, self.headers, body))
        self.server.may_answer.wait(30)
        status, content, headers = self.server.reply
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
        self.may_answer = threading.Event()
        self.may_answer.set()
        self.says("Opens a work order.")

    def says(self, text):
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
        self.answers(200, json.dumps({"object": "chat.completion", "choices": [choice]}))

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
