import socket
import subprocess
import sys

import httpx
import pytest

from tests.support.sealed import sealed
from tests.support.units import publish


def test_nothing_connects_while_sealed():
    with socket.create_server(("127.0.0.1", 0)) as own:
        own.setblocking(False)
        address = own.getsockname()
        with sealed():
            with pytest.raises(httpx.ConnectError, match="sealed"):
                httpx.get(f"http://127.0.0.1:{address[1]}", trust_env=False)
            with socket.socket() as plain, pytest.raises(PermissionError):
                plain.connect(address)
        with pytest.raises(BlockingIOError):
            own.accept()
        socket.create_connection(address).close()


@pytest.mark.once
def test_no_program_starts_while_sealed(admin):
    code = {"language": "python", "content": "def run(inputs):\n    return 1"}
    path = f"/wisunits/{publish(admin, layer_1={'code': code})}/execute"
    with sealed():
        with pytest.raises(PermissionError):
            subprocess.run([sys.executable, "-c", ""])
        assert "sealed" in admin.request("POST", path, {}).error["message"]
    assert admin.post(path)["outputs"] == 1
