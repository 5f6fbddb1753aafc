import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest


class Site(ThreadingHTTPServer):
    """Answers with a count of its requests. `/to/URL` redirects, and `/slow` never ends."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.seen, self.closing = [], threading.Event()
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.server.seen.append((self.command, self.path, self.headers, body))
        is_redirect = self.path.startswith("/to/")
        self.send_response(302 if is_redirect else 200)
        if is_redirect:
            self.send_header("Location", unquote(self.path[4:]))
        self.end_headers()
        try:
            while self.path == "/slow" and not self.server.closing.wait(0.05):
                self.wfile.write(b" ")
            padding = " " * (2 << 20) if self.path == "/large" else ""
            self.wfile.write((json.dumps({"count": len(self.server.seen)}) + padding).encode())
        except ConnectionError:
            pass

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def make_site():
    sites = []

    def make(tls=None):
        sites.append(site := Site())
        if tls:
            site.socket = tls.wrap_socket(site.socket, server_side=True)
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        return site

    yield make
    for site in sites:
        site.closing.set()
        site.shutdown()
        site.server_close()


@pytest.fixture
def site(make_site):
    return make_site()


@pytest.fixture(params=["monty", pytest.param("bubblewrap", marks=pytest.mark.needs("bubblewrap"))])
def kind(request):
    """Each sandbox in turn."""
    return request.param
