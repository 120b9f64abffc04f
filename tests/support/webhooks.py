"""Discord and ntfy on loopback. Each refuses what its documentation says that it refuses."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

WEBHOOK_TOKEN = "planted-webhook-token"
TOPIC = "planted-ntfy-topic"


class Webhook:
    def __init__(self):
        self.received = []  # every request
        self.accepted = []
        self.replies = []  # status, body and headers for the next requests
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["content-length"])))
                request = SimpleNamespace(path=self.path, headers=self.headers, body=body)
                outer.received.append(request)
                usual = (200 if outer.is_valid(request) else 400, {"id": "1"}, {})
                status, reply, headers = outer.replies.pop(0) if outer.replies else usual
                if status == 200:
                    outer.accepted.append(request)
                self.send_response(status)
                for name, value in {"Content-Type": "application/json", **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.origin = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class Discord(Webhook):
    @property
    def url(self):
        return f"{self.origin}/api/webhooks/123/{WEBHOOK_TOKEN}"

    def is_valid(self, request):
        return 0 < len(request.body["content"]) <= 2000

    def titles(self):
        return [re.match(r"\*\*.*?: (.*)\*\*", r.body["content"])[1] for r in self.accepted]


class Ntfy(Webhook):
    def is_valid(self, request):
        is_topic = re.fullmatch(r"[-_A-Za-z0-9]{1,64}", request.body["topic"])
        return request.path == "/" and is_topic and len(request.body["message"].encode()) <= 4096

    def titles(self):
        return [r.body["title"].removeprefix("Perplexity Tray: ") for r in self.accepted]
