"""What the gate costs, beside one durable commit on the same database.

python -m benchmarks.gate [--production]
"""

import argparse
import logging
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil

from benchmarks.hub import Hub, running
from wishub import client


class Agent:
    """Tools that do nothing, gated through the public SDK."""

    def __init__(self, hub: Hub) -> None:
        fields = {"agent_id": "bench", "agent_name": "Bench", "agent_type": "bench"}
        self.key = hub.post("/agents/register", level="confirm", **fields)["key"]
        self.sdk = client.Hub(hub.url, self.key)

        @self.sdk.tool(read_only=True, open_world=False)
        def read_file(path: str) -> str:
            return "some text"

        @self.sdk.tool(open_world=False)
        def delete_file(path: str) -> float:
            return time.perf_counter()

        @self.sdk.tool(destructive=False, open_world=False, estimated_cost=0.01)
        def add_note(path: str, text: str) -> None:
            return None

        self.read_file, self.delete_file, self.add_note = read_file, delete_file, add_note
        with self.sdk.run("Announce the tools"):
            hub.post("/agents/bench/tools/verify")


def timed(work: Callable[[], object], count: int) -> list[float]:
    """Seconds for each of `count` calls, after a tenth as many to warm up."""
    samples = []
    for _ in range(count + count // 10):
        started = time.perf_counter()
        work()
        samples.append(time.perf_counter() - started)
    return samples[-count:]


def commits(hub: Hub, count: int) -> list[float]:
    with closing(hub.connect()) as connection:
        cursor = connection.cursor()
        cursor.execute("CREATE TABLE IF NOT EXISTS bench (note text)")

        def commit() -> None:
            cursor.execute("INSERT INTO bench VALUES ('one durable row')")
            connection.commit()

        return timed(commit, count)


def actions_alone(agent: Agent, count: int) -> list[float]:
    with agent.sdk.run("Read"):
        return timed(lambda: agent.read_file("/work/notes/today.txt"), count)


def resumes(hub: Hub, agent: Agent, count: int) -> list[float]:
    """From just before the decision is sent until the tool's body runs."""
    samples = []
    with (
        client.Hub(hub.url, hub.key) as person,
        agent.sdk.run("Delete") as run,
        ThreadPoolExecutor(1) as thread,
    ):
        for _ in range(count):
            call = thread.submit(run.bind(agent.delete_file), "/work/notes/old.txt")
            asked = "/approvals?status=pending&kind=action&agent_id=bench"
            while not (open_ := hub.get(asked)["items"]):
                time.sleep(0.005)
            # Lets the agent settle into its wait.
            time.sleep(0.1)
            started = time.perf_counter()
            person.decide(open_[0]["approval_id"], "approve", revision=1)
            samples.append(call.result() - started)
    return samples


def restart(hub: Hub) -> float:
    hub.server.kill()
    hub.server.wait()
    started = time.perf_counter()
    hub.start()
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--production", action="store_true", help="on PostgreSQL and Redis")
    parser.add_argument("--count", type=int, default=1000)
    options = parser.parse_args()
    count = options.count
    logging.getLogger("wishub").setLevel(logging.ERROR)

    with running(production=options.production) as hub:
        time.sleep(2)
        idle = psutil.Process(hub.server.pid).memory_info().rss / 2**20
        agent = Agent(hub)
        rows = {
            "One durable commit": commits(hub, count),
            "Action that runs alone": actions_alone(agent, count),
            "Decision to resume": resumes(hub, agent, max(2, count // 4)),
        }
        agent.sdk.close()
        restarted = restart(hub)

    commit = statistics.median(rows["One durable commit"])
    print(f"{'':46}{'p50 ms':>8}{'p99 ms':>8}{'p50 / commit':>14}")
    for name, samples in rows.items():
        p50, p99 = statistics.median(samples), statistics.quantiles(samples, n=100)[98]
        print(f"{name:46}{p50 * 1000:8.2f}{p99 * 1000:8.2f}{p50 / commit:14.1f}")
    print(f"Restart after kill -9: {restarted:.2f} s. Idle server: {idle:.0f} MB.")


if __name__ == "__main__":
    main()
