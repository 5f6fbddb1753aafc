"""How long each limit's refusal takes: python -m benchmarks.limits [--production]"""

import argparse
import re
from pathlib import Path

from benchmarks.hub import running
from benchmarks.limits.cases import CASES
from benchmarks.limits.trial import MEMORY_MIB, Sizes, Trial


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.limits", description=__doc__)
    parser.add_argument("--production", action="store_true", help="on PostgreSQL and Redis")
    sizes, slowest = Sizes(), 0.0
    with running(production=parser.parse_args().production, **sizes.settings()) as hub:
        trial = Trial(hub.url, hub.key, hub.server.pid, sizes)
        print("| Limit | Status | Names | Milliseconds |\n|---|---|---|---|")
        for name, case in CASES.items():
            with case(trial) as over:
                seconds = over.seconds_to_refuse()
            print(f"| {name} | {over.status} | {over.words} | {seconds * 1000:.0f} |", flush=True)
            slowest = max(slowest, seconds)
        (peak,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{hub.server.pid}/status").read_text())
    print(f"The server had {int(peak) >> 10} MiB resident at most, under a cap of {MEMORY_MIB}.")
    if slowest > 1:
        raise SystemExit("A refusal took more than a second.")


if __name__ == "__main__":
    main()
