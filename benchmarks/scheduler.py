"""What the scheduler costs: starting a task, claiming from a long queue, and tasks a second.

python -m benchmarks.scheduler [--production]
"""

import argparse
import json
import logging
import multiprocessing
import queue
import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

import psutil
from websockets.sync.client import connect

from benchmarks.gate import commits
from benchmarks.hub import Hub, running
from wishub import client

SHORT, LONG = 100, 100_000
WORKERS, SLOTS = 8, 4
PRIORITIES = ("critical", "high", "medium", "low")


def register(hub: Hub, name: str, agent_type: str, slots: int = 1) -> str:
    fields = {"agent_id": name, "agent_name": name, "agent_type": agent_type}
    return str(hub.post("/agents/register", max_concurrent_tasks=slots, **fields)["key"])


def starts(hub: Hub, count: int) -> list[float]:
    """From just before the task is sent until an idle SDK worker's function runs."""
    started: queue.Queue[float] = queue.Queue()
    samples = []
    with client.Hub(hub.url, register(hub, "idle", "idle")) as sdk:
        worker = sdk.worker(lambda task: started.put(time.perf_counter()))
        serving = threading.Thread(target=worker.serve, daemon=True)
        serving.start()
        for _ in range(count + count // 10):
            # Lets the worker settle into its wait.
            time.sleep(0.05)
            sent = time.perf_counter()
            task = hub.post("/tasks", agent_type="idle", task_data={})
            samples.append(started.get(timeout=30) - sent)
            hub.get(f"/tasks/{task['task_id']}?wait=30")
        worker.stop()
        serving.join()
    return samples[-count:]


class Line:
    """A queue that is kept at one length, and an agent that claims from it over the socket."""

    def __init__(self, hub: Hub, socket: Any, length: int) -> None:
        self._hub, self._socket, self.length = hub, socket, length
        self.claims: list[float] = []
        self.submits: list[float] = []
        tasks = [self._task(PRIORITIES[number % 4]) for number in range(SHORT)]
        hub.post("/tasks/batch", tasks=tasks)
        self._multiply(length // SHORT)
        [pool] = hub.get("/agent-pools?agent_type=line")["items"]
        assert pool["queued"] == length, pool

    def turn(self) -> None:
        started = time.perf_counter()
        task = self._ask("tasks.claim")["task"]
        self.claims.append(time.perf_counter() - started)
        self._ask("tasks.complete", task_id=task["task_id"], lease=task["lease"])
        started = time.perf_counter()
        self._hub.post("/tasks", **self._task(PRIORITIES[len(self.claims) % 4]))
        self.submits.append(time.perf_counter() - started)

    def _task(self, priority: str) -> dict[str, Any]:
        return {"agent_type": "line", "task_data": {"prompt": "Wait"}, "priority": priority}

    def _ask(self, topic: str, **payload: str) -> Any:
        request = {"message_id": 1, "type": "request", "topic": topic, "payload": payload}
        self._socket.send(json.dumps(request))
        reply = json.loads(self._socket.recv())
        assert reply["type"] == "response", reply
        return reply["payload"]

    def _multiply(self, times: int) -> None:
        """Copies of the submitted rows, since submitting them all would take minutes."""
        with closing(self._hub.connect()) as connection:
            cursor = connection.cursor()
            cursor.execute("SELECT * FROM scheduling_task LIMIT 0")
            names = [each[0] for each in cursor.description if each[0] not in ("id", "task_id")]
            columns = ", ".join(f'"{name}"' for name in names)
            cursor.execute(
                f"INSERT INTO scheduling_task (task_id, {columns})"
                " WITH RECURSIVE copies(n) AS"
                f" (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < {times})"
                f" SELECT task_id || '-' || n, {columns} FROM scheduling_task, copies"
                " WHERE line = 'type/line' AND n > 1"
            )
            connection.commit()


@contextmanager
def line(length: int, *, production: bool) -> Iterator[Line]:
    with running(production=production) as hub:
        headers = {"Authorization": f"Bearer {register(hub, 'claimer', 'line')}"}
        url = f"ws://127.0.0.1:{hub.port}/ws/v1"
        with connect(url, additional_headers=headers, proxy=None) as socket:
            yield Line(hub, socket, length)


def serve(url: str, key: str) -> None:
    client.Hub(url, key).worker(lambda task: None).serve()


def throughput(hub: Hub, count: int) -> tuple[float, float]:
    """Tasks that do nothing, from submission to end: how many a second, and server CPU for each."""
    spawning, server = multiprocessing.get_context("spawn"), psutil.Process(hub.server.pid)
    with ExitStack() as stack:
        for number in range(WORKERS):
            key = register(hub, f"busy-{number}", "busy", SLOTS)
            process = spawning.Process(target=serve, args=(hub.url, key))
            process.start()
            stack.callback(process.kill)

        def pool() -> Any:
            time.sleep(0.1)
            return hub.get("/agent-pools?agent_type=busy")["items"][0]

        while pool()["online"] < WORKERS:
            pass
        started, used = time.perf_counter(), sum(server.cpu_times()[:2])
        for done in range(0, count, 250):
            tasks = [{"agent_type": "busy", "task_data": {}}] * min(250, count - done)
            last = hub.post("/tasks/batch", tasks=tasks)["tasks"][-1]
        while not hub.get(f"/tasks/{last['task_id']}?wait=4")["finished_at"]:
            pass
        while (now := pool())["queued"] or now["running"]:
            pass
        seconds, used = time.perf_counter() - started, sum(server.cpu_times()[:2]) - used
    assert hub.get(f"/tasks?agent_type=busy&status=completed&offset={count}")["total"] == count
    return count / seconds, used / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--production", action="store_true", help="on PostgreSQL and Redis")
    parser.add_argument("--count", type=int, default=200, help="samples; five times as many tasks")
    options = parser.parse_args()
    count, production = max(2, options.count), options.production
    logging.getLogger("wishub").setLevel(logging.ERROR)

    with running(production=production) as hub:
        rows = {
            "One durable commit": commits(hub, count),
            "Submit to start, idle agent": starts(hub, count),
        }
        rate, cpu = throughput(hub, count * 5)
    # Two hubs take turns, so that whatever else the machine does falls on both alike.
    with line(SHORT, production=production) as short, line(LONG, production=production) as long:
        for _ in range(count + count // 10):
            short.turn()
            long.turn()
    rows |= {f"Claim, {each.length:,} queued": each.claims[-count:] for each in (short, long)}
    rows |= {f"Submit, {each.length:,} queued": each.submits[-count:] for each in (short, long)}

    commit = statistics.median(rows["One durable commit"])
    print(f"{'':32}{'p50 ms':>8}{'p99 ms':>8}{'p50 / commit':>14}")
    for name, samples in rows.items():
        p50, p99 = statistics.median(samples), statistics.quantiles(samples, n=100)[98]
        print(f"{name:32}{p50 * 1000:8.2f}{p99 * 1000:8.2f}{p50 / commit:14.1f}")
    ratio = statistics.median(long.claims[-count:]) / statistics.median(short.claims[-count:])
    print(f"A claim with {LONG:,} queued takes {ratio:.2f} times as long as with {SHORT}.")
    print(
        f"{WORKERS} workers with {SLOTS} slots each: {rate:.0f} tasks a second, "
        f"at {cpu * 1000:.1f} ms of server CPU each."
    )


if __name__ == "__main__":
    main()
