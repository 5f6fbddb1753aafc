import os
import socket
import subprocess
import threading
from concurrent.futures import Future

import pytest

from tests.client.desk import Desk
from tests.client.proxied import SampleServer
from wishub.client import Hub
from wishub.client._rest import Rest
from wishub.client._socket import Socket


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def desk(hub, tmp_path):
    return Desk(hub, tmp_path)


@pytest.fixture
def client(request, desk, monkeypatch):
    """A client that has only the socket or, if the test asks for it, only REST."""
    if getattr(request, "param", "socket") == "rest":
        real = Socket.open

        # The hub refuses this handshake with a 403, as a firewall would.
        def barred(url, key, **options):
            return real(url, "barred", **options)

        monkeypatch.setattr(Socket, "open", barred)
    else:
        monkeypatch.delattr(Rest, "request")
    with Hub(desk.url, desk.key) as client:
        yield client


@pytest.fixture
def nowhere():
    """The address of a port that is ours and refuses connections."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture
def server(tmp_path):
    return SampleServer(tmp_path)


@pytest.fixture
def later():
    """Calls a function on a thread that a failed test does not have to wait for."""

    def start(function, *args, **kwargs):
        future = Future()

        def work():
            try:
                future.set_result(function(*args, **kwargs))
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        return future

    return start


@pytest.fixture
def serve(client, later):
    """Starts a worker, which is stopped before its client is closed."""
    serving = {}

    def start(worker):
        serving[worker] = later(worker.serve)
        return worker

    yield start
    for worker, served in serving.items():
        worker.stop()
        worker.stop()
        served.result(30)


@pytest.fixture
def spawn(desk):
    """Starts a program as the desk's agent."""
    processes = []

    def start(*command, environment=(), **options):
        env = os.environ | desk.environment | dict(environment)
        process = subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True, **options)
        processes.append(process)
        return process

    yield start
    for process in processes:
        with process:
            process.kill()
