"""A TCP relay in front of the test hub, which can be cut and can change what it carries."""

import socket
import threading
from contextlib import suppress


class Wire:
    def __init__(self, hub, change=lambda data: data):
        self._port, self._change = hub.port, change
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._open = []
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.down = False
        self.refused = 0

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *exc_info):
        self._open.append(self._listener)
        self.cut()

    def cut(self):
        self.down = True
        while self._open:
            with self._open.pop() as end, suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                if self.down:
                    self.refused += 1
                    near.close()
                    continue
                far = socket.create_connection(("127.0.0.1", self._port))
                self._open += [near, far]
                for ends in ((near, far, self._change), (far, near, bytes)):
                    threading.Thread(target=_pump, args=ends, daemon=True).start()


def without_websockets(data):
    return data.replace(b"Upgrade: websocket", b"X-Dropped: yes")


def _pump(source, target, change):
    with suppress(OSError):
        while data := source.recv(65536):
            target.sendall(change(data))
        target.shutdown(socket.SHUT_WR)
