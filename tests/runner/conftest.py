import importlib
import socket
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
import uvicorn

from apps.inference import chat
from apps.runner import hosting, loop, servers, turns
from apps.scheduling.services import clock
from tests.support.api import eventually
from tests.support.chat import ChatServer
from tests.support.clock import later

HEADERS = {"X-Key": "open-sesame"}


class Hosted:
    """The hosted agent in this process. `work` does what its sweep and Celery would."""

    def __init__(self, admin):
        self.admin, self.name = admin, hosting.ID

    def submit(self, prompt="Do it.", **terms):
        task = self.admin.post("/tasks", agent_type="hosted", task_data={"prompt": prompt}, **terms)
        self.task_id = task["task_id"]
        return self.work()

    def work(self):
        turns.claim()
        turns.wake_for_undos()
        for _turn in range(5):
            for run_id in list(turns.due().values_list("pk", flat=True)):
                loop.work_on(run_id)
        assert not turns.due().exists()
        task = self.admin.get(f"/tasks/{self.task_id}")
        self.id = task["run_id"]
        return task

    def retry_when_due(self):
        with later(seconds=10):
            clock.end_what_is_due()
        return self.work()

    def add_server(self, name, *, verified=True, **target):
        self.admin.put(f"/mcp-servers/{name}", **target)
        servers.check(name)
        if verified:
            self.admin.post(f"/agents/{self.name}/tools/verify")
        return next(s for s in self.admin.get("/mcp-servers")["items"] if s["name"] == name)

    def control(self, command, **fields):
        self.admin.control(self, command, **fields)
        return self.work()

    def asked(self, kind="action"):
        [request] = self.admin.pending(self, kind)
        return request

    def decide(self, decision="approve", kind="action", **fields):
        self.admin.decide(self.asked(kind)["approval_id"], decision, **fields)
        return self.work()

    def actions(self):
        found = self.admin.get(f"/runs/{self.id}/actions?limit=100")["items"]
        return sorted(found, key=lambda action: action["created_at"])

    def events(self, kind):
        found = self.admin.get(f"/runs/{self.id}/events?limit=100")["items"]
        return [event for event in found if event["kind"] == kind]


@pytest.fixture
def model(settings, monkeypatch):
    monkeypatch.setattr(chat, "sleep", lambda seconds: None)
    with ChatServer() as server:
        server.set_in(settings)
        settings.WISHUB_LLM_TOOL_CALLS = "native"
        yield server


@pytest.fixture
def hosted(admin, model):
    assert admin.get("/hosted-agent")["is_ready"]
    admin.patch(f"/agents/{hosting.ID}", level="confirm")
    return Hosted(admin)


@pytest.fixture
def stdio_store(tmp_path):
    book = tmp_path / "book"
    book.touch()
    command = [sys.executable, str(Path(__file__).with_name("store_server.py"))]
    return SimpleNamespace(
        target={"command": command, "env": {"BOOK": str(book)}},
        lines=lambda: book.read_text().splitlines(),
    )


@pytest.fixture(scope="session")
def http_store(tmp_path_factory):
    """On a thread, since a process takes a second to start."""
    module = importlib.import_module("tests.runner.store_server")
    module.BOOK = tmp_path_factory.mktemp("store") / "book"
    listener = socket.create_server(("127.0.0.1", 0))
    app = module.guarded(module.server.streamable_http_app())
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, interface="asgi3"))
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    eventually(lambda: server.started)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
    yield SimpleNamespace(
        module=module, url=url, lines=lambda: module.BOOK.read_text().splitlines()
    )
    server.should_exit = True
    thread.join()


@pytest.fixture
def store(hosted, http_store):
    http_store.module.BOOK.write_text("")
    server = hosted.add_server("store", url=http_store.url, headers=HEADERS)
    assert server["status"] == "ready", server
    return http_store
