"""A whole deployment on loopback: nginx, two servers, two workers, PostgreSQL and Redis."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import psycopg2

from benchmarks.faults import proxy
from benchmarks.faults.disk import Disk
from benchmarks.faults.processes import Process, free_port, tethered
from benchmarks.faults.waiting import Failure, require

LEASE_SECONDS = 8

_ROOT = Path(__file__).parents[2]
_WISHUB = Path(sys.executable).with_name("wishub")


def program(name: str) -> str:
    postgres = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    folders = [os.environ.get("PATH", ""), "/usr/sbin", *map(str, postgres)]
    if found := shutil.which(name, path=os.pathsep.join(folders)):
        return found
    raise Failure(f"The fault test needs {name}, which is not on PATH.")


class Cluster:
    """An embedded one is a single server on SQLite, with nothing in front of it."""

    def __init__(self, folder: Path, disk: Disk, *, embedded: bool, careless: bool) -> None:
        self.folder, self.disk, self.embedded = folder, disk, embedded
        self.data = disk.path / "data"
        self.processes: dict[str, Process] = {}
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(("WISHUB_", "DJANGO_"))}
        self.env |= {"PYTHONPATH": str(_ROOT), "PYTHONUNBUFFERED": "1"}
        self._http = httpx.Client(trust_env=False, timeout=60)
        (disk.path / "tmp").mkdir()
        self._hub_env = self.env | {
            "TMPDIR": str(disk.path / "tmp"),
            "WISHUB_DATA_DIR": str(self.data),
            "WISHUB_EMBEDDINGS_MODEL": "off",
            "WISHUB_TRUSTED_PROXIES": "127.0.0.1",
            "WISHUB_LEASE_SECONDS": str(LEASE_SECONDS),
        }
        if not embedded:
            self._hub_env["WISHUB_DATABASE_URL"] = self._add_postgres(careless)
            self._hub_env["WISHUB_REDIS_URL"] = self._add_redis()
        self.servers = [self._add_server(number) for number in ((1,) if embedded else (1, 2))]
        self.workers = [] if embedded else [self._add_worker(number) for number in (1, 2)]
        self.url = url_of(self.servers[0] if embedded else self._add_nginx())

    def start(self) -> str:
        """Gives the admin's key."""
        self.revive(*(name for name in ("postgres", "redis") if name in self.processes))
        added = self.command("user", "add", "admin", "--role", "admin", "--json")
        require(added.returncode == 0, added.stderr)
        self.revive(*self.processes)
        return str(json.loads(added.stdout)["key"])

    def revive(self, *names: str) -> None:
        """Start those that are not running: the database first, and the agents last."""
        chosen = [self.processes[name] for name in names]
        for turn in range(3):
            now = [each for each in chosen if _turn_of(each.name) == turn]
            for process in now:
                if not process.is_alive:
                    process.start()
            for process in now:
                process.wait_until_up()

    def add(self, name: str, command: list[str], env: dict[str, str], port: int = 0) -> Process:
        self.processes[name] = Process(name, command, env, self.folder, port)
        return self.processes[name]

    def command(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        command = [str(_WISHUB), *arguments]
        return subprocess.run(command, env=self._hub_env, capture_output=True, text=True)

    def sql(self, statement: str) -> None:
        """Behind the hub's back, and past its constraints."""
        connection: Any
        if self.embedded:
            connection = sqlite3.connect(self.data / "wishub.sqlite3", timeout=60)
        else:
            connection = psycopg2.connect(self._hub_env["WISHUB_DATABASE_URL"])
            connection.cursor().execute("SET session_replication_role = replica")
        with closing(connection), connection:
            cursor = connection.cursor()
            cursor.execute(statement)
            require(cursor.rowcount > 0, f"This changed nothing: {statement}")

    def close(self) -> None:
        self._http.close()
        for process in reversed(self.processes.values()):
            process.close()

    def _add_postgres(self, careless: bool) -> str:
        home, port = self.disk.path / "postgres", free_port()
        home.mkdir(mode=0o700)
        if os.getuid() == 0:
            shutil.chown(home, "postgres")
        # Small segments, so that the log too meets the full disk.
        options = ["-U", "wishub", "-A", "trust", "-E", "UTF8", "--no-sync", "--wal-segsize=1"]
        initdb = tethered([program("initdb"), "-D", home, *options], "postgres")
        subprocess.run(initdb, cwd="/", check=True, stdout=subprocess.DEVNULL)
        settings = ["fsync=on", "max_wal_size=32MB", "unix_socket_directories=", "jit=off"]
        if careless:
            settings += ["synchronous_commit=off", "wal_writer_delay=10s"]
        command = [program("postgres"), "-D", home, "-h", "127.0.0.1", "-p", port]
        command += [f"--{setting}" for setting in settings]
        url = f"postgresql://wishub@127.0.0.1:{port}/postgres"
        postgres = self.add("postgres", tethered(command, "postgres"), self.env, port)
        postgres.answers = partial(_takes_connections, url)
        # So that it gives its shared memory back.
        postgres.stop_signal = signal.SIGQUIT
        return url

    def _add_redis(self) -> str:
        port = free_port()
        options = ["--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", self.folder]
        self.add("redis", tethered([program("redis-server"), *options]), self.env, port)
        return f"redis://127.0.0.1:{port}/0"

    def _add_server(self, number: int) -> Process:
        port = free_port()
        command = tethered([_WISHUB, "serve", "--port", port])
        server = self.add(f"server-{number}", command, self._hub_env, port)
        server.answers = partial(self._is_healthy, url_of(server))
        return server

    def _add_worker(self, number: int) -> Process:
        worker = self.add(f"worker-{number}", tethered([_WISHUB, "worker"]), self._hub_env)
        worker.answers = partial(worker.has_said, "running")
        return worker

    def _add_nginx(self) -> Process:
        folder, port = self.folder / "nginx", free_port()
        folder.mkdir()
        ports = [server.port for server in self.servers]
        (folder / "conf").write_text(proxy.configuration(folder, port, ports))
        command = [program("nginx"), "-e", "stderr", "-p", folder, "-c", folder / "conf"]
        return self.add("nginx", tethered(command), self.env, port)

    def _is_healthy(self, url: str) -> bool:
        with suppress(httpx.TransportError):
            return self._http.get(f"{url}/api/v1/health").is_success
        return False


def url_of(process: Process) -> str:
    return f"http://127.0.0.1:{process.port}"


def _turn_of(name: str) -> int:
    return 0 if name in ("postgres", "redis") else 2 if name.startswith("agent") else 1


def _takes_connections(url: str) -> bool:
    try:
        psycopg2.connect(url, connect_timeout=5).close()
    except psycopg2.OperationalError:
        return False
    return True
