"""WisHub beside DBOS, on one PostgreSQL with durable commits. `make bench` runs it.

The last line is a JSON object of WisHub ÷ DBOS.
"""

import argparse
import json
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from benchmarks import hub
from benchmarks.peers import on_dbos, on_wishub, workloads
from benchmarks.peers.workloads import Engine

# Each row's label, the row of DBOS that it is compared with, and its target.
_ROWS = {
    "tasks_per_s": ("Tasks a second", "tasks_per_s", "≥ 1.25"),
    "batch_tasks_per_s": ("Tasks a second, in batches", "tasks_per_s", "≥ 3"),
    "start_p50": ("Submit to start, p50 ms", "start_p50", "≤ 0.5"),
    "resume_p50": ("Decision to resume, p50 ms", "resume_p50", "≤ 0.6"),
    "step": ("An action that reads, ms", "step", "≤ 2"),
    "write_step": ("An action that writes, ms", "step", ""),
    "tool_tasks_per_s": ("Tasks with an action, a second", "tasks_per_s", ""),
}


def measure(engine: Engine, rows: set[str], scale: float) -> dict[str, float]:
    tasks, samples = max(10, int(1000 * scale)), max(3, int(100 * scale))
    measures: dict[str, Callable[[], float]] = {
        "start_p50": partial(workloads.start_ms, engine, samples),
        "resume_p50": partial(workloads.resume_ms, engine, samples),
        "step": partial(workloads.step_ms, engine, "reads"),
        "write_step": partial(workloads.step_ms, engine, "writes"),
        "tasks_per_s": partial(workloads.tasks_per_s, engine, tasks),
        "batch_tasks_per_s": partial(workloads.batch_tasks_per_s, engine, tasks),
        "tool_tasks_per_s": partial(workloads.tasks_per_s, engine, tasks, "tool"),
    }
    # Opens the connections, and lets each process load what it needs.
    workloads.tasks_per_s(engine, samples)
    workloads.step_ms(engine, "reads")
    found = {}
    for row in [row for row in measures if row in rows]:
        # The work that the last row left behind, such as sealing the audit log, ends first.
        time.sleep(min(1, scale * 10))
        found[row] = measures[row]()
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="each figure is their median")
    parser.add_argument("--scale", type=float, default=1, help="of the numbers of samples")
    options = parser.parse_args()
    hub.require_durable_commits()

    ours, theirs = defaultdict(list), defaultdict(list)
    for number in range(options.rounds):
        print(f"Round {number + 1} of {options.rounds}", flush=True)
        # One at a time, so that neither pays for the other's polling.
        with on_dbos.running() as dbos:
            compared = {row for _label, row, _target in _ROWS.values()}
            for row, figure in measure(dbos, compared, options.scale).items():
                theirs[row].append(figure)
        with on_wishub.running() as wishub:
            for row, figure in measure(wishub, set(_ROWS), options.scale).items():
                ours[row].append(figure)

    ratios = {}
    print(f"{'':32}{'WisHub':>9}{'DBOS':>9}{'Ratio':>8}  Target")
    for row, (label, other, target) in _ROWS.items():
        we, they = statistics.median(ours[row]), statistics.median(theirs[other])
        print(f"{label:32}{we:9.2f}{they:9.2f}{we / they:8.2f}  {target}".rstrip())
        if target:
            ratios[row] = round(we / they, 3)
    print(json.dumps(ratios))


if __name__ == "__main__":
    main()
