"""Runs the hub's services from a resolved Compose file on stdin, against CI's own servers."""

import json
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from tests.support.api import eventually
from tests.support.hub import Hub

services = json.load(sys.stdin)["services"]
entrypoint = re.search(r"^ENTRYPOINT (.*)", Path("Dockerfile").read_text(), re.MULTILINE)
assert entrypoint
assert json.loads(entrypoint[1]) == ["wishub"]

with tempfile.TemporaryDirectory() as folder:
    hub = Hub(Path(folder), production=True)

    def here(words: list[str]) -> list[str]:
        return [w.replace("0.0.0.0", "127.0.0.1").replace("8000", str(hub.port)) for w in words]

    try:
        for name in "web", "worker":
            # The addresses of the database and of Redis are the only settings that differ.
            hub.env = services[name]["environment"] | hub.env
            print("Running wishub", shlex.join(services[name]["command"]))
            hub.spawn(*here(services[name]["command"]))
        probe = [sys.executable, *here(services["web"]["healthcheck"]["test"][2:])]
        eventually(lambda: subprocess.run(probe, capture_output=True).returncode == 0, 90)
        health = eventually(lambda: (data := hub.api("").get("/health"))["sweeping"] and data)
        assert (health["database"], health["deployment"]) == ("postgresql", "production")
    finally:
        hub.close()
print("The web and worker commands start together on an empty database and are healthy.")
