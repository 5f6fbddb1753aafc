"""A local server that speaks the chat protocol from a script.

Each request takes the script's next entry: one of the replies below, or a function from the
request's body to one.
"""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-chat-server-key"
MODEL = "scripted-1"


@dataclass
class Says:
    text: str = ""
    # Pairs of a name and arguments. Arguments that are text are sent as they are.
    calls: list = field(default_factory=list)
    reasoning: str = ""
    tokens: tuple | None = (100, 10)
    finish_reason: str | None = "stop"
    streams: bool = True
    # The reply stops after its text until this is set.
    until: threading.Event | None = None
    # More fields for the last chunk of a stream.
    extra: dict = field(default_factory=dict)


@dataclass
class Fails:
    status: int
    message: str = "No."
    headers: dict = field(default_factory=dict)


@dataclass
class Raw:
    body: str
    content_type: str = "text/event-stream"
    # Sent again and again after the body, until the client hangs up.
    filler: str = ""


def calls(name, why="", /, **arguments):
    return Says(why, [(name, arguments)])


def gives(value):
    return Says(json.dumps(value))


class ChatServer:
    def __init__(self, *script):
        self.script, self.requests, self.headers = list(script), [], []
        self._held = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.chat = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self.env = {"WISHUB_LLM_URL": self.url, "WISHUB_LLM_MODEL": MODEL, "WISHUB_LLM_KEY": KEY}
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for event in self._held:
            event.set()
        self._server.shutdown()
        self._server.server_close()

    def will(self, *replies):
        self.script += replies

    def set_in(self, settings):
        """Make it the model of the hub in this process."""
        for name, value in self.env.items():
            setattr(settings, name, value)

    def heard(self, index=-1):
        """All the text of one request's messages."""
        return "\n".join(message["content"] for message in self.requests[index]["messages"])

    def _next(self, body, headers):
        self.requests.append(body)
        self.headers.append(headers)
        reply = self.script.pop(0) if self.script else Fails(410, "The script has ended.")
        reply = reply(body) if callable(reply) else reply
        if getattr(reply, "until", None):
            self._held.append(reply.until)
        return reply


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_chat = self.path == "/v1/chat/completions"
        reply = self.server.chat._next(body, self.headers) if is_chat else Fails(404)
        with suppress(ConnectionError):
            if isinstance(reply, Fails):
                error = json.dumps({"error": {"message": reply.message}})
                self._begin(reply.status, "application/json", reply.headers, error)
            elif isinstance(reply, Raw):
                self._begin(200, reply.content_type, {}, reply.body)
                for _ in range(500 if reply.filler else 0):
                    self.wfile.write(reply.filler.encode())
                    time.sleep(0.01)
            elif body.get("stream") and reply.streams:
                self._stream(reply)
            else:
                message = {"role": "assistant", "content": reply.text, "tool_calls": _calls(reply)}
                choice = {"index": 0, "message": message, "finish_reason": _reason(reply)}
                whole = {"object": "chat.completion", "choices": [choice], "usage": _usage(reply)}
                self._begin(200, "application/json", {}, json.dumps(whole))

    def log_message(self, *arguments):
        pass

    def _begin(self, status, content_type, headers, body=""):
        self.send_response(status)
        for name, value in {"Content-Type": content_type, **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def _stream(self, reply):
        self._begin(200, "text/event-stream", {})
        for name, text in ("reasoning_content", reply.reasoning), ("content", reply.text):
            for piece in _pieces(text):
                self._delta({name: piece})
        if reply.until:
            reply.until.wait()
        for index, call in enumerate(_calls(reply)):
            opening = call | {"index": index, "function": call["function"] | {"arguments": ""}}
            self._delta({"tool_calls": [opening]})
            for piece in _pieces(call["function"]["arguments"]):
                self._delta({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
        if reply.finish_reason:
            self._delta({}, _reason(reply))
            self._chunk(choices=[], usage=_usage(reply), **reply.extra)
            self.wfile.write(b"data: [DONE]\n\n")

    def _delta(self, delta, finish_reason=None):
        self._chunk(choices=[{"index": 0, "delta": delta, "finish_reason": finish_reason}])

    def _chunk(self, **fields):
        chunk = {"id": "c", "object": "chat.completion.chunk", "created": 0, "model": MODEL}
        self.wfile.write(f"data: {json.dumps(chunk | fields)}\n\n".encode())


def _calls(reply):
    return [
        {
            "id": f"call_{index}",
            "type": "function",
            "function": {
                "name": name,
                "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
            },
        }
        for index, (name, arguments) in enumerate(reply.calls)
    ]


def _reason(reply):
    return "tool_calls" if reply.calls and reply.finish_reason == "stop" else reply.finish_reason


def _usage(reply):
    return reply.tokens and {"prompt_tokens": reply.tokens[0], "completion_tokens": reply.tokens[1]}


def _pieces(text):
    size = max(7, len(text) // 12)
    return [text[start : start + size] for start in range(0, len(text), size)]
