"""The workloads on DBOS, with its queue polled every 10 ms. Run as a program, it is the worker."""

import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from dbos import DBOS, DBOSClient

from benchmarks import hub
from benchmarks.peers.marks import Marks
from benchmarks.peers.workloads import STEPS


class Dbos:
    def __init__(self, database: str, marks: Marks) -> None:
        self.marks, self.client = marks, DBOSClient(system_database_url=database)

    def submit(self, kind: str, name: str) -> None:
        self.client.enqueue(
            {"queue_name": "jobs", "workflow_name": "job", "workflow_id": name}, kind, name
        )

    def submit_many(self, names: Sequence[str]) -> None:
        for name in names:
            self.submit("task", name)

    def park(self, names: Sequence[str]) -> Callable[[str], None]:
        for name in names:
            self.submit("gate", name)
        self.marks.wait_for("first", names)
        return lambda name: self.client.send(name, "yes", "gate")

    def is_recorded(self, name: str) -> bool:
        return self.client.retrieve_workflow(name).get_status().status == "SUCCESS"


@contextmanager
def running() -> Iterator[Dbos]:
    with tempfile.TemporaryDirectory() as folder, hub.database(production=True) as database:
        marks = Marks(Path(folder) / "marks")
        with hub.program(__name__, database, str(marks.path)):
            marks.wait_for("ready", ["worker"])
            engine = Dbos(database, marks)
            try:
                yield engine
            finally:
                engine.client.destroy()


def _work(database: str, marks: Marks) -> None:
    DBOS(config={"name": "peer", "system_database_url": database, "log_level": "WARNING"})

    @DBOS.step()
    def mark(event: str, name: str) -> None:
        marks.leave(event, name)

    @DBOS.step()
    def empty(name: str) -> None:
        return None

    @DBOS.workflow(name="job")
    def job(kind: str, name: str) -> None:
        if kind != "task":
            mark("first", name)
        if kind == "gate":
            DBOS.recv("gate", timeout_seconds=3600)
        elif kind != "task":
            for _ in range(STEPS - 1):
                empty(name)
        mark("ran", name)

    DBOS.launch()
    DBOS.register_queue("jobs", polling_interval_sec=0.01)
    marks.leave("ready", "worker")
    threading.Event().wait()


if __name__ == "__main__":
    _work(sys.argv[1], Marks(Path(sys.argv[2])))
