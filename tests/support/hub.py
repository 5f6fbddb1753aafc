"""A real hub in processes of its own: `wishub serve` and, in production, `wishub worker`."""

import atexit
import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import uuid
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psutil
import psycopg2

from tests.support import parts
from tests.support.api import Api, eventually

WISHUB = str(Path(sys.executable).with_name("wishub"))
PASSWORD = "correct-horse-battery"


def free_port():
    """Left in TIME_WAIT, so for a minute the system gives it only to a server that names it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        with socket.create_connection(probe.getsockname()):
            probe.accept()[0].close()
        return probe.getsockname()[1]


def in_postgres(sql, *values):
    with closing(psycopg2.connect(parts.POSTGRES)) as connection:
        connection.autocommit = True
        cursor = connection.cursor()
        cursor.execute(sql, values)
        return cursor.fetchall() if cursor.description else None


@cache
def _template(production):
    """A hub that the real command has migrated and given an admin, for others to copy."""
    folder = tempfile.mkdtemp(prefix="wishub-template-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    hub = Hub(Path(folder), production=production)
    atexit.register(hub.close)
    hub._add_admin_by_command()
    return hub


class Hub:
    """`admin` is an `Api` for the person "admin", who signs in with PASSWORD."""

    def __init__(self, folder, *, production=parts.PRODUCTION, **environment):
        self.folder, self.production, self.port = folder, production, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.socket_url = f"ws://127.0.0.1:{self.port}/ws/v1"
        self.log = folder / "hub.log"
        self.env = {k: v for k, v in os.environ.items() if k != "DJANGO_SETTINGS_MODULE"}
        self.env["WISHUB_DATA_DIR"] = str(folder / "data")
        self.database = f"wishub_test_{uuid.uuid4().hex[:12]}"
        if production:
            in_postgres(f"CREATE DATABASE {self.database}")
            address = urlsplit(parts.POSTGRES)._replace(path=self.database)
            self.env |= {"WISHUB_DATABASE_URL": address.geturl(), "WISHUB_REDIS_URL": parts.REDIS}
        self._usual_storage = self._storage()
        self.env |= environment
        self.server = self.worker = None
        self._processes = []
        limits = httpx.Limits(max_connections=None)
        self.http = httpx.Client(base_url=self.url, timeout=90, limits=limits, trust_env=False)

    def command(self, *arguments, stdin=""):
        return subprocess.run(
            [WISHUB, *arguments], env=self.env, input=stdin, capture_output=True, text=True
        )

    def sql(self, statement):
        if self.production:
            connection = psycopg2.connect(self.env["WISHUB_DATABASE_URL"])
        else:
            connection = sqlite3.connect(self.folder / "data" / "wishub.sqlite3", timeout=30)
        with closing(connection), connection:
            cursor = connection.cursor()
            cursor.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def add_admin(self):
        """Copies a template, unless this hub has been used or keeps its data in another way."""
        data = self.folder / "data"
        if data.exists() or self._processes or self._storage() != self._usual_storage:
            self._add_admin_by_command()
            return
        template = _template(self.production)
        shutil.copytree(template.folder / "data", data)
        if self.production:
            in_postgres(f"DROP DATABASE {self.database}")
            in_postgres(f"CREATE DATABASE {self.database} TEMPLATE {template.database}")
        self.admin = self.api(template.admin.key, "admin")

    def _storage(self):
        return [self.env.get(f"WISHUB_{n}") for n in ("DATA_DIR", "DATABASE_URL", "SECRET_KEY")]

    def _add_admin_by_command(self):
        arguments = ["user", "add", "admin", "--role", "admin", "--password-stdin", "--json"]
        added = self.command(*arguments, stdin=PASSWORD)
        assert added.returncode == 0, added.stderr
        self.admin = self.api(json.loads(added.stdout)["key"], "admin")

    def api(self, key, name="", url=""):
        def send(method, path, content, headers):
            return self.http.request(method, url + path, content=content, headers=headers)

        return Api(send, key, name)

    def client_env(self, agent):
        """The environment for a client process that acts as this agent."""
        return {**os.environ, "WISHUB_URL": self.url, "WISHUB_KEY": agent.key}

    def start(self):
        if self.production and self.worker is None:
            self.worker = self.spawn("worker")
        self.server = self.serve(self.port)

    def serve(self, port, command="serve"):
        process = self.spawn(command, "--port", str(port))

        def is_up():
            assert process.poll() is None, self.log.read_text()
            try:
                return self.http.get(f"http://127.0.0.1:{port}/api/v1/health").is_success
            except httpx.TransportError:
                return False

        eventually(is_up, 90)
        return process

    def spawn(self, *arguments):
        with self.log.open("a") as log:
            process = subprocess.Popen([WISHUB, *arguments], env=self.env, stdout=log, stderr=log)
        self._processes.append(process)
        return process

    def kill(self):
        """`kill -9` of the server. `start` brings it back on the same port."""
        self.server.kill()
        self.server.wait()

    def stop(self):
        """Kills all its processes. `start` brings the hub back."""
        for process in self._processes:
            # A demo's agents would otherwise outlive it.
            with suppress(psutil.Error):
                for child in (
                    psutil.Process(process.pid).children() if process.poll() is None else ()
                ):
                    child.kill()
            process.kill()
            process.wait()
        self.server = self.worker = None

    def close(self):
        self.http.close()
        self.stop()
        if self.production:
            in_postgres(f"DROP DATABASE {self.database} WITH (FORCE)")
