"""The faults. Each strikes amid the load, and says what has to hold while it lasts."""

import base64
import random
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from benchmarks.faults import probes
from benchmarks.faults.clients import CREW
from benchmarks.faults.cluster import LEASE_SECONDS, Cluster, url_of
from benchmarks.faults.load import Load
from benchmarks.faults.processes import Process
from benchmarks.faults.rest import Rest
from benchmarks.faults.waiting import require

# The work must go on without any one of these.
_SPARE = ("server-1", "worker-1", "agent-1")
_TWINS = ("server-2", "worker-2", "agent-2")


@dataclass
class Timing:
    # From the fault until the rounds under way were done, if they can be done while it lasts.
    carried_on: float | None = None
    # From the start of the repair until all is running and all rounds are done.
    recovered: float = 0


class Injector:
    def __init__(self, cluster: Cluster, load: Load, chance: random.Random, rounds: int) -> None:
        self._cluster, self._load, self._chance, self._rounds = cluster, load, chance, rounds
        self._clients = load.clients
        self._direct = [Rest(url_of(each), self._clients.admin.key) for each in cluster.servers]

    def faults(self, *, long: bool) -> dict[str, Callable[[], Timing]]:
        everything = list(self._cluster.processes)
        found: dict[str, Callable[[], Timing]]
        if self._cluster.embedded:
            found = {"kill server-1": partial(self._kill_vital, "server-1")}
        else:
            spare = sorted(_SPARE + _TWINS if long else _SPARE)
            found = {f"kill {name}": partial(self._kill_spare, name) for name in spare}
            found["kill redis"] = self._kill_redis
            found["freeze redis"] = self._freeze_redis
            found["kill nginx"] = partial(self._kill_vital, "nginx")
            found["kill postgres"] = partial(self._kill_postgres, outlast_leases=long)
        if long:
            found["kill everything"] = partial(self._kill_vital, *everything)
        return found | {"fill the disk": self._fill_disk}

    def none(self) -> Timing:
        self._get_busy()
        return Timing(carried_on=_timed(self._load.finish))

    def _kill_spare(self, name: str) -> Timing:
        self._get_busy()
        self._cluster.processes[name].kill()
        return Timing(_timed(self._load.finish), _timed(self._recover, name))

    def _kill_redis(self) -> Timing:
        timing = self._kill_spare("redis")
        port, servers = self._cluster.processes["redis"].port, len(self._cluster.servers)
        self._load.until("hints to flow again", lambda: probes.count_listeners(port) == servers)
        return timing

    def _freeze_redis(self) -> Timing:
        """It takes connections and answers nothing, as one behind a broken network does."""
        self._get_busy()
        redis = self._cluster.processes["redis"]
        redis.send(signal.SIGSTOP)
        carried_on = _timed(self._load.finish)
        redis.send(signal.SIGCONT)
        return Timing(carried_on, _timed(self._recover))

    def _kill_vital(self, *names: str) -> Timing:
        self._get_busy()
        for name in names:
            self._cluster.processes[name].kill()
        self._see_clients_wait()
        return Timing(recovered=_timed(self._recover, *names))

    def _kill_postgres(self, *, outlast_leases: bool) -> Timing:
        with self._task_at_work() as task:
            self._get_busy()
            self._cluster.processes["postgres"].kill()
            killed_at = time.monotonic()
            self._see_clients_wait()
            for server in self._direct:
                probes.expect_no_database(server)
            if outlast_leases:
                time.sleep(max(0, killed_at + LEASE_SECONDS + 1 - time.monotonic()))
            recovered = _timed(self._recover, "postgres")
        attempts = self._clients.await_task(task)["attempts"]
        require(attempts == 1, f"The database's outage cost {task} an attempt.")
        return Timing(recovered=recovered)

    def _fill_disk(self) -> Timing:
        cluster, disk = self._cluster, self._cluster.disk
        database = [] if cluster.embedded else [cluster.processes["postgres"]]
        users = [*database, *cluster.servers, *cluster.workers]
        for server in self._direct:
            probes.spool_once(server)
        self._get_busy()
        disk.fill(users)
        for server in self._direct:
            probes.expect_no_room(server)

        def is_refused() -> bool:
            # A database has room of its own in files that it has already written.
            disk.fill(users)
            name = f"filler-{self._clients.receipts.total()}"
            data = {"text": base64.b64encode(self._chance.randbytes(30_000)).decode()}
            task = {"task_id": name, "agent_type": CREW, "task_data": data, "max_retries": 20}
            response = self._direct[0].http.post("/tasks", json=task)
            if response.is_success:
                self._clients.receipts.tasks.append(name)
                return False
            message = probes.refusal(response, 503, 507)
            require("database" in message or "disk" in message, f"This names no cause: {message}")
            return True

        self._load.until("the database to run out of room", is_refused, every=0)
        self._see_clients_wait()
        disk.free(users)

        def recover() -> None:
            # PostgreSQL stops by itself if it cannot write its log, and may be about to.
            self._load.until("the database", lambda: all(map(_is_kept_running, database)))
            self._recover()

        return Timing(recovered=_timed(recover))

    def _get_busy(self) -> None:
        self._clients.note_anchor()
        self._load.give(self._rounds)
        # Each round brings nine receipts or more, so most of the work is still to come.
        self._load.wait_for_receipts(self._chance.randint(1, 3 * self._rounds))
        time.sleep(self._chance.uniform(0, 0.05))

    def _see_clients_wait(self) -> None:
        """They get work that they cannot finish, and must neither fail nor give up."""
        repeats = self._clients.admin.repeats
        wanted = repeats.total() + 6
        self._load.give(1)
        self._load.until("clients to be turned away", lambda: repeats.total() >= wanted)

    def _recover(self, *names: str) -> None:
        """Start these again. All the others have to have lived through the fault."""
        self._cluster.revive(*names)
        self._load.finish()
        dead = [name for name, each in self._cluster.processes.items() if not each.is_alive]
        require(not dead, f"These ended by themselves: {', '.join(dead)}.")

    @contextmanager
    def _task_at_work(self) -> Iterator[str]:
        name = f"held-{self._clients.receipts.total()}"
        hold = self._cluster.folder / name
        hold.touch()
        self._clients.submit_task(name, while_there_is=str(hold))
        self._load.until(name, lambda: name in self._clients.effects.read_text().split())
        yield name
        hold.unlink()


def _is_kept_running(process: Process) -> bool:
    if not process.is_alive:
        process.start()
    return process.answers()


def _timed(work: Callable[..., object], *arguments: str) -> float:
    started = time.monotonic()
    work(*arguments)
    return time.monotonic() - started
