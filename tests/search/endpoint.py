"""An OpenAI-compatible embeddings endpoint that knows a few topics in two languages."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOPICS = [("mail", "letter", "邮件"), ("invoice", "bill", "账单"), ("backup", "snapshot", "备份")]


def _embedding(text):
    topics = [float(any(word in text.lower() for word in words)) for words in TOPICS]
    return [*topics, float(not any(topics))]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.calls.append((self.path, self.headers["Authorization"], body))
        self.server.answering.wait()
        items = [{"index": n, "embedding": _embedding(t)} for n, t in enumerate(body["input"])]
        status, content = self.server.fault or (200, json.dumps({"data": items[::-1]}))
        self.send_response(400 if "unspeakable" in str(body).lower() else status)
        self.end_headers()
        self.wfile.write(content.encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def serving():
    """Set `fault` to a status and a body, or clear `answering` to make it hang."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        server.calls, server.fault, server.answering = [], None, threading.Event()
        server.answering.set()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.answering.set()
            server.shutdown()
