"""Mail and HTTP servers on loopback, and a way to empty the outbox in this process."""

import email
import email.policy
import io
import json
import logging
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from aiosmtpd.controller import Controller

from apps.notifications import selectors, sending
from tests.support.hub import free_port


class Mailbox:
    """`reply` is the server's answer to each recipient."""

    def __init__(self):
        self.port, self.mails, self.reply, self._server = free_port(), [], "250 OK", None
        self.url = f"smtp://127.0.0.1:{self.port}"

    def start(self, **options):
        self._server = Controller(self, hostname="127.0.0.1", port=self.port, **options)
        self._server.start()

    def stop(self):
        if self._server:
            self._server.stop()
            self._server = None

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return self.reply

    async def handle_DATA(self, server, session, envelope):
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        mail.recipients = envelope.rcpt_tos
        self.mails.append(mail)
        return "250 OK"


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.posts.append(
            SimpleNamespace(
                path=self.path, headers=dict(self.headers), body=body, json=json.loads(body)
            )
        )
        self.send_response(self.server.status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(self.path.encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def _addresses(settings, monkeypatch):
    settings.WISHUB_BASE_URL = "https://hub.example"
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def log(caplog):
    """All that reaches the root logger. `caplog` also hears loggers that are cut off from it."""
    caplog.set_level(logging.DEBUG)
    handler = logging.StreamHandler(io.StringIO())
    logging.root.addHandler(handler)
    yield handler.stream
    logging.root.removeHandler(handler)


@pytest.fixture
def stopped_mailbox(settings):
    box = Mailbox()
    settings.WISHUB_SMTP_URL = box.url
    yield box
    box.stop()


@pytest.fixture
def mailbox(stopped_mailbox):
    stopped_mailbox.start()
    return stopped_mailbox


@pytest.fixture
def receiver():
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.posts, server.status = [], 200
        server.host = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


class Outbox:
    def __init__(self, admin):
        self.admin = admin

    def add(self, kind, **fields):
        return self.admin.post("/notifications/channels", name=kind, kind=kind, **fields)

    def send(self):
        for channel_id in selectors.channels_with_work():
            sending.send_due(channel_id)

    def rows(self, *names):
        """Oldest first, and only the named fields if any are named."""
        items = self.admin.get("/notifications/deliveries?limit=100")["items"][::-1]
        return [tuple(row[name] for name in names) for row in items] if names else items

    def retry(self, row):
        return self.admin.request("POST", f"/notifications/deliveries/{row['delivery_id']}/retry")


@pytest.fixture
def outbox(admin, agent):
    admin.patch("/people/admin", email="admin@example.org")
    return Outbox(admin)


@pytest.fixture
def ask(run):
    """Opens a confirmation, and returns its id."""

    def ask(path="/a", **fields):
        return run.propose("delete_file", {"path": path}, **fields)["approval_id"]

    return ask
