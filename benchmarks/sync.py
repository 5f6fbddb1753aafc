"""Pulling 10 changes between two real hubs that share 100 units, and two that share 10,000.

python -m benchmarks.sync [--units 10000] [--rounds 9] [--production]
"""

import argparse
import io
import statistics
import time
import uuid
import zipfile
from contextlib import ExitStack
from datetime import datetime

from benchmarks.hub import Hub, running

FEW, CHANGES = 100, 10


class Pair:
    def __init__(self, stack: ExitStack, *, production: bool) -> None:
        self.source, self.target = (
            stack.enter_context(running(production=production, WISHUB_WEBHOOK_HOSTS="127.0.0.1"))
            for _ in range(2)
        )
        self.source.http.timeout = 600
        _pin(self.source, self.target, mode="push")
        _pin(self.target, self.source, mode="pull", url=self.source.url)

    def write(self, numbers: list[int]) -> None:
        """A skill for each number, or a new version of it."""
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w") as files:
            for number in numbers:
                words = " ".join(uuid.uuid4().hex[:8] for _ in range(100))
                text = f"---\nname: s{number}\ndescription: {words[:80]}\n---\n\n{words}\n"
                files.writestr(f"s{number}/SKILL.md", text)
                files.writestr(f"s{number}/notes.txt", words[::-1])
        path = "/skills/import?namespace=team"
        self.source.http.post(path, content=archive.getvalue()).raise_for_status()

    def pull(self, expected: int) -> float:
        """Seconds from the request to the end, as the pulling hub recorded them."""
        sync = self.target.post("/sync", target_node="other")
        while not sync["finished_at"]:
            time.sleep(0.25)
            sync = self.target.get(f"/sync/{sync['sync_id']}")
        if sync["received"] != {"applied": expected}:
            raise SystemExit(f"The sync went wrong: {sync}")
        began, ended = (datetime.fromisoformat(sync[at]) for at in ("created_at", "finished_at"))
        return (ended - began).total_seconds()


def _pin(hub: Hub, other: Hub, **terms: str) -> None:
    key = other.get("/sync/key")["public_key"]
    hub.post("/sync/peers", name="other", public_key=key, namespaces=["team"], **terms)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--units", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--production", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        pairs = {size: Pair(stack, production=options.production) for size in (FEW, options.units)}
        for size, pair in pairs.items():
            for start in range(0, size, 500):
                pair.write(list(range(start, min(start + 500, size))))
            print(f"The first sync of {size:,} units: {pair.pull(size):.1f} s", flush=True)
        times: dict[int, list[float]] = {size: [] for size in pairs}
        # In turns, so that both sizes meet the same load on the machine.
        for turn in range(options.rounds):
            half = CHANGES // 2
            for size, pair in pairs.items():
                pair.write([*range(half), *range(size + turn * half, size + (turn + 1) * half)])
                times[size].append(pair.pull(CHANGES))
    for size, taken in times.items():
        spread = f"{min(taken) * 1000:.0f} to {max(taken) * 1000:.0f}"
        median = statistics.median(taken) * 1000
        print(f"{CHANGES} changes among {size:,} units: {median:.0f} ms ({spread})")
    print(f"Ratio: {statistics.median(times[options.units]) / statistics.median(times[FEW]):.2f}")


if __name__ == "__main__":
    main()
