"""The workloads on a production hub, through the public client. As a program, it is the worker."""

import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from benchmarks import hub as hubs
from benchmarks.peers.marks import Marks, until
from benchmarks.peers.workloads import STEPS
from wishub import client

_AGENT = "bench"
# DBOS's worker has no limit at all.
_SLOTS = 500


class Wishub:
    def __init__(self, hub: hubs.Hub, marks: Marks) -> None:
        self.hub, self.marks, self.client = hub, marks, client.Hub(hub.url, hub.key)

    def submit(self, kind: str, name: str) -> None:
        self.client.submit_task(_AGENT, {"kind": kind}, task_id=name)

    def submit_many(self, names: Sequence[str]) -> None:
        self.client.submit_tasks(
            {"agent_type": _AGENT, "task_data": {"kind": "task"}, "task_id": name} for name in names
        )

    def park(self, names: Sequence[str]) -> Callable[[str], None]:
        for name in names:
            self.submit("gate", name)
        until("the requests", lambda: len(self.client.list_approvals(kind="action")) == len(names))
        ids = {
            request["details"]["arguments"]["name"]: request["approval_id"]
            for request in self.client.list_approvals(kind="action")
        }

        def approve(name: str) -> None:
            self.client.decide(ids[name], "approve", revision=1)

        return approve

    def is_recorded(self, name: str) -> bool:
        return bool(self.client.get_task(name)["status"] == "completed")


@contextmanager
def running() -> Iterator[Wishub]:
    with hubs.running(production=True) as hub:
        names = {"agent_id": _AGENT, "agent_name": "Bench", "agent_type": _AGENT}
        key = hub.post("/agents/register", level="confirm", max_concurrent_tasks=_SLOTS, **names)
        marks = Marks(hub.folder / "marks")
        with hubs.program(__name__, hub.url, key["key"], str(marks.path)):
            marks.wait_for("ready", ["worker"])
            hub.post(f"/agents/{_AGENT}/tools/verify")
            engine = Wishub(hub, marks)
            with engine.client:
                yield engine


def _work(hub: client.Hub, marks: Marks) -> None:
    @hub.tool(read_only=True, open_world=False)
    def look(name: str, event: str = "") -> str:
        if event:
            marks.leave(event, name)
        return "nothing new"

    @hub.tool(destructive=False, open_world=False)
    def note(name: str, event: str = "") -> str:
        if event:
            marks.leave(event, name)
        return "noted"

    @hub.tool(open_world=False)
    def erase(name: str) -> None:
        marks.leave("ran", name)

    @hub.worker
    def job(task: client.Task) -> None:
        kind, name = task.data["kind"], task.task_id
        if kind == "task":
            marks.leave("ran", name)
        elif kind == "tool":
            look(name, "ran")
        elif kind == "gate":
            erase(name)
        else:
            call = look if kind == "reads" else note
            call(name, "first")
            for _ in range(STEPS - 1):
                call(name)
            call(name, "ran")

    logging.getLogger("wishub").setLevel(logging.ERROR)
    hub.announce()
    marks.leave("ready", "worker")
    job.serve()


if __name__ == "__main__":
    _work(client.Hub(sys.argv[1], sys.argv[2]), Marks(Path(sys.argv[3])))
