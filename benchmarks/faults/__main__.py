"""Kills a hub's parts in turn under load, then checks that nothing is lost or repeated."""

import argparse
import json
import logging
import random
import shutil
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import Any

from benchmarks.faults import disk, planting
from benchmarks.faults.checker import Checker, count_unfinished, total
from benchmarks.faults.clients import Clients
from benchmarks.faults.cluster import Cluster
from benchmarks.faults.injecting import Injector, Timing
from benchmarks.faults.load import Load
from benchmarks.faults.rest import Rest
from benchmarks.faults.waiting import Failure


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faults", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=1, help="for the faults' order and moments, and the load")
    add("--short", action="store_true", help="one of each kind of fault, under a light load")
    add("--passes", type=int, default=3, help="over all the faults, in the long form")
    add("--only", action="append", metavar="FAULT", help="such as 'kill redis'; may be repeated")
    add("--embedded", action="store_true", help="one server on SQLite")
    add("--no-mount", action="store_true", help="limit the size of files, and mount no small disk")
    add("--careless", action="store_true", help="PostgreSQL acknowledges before it writes")
    add("--json", action="store_true", help="print the report as JSON")
    return parser.parse_args()


def strike(injector: Injector, chance: random.Random, asked: argparse.Namespace) -> dict[str, Any]:
    faults = injector.faults(long=not asked.short)
    if unknown := set(asked.only or ()) - set(faults):
        raise Failure(f"There is no fault {unknown.pop()!r}. There are: {', '.join(faults)}.")
    names, timings = asked.only or list(faults), defaultdict[str, list[Timing]](list)
    for _pass in range(1 if asked.short else asked.passes):
        timings["none"].append(injector.none())
        for name in chance.sample(names, len(names)):
            print(f"{time.strftime('%X')} {name}", file=sys.stderr)
            timings[name].append(faults[name]())
    return {name: summed_up(timings[name]) for name in ("none", *names)}


def summed_up(timings: list[Timing]) -> dict[str, Any]:
    carried_on = [each.carried_on for each in timings if each.carried_on is not None]
    return {
        "times": len(timings),
        "carried_on": round(statistics.median(carried_on), 1) if carried_on else None,
        "recovered": round(statistics.median(each.recovered for each in timings), 1),
    }


def examine(cluster: Cluster, asked: argparse.Namespace) -> dict[str, Any]:
    admin, chance = Rest(cluster.url, cluster.start()), random.Random(asked.seed)
    with closing(Clients(cluster, admin, asked.seed)) as clients:
        load = Load(clients)
        faults = strike(Injector(cluster, load, chance, 1 if asked.short else 10), chance, asked)
        # The inbox stays attended, for the tasks that no client is waiting for.
        load.give(1)
        load.until("every task to end", lambda: not count_unfinished(admin), every=0.5)
        load.finish()
    load.until("the log to be sealed", lambda: not admin.get("/audit/verify")["unsealed"], every=1)
    clients.note_anchor()
    problems = Checker(admin, clients.receipts, clients.effects).problems()
    for name, process in cluster.processes.items():
        if b"Traceback" in process.log.read_bytes():
            problems.append(f"{name} logged a traceback.")
    return {
        "seed": asked.seed,
        "disk": cluster.disk.name,
        "faults": faults,
        "receipts": clients.receipts.counts(),
        "effects": len(clients.effects.read_text().split()),
        "audit_entries": total(admin, "/audit?"),
        "attempts_lost": total(admin, "/audit?kind=task.attempt_failed"),
        "rest_repeats": dict(admin.repeats),
        "problems": problems,
        "planted": {} if problems else planting.plant_all(cluster, clients),
    }


def show(report: dict[str, Any]) -> None:
    print("| Fault | Times | Rounds done meanwhile, s | Recovery, s |\n|---|---|---|---|")
    for name, row in report["faults"].items():
        meanwhile = "clients wait" if row["carried_on"] is None else row["carried_on"]
        print(f"| {name} | {row['times']} | {meanwhile} | {row['recovered']} |")
    for name, value in report.items():
        if name not in ("faults", "problems", "planted"):
            print(f"{name.replace('_', ' ')}: {value}")
    for name, is_noticed in report["planted"].items():
        print(f"planted {name}: {'noticed' if is_noticed else 'NOT NOTICED'}")
    print("\n".join(report["problems"]) or "Nothing was lost or repeated.")


def main() -> None:
    asked = options()
    may_mount = not asked.no_mount and disk.enter_namespace(sys.argv[1:])
    logging.getLogger("wishub.client").setLevel(logging.ERROR)
    folder = Path(tempfile.mkdtemp(prefix="wishub-faults-"))
    # PostgreSQL may run as another user.
    folder.chmod(0o711)
    try:
        with closing((disk.SmallDisk if may_mount else disk.LimitedFiles)(folder / "disk")) as on:
            cluster = Cluster(folder, on, embedded=asked.embedded, careless=asked.careless)
            with closing(cluster):
                report = examine(cluster, asked)
    except Failure as failure:
        raise SystemExit(f"{failure}\nThe logs are in {folder}.") from None
    print(json.dumps(report)) if asked.json else show(report)
    if report["problems"] or not all(report["planted"].values()):
        raise SystemExit(f"The test has failed. The logs are in {folder}.")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
