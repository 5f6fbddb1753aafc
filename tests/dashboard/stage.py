"""Shows a tour's views in the browser, with the real static files and headers, and audits them."""

import json
import mimetypes
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from django.contrib.staticfiles import finders

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 800}
_ABOUT_COLOUR = ["color-contrast", "link-in-text-block"]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        stage, path = self.server.stage, self.path.partition("?")[0]
        if not path.startswith("/static/"):
            return self.replay(stage.view.pages[stage.language])
        file = stage.axe if path == "/static/axe.js" else finders.find(path[len("/static/") :])
        if not file:
            return self.send_error(404)
        headers = {"Content-Type": mimetypes.guess_type(path)[0], "Cache-Control": "max-age=600"}
        return self.answer(200, headers, Path(file).read_bytes())

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.replay(self.server.stage.view.replies[self.server.stage.language])

    def replay(self, response):
        self.answer(response.status_code, response.headers, response.content)

    def answer(self, status, headers, content):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


class Stage:
    def __init__(self, page, url, axe):
        self.page, self.url, self.axe = page, url, axe
        self.is_connected, self._said, self._frame = True, [], None
        page.add_init_script(path=Path(__file__).with_name("audit.js"))
        page.on("console", lambda said: said.type == "error" and self._said.append(said.text))
        page.route_web_socket("**/ws/v1", self._accept)

    def _accept(self, socket):
        def confirm(message):
            if self.is_connected:
                topic = json.loads(message)["topic"]
                socket.send(json.dumps({"type": "response", "topic": topic, "payload": {}}))
            else:
                socket.close()

        socket.on_message(confirm)

    def show(self, view, language):
        """Loading costs more than the rest, so pages with the same frame share one load."""
        self.view, self.language = view, language
        html = view.pages[language].text
        is_live = 'id="connection"' in html
        frame = re.findall(r'/static/[^"#]*"|id="watch"|<html.*', html), self.is_connected
        if is_live and frame == self._frame:
            self.page.evaluate("html => audit.swap(html)", html)
        else:
            self.page.goto(self.url + view.path)
            self.page.add_script_tag(url="/static/axe.js")
            if is_live:
                self.page.wait_for_selector("#connection:not([data-state=connecting])")
        self._frame = frame
        if view.action:
            self.page.evaluate("action => audit.send(action)", view.action)

    def audit(self, view, language):
        self.page.emulate_media(color_scheme="light")
        self.show(view, language)
        found = self.page.evaluate("""async () => {
            audit.unfold();
            return [...audit.overflow(), ...await audit.barriers()];
        }""")
        self.page.emulate_media(color_scheme="dark")
        dark = self.page.evaluate("only => audit.barriers(only)", _ABOUT_COLOUR)
        return found + [f"dark: {each}" for each in dark] + self.console_errors()

    def console_errors(self):
        """Except that the browser and htmx each log the status of a refusal."""
        status = (self.view.replies or self.view.pages)[self.language].status_code
        expected = f"with a status of {status} ", f"Response Status Error Code {status} "
        said, self._said = self._said, []
        return [text for text in said if not any(each in text for each in expected)]


@contextmanager
def staged(page, axe):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.stage = Stage(page, f"http://127.0.0.1:{server.server_port}", axe)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server.stage
        finally:
            server.shutdown()
