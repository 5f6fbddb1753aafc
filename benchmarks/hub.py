"""A throwaway hub in real processes, for the benchmarks."""

import json
import os
import secrets
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx
import psycopg2

_WISHUB = str(Path(sys.executable).with_name("wishub"))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class Hub:
    def __init__(self, folder: Path, postgres: str, redis: str, **settings: str) -> None:
        self.folder, self.postgres = folder, postgres
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("WISHUB_")} | {
            "WISHUB_DATA_DIR": str(folder),
            "WISHUB_DATABASE_URL": postgres,
            "WISHUB_REDIS_URL": redis,
            "WISHUB_EMBEDDINGS_MODEL": "off",
            **settings,
        }
        add = [_WISHUB, "user", "add", "admin", "--role", "admin", "--json"]
        self.key = json.loads(subprocess.check_output(add, env=self.env))["key"]
        headers = {"Authorization": f"Bearer {self.key}"}
        self.http = httpx.Client(base_url=f"{self.url}/api/v1", headers=headers, trust_env=False)
        self.resume()

    def resume(self) -> None:
        self.processes = [self._spawn("worker")] if self.env["WISHUB_REDIS_URL"] else []
        self.start()

    def stop(self) -> None:
        for process in self.processes:
            process.kill()
            process.wait()

    def start(self) -> None:
        self.server = self._spawn("serve", "--port", str(self.port))
        self.processes.append(self.server)
        while self.server.poll() is None:
            try:
                self.http.get("/health").raise_for_status()
                return
            except httpx.TransportError:
                time.sleep(0.02)
        for process in self.processes:
            process.kill()
        raise SystemExit("The hub did not start.")

    def post(self, path: str, **body: Any) -> Any:
        return self.http.post(path, json=body).raise_for_status().json()["data"]

    def put(self, path: str, **body: Any) -> Any:
        return self.http.put(path, json=body).raise_for_status().json()["data"]

    def get(self, path: str) -> Any:
        return self.http.get(path).raise_for_status().json()["data"]

    def browser(self) -> httpx.Client:
        """A client that has signed in to the pages as the admin."""
        password = secrets.token_urlsafe()
        change = [_WISHUB, "user", "password", "admin", "--password-stdin"]
        subprocess.check_output(change, env=self.env, input=password, text=True)
        client = httpx.Client(base_url=self.url, trust_env=False, timeout=120)
        client.get("/sign-in")
        form = {"username": "admin", "password": password}
        client.post("/sign-in", data=form, headers={"X-CSRFToken": client.cookies["csrftoken"]})
        return client

    def connect(self) -> Any:
        """A bare connection to the hub's database, as durable as the hub's own."""
        if self.postgres:
            return psycopg2.connect(self.postgres)
        connection = sqlite3.connect(self.folder / "wishub.sqlite3", timeout=30)
        connection.execute("PRAGMA synchronous=FULL")
        return connection

    def _spawn(self, *arguments: str) -> subprocess.Popen[bytes]:
        return subprocess.Popen([_WISHUB, *arguments], env=self.env, stdout=subprocess.DEVNULL)


@contextmanager
def running(*, production: bool, **settings: str) -> Iterator[Hub]:
    with tempfile.TemporaryDirectory() as folder, database(production=production) as postgres:
        redis = os.environ["WISHUB_TEST_REDIS_URL"] if production else ""
        hub = Hub(Path(folder), postgres, redis, **settings)
        try:
            yield hub
        finally:
            hub.stop()


@contextmanager
def program(module: str, *arguments: str, piped: bool = False) -> Iterator[subprocess.Popen[str]]:
    command, pipe = [sys.executable, "-m", module, *arguments], subprocess.PIPE if piped else None
    root = Path(__file__).parents[1]
    with subprocess.Popen(command, cwd=root, stdin=pipe, stdout=pipe, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def require_durable_commits() -> None:
    if not {"WISHUB_TEST_POSTGRES_URL", "WISHUB_TEST_REDIS_URL"} <= os.environ.keys():
        raise SystemExit("Set WISHUB_TEST_POSTGRES_URL and WISHUB_TEST_REDIS_URL, or use make.")
    with closing(psycopg2.connect(os.environ["WISHUB_TEST_POSTGRES_URL"])) as connection:
        cursor = connection.cursor()
        for name in ("fsync", "synchronous_commit"):
            cursor.execute(f"SHOW {name}")
            if cursor.fetchall() == [("off",)]:
                raise SystemExit(f"This PostgreSQL has {name} off, so its commits are not durable.")


@contextmanager
def database(*, production: bool) -> Iterator[str]:
    if not production:
        yield ""
        return
    server, name = os.environ["WISHUB_TEST_POSTGRES_URL"], f"wishub_bench_{uuid.uuid4().hex[:8]}"
    with closing(psycopg2.connect(server)) as connection:
        connection.autocommit = True
        connection.cursor().execute(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(server)._replace(path=name).geturl()
        finally:
            connection.cursor().execute(f"DROP DATABASE {name} WITH (FORCE)")
