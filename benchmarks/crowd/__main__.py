"""One production server with thousands of waiting agents and hundreds of live viewers.

python -m benchmarks.crowd
"""

import argparse
import json
import logging
import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

import psutil

from benchmarks import gate
from benchmarks import hub as hubs


@dataclass
class Peak:
    connections: int = 0
    megabytes: float = 0


@contextmanager
def watching(hub: hubs.Hub) -> Iterator[Peak]:
    """The connections of the server and the worker together, and the server's memory."""
    peak, is_over, server = Peak(), threading.Event(), psutil.Process(hub.server.pid)
    others = "datname = current_database() AND pid <> pg_backend_pid() AND client_port IS NOT NULL"

    def watch() -> None:
        with closing(hub.connect()) as connection:
            connection.autocommit, cursor = True, connection.cursor()
            while not is_over.wait(0.5):
                cursor.execute(f"SELECT COUNT(*) FROM pg_stat_activity WHERE {others}")
                peak.connections = max(peak.connections, cursor.fetchone()[0])
                peak.megabytes = max(peak.megabytes, server.memory_info().rss / 2**20)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        is_over.set()
        watcher.join()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=5000)
    parser.add_argument("--viewers", type=int, default=200)
    parser.add_argument("--count", type=int, default=400, help="decisions in each row")
    options = parser.parse_args()
    hubs.require_durable_commits()
    logging.getLogger("wishub").setLevel(logging.ERROR)

    with hubs.running(production=True) as hub, watching(hub) as peak:
        agent = gate.Agent(hub)
        gate.resumes(hub, agent, 20)
        rows = {"Idle": gate.resumes(hub, agent, options.count)}
        with hubs.program("benchmarks.crowd.members", piped=True) as crowd:
            assert crowd.stdin
            assert crowd.stdout
            cookies = dict(hub.browser().cookies)
            told = vars(options) | {"hub": {"url": hub.url, "key": hub.key, "cookies": cookies}}
            print(json.dumps(told), file=crowd.stdin, flush=True)
            if not crowd.stdout.readline():
                raise SystemExit("The crowd did not gather.")
            rows["With the crowd"] = gate.resumes(hub, agent, options.count)
            print(file=crowd.stdin, flush=True)
            time.sleep(1)
            rows["Its viewers also fetch pages"] = gate.resumes(hub, agent, options.count)
            if crowd.poll() is not None:
                raise SystemExit("The crowd did not stay.")
        agent.sdk.close()

    print(f"{'Decision to resume':32}{'p50 ms':>8}{'p99 ms':>8}{'p99 / idle':>12}")
    slowest = {name: statistics.quantiles(samples, n=100)[98] for name, samples in rows.items()}
    for name, samples in rows.items():
        p50, p99 = statistics.median(samples), slowest[name]
        print(f"{name:32}{p50 * 1000:8.1f}{p99 * 1000:8.1f}{p99 / slowest['Idle']:12.2f}")
    print(f"At most {peak.connections} database connections and {peak.megabytes:.0f} MB.")


if __name__ == "__main__":
    main()
