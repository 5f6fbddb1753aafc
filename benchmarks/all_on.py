"""The gate with budgets, credits, packs, sync, proofs and gRPC on, beside a hub with none of them.

python -m benchmarks.all_on [--production]
"""

import argparse
import json
import random
import statistics
import string
import time

from benchmarks.gate import Agent, timed
from benchmarks.hub import Hub, free_port, running

ROUNDS, NAMES = 10, 5000


def switch_on(hub: Hub, peer: Hub) -> None:
    hub.put("/settings/credits", value=True)
    for holder in "agents/bench", "people/admin":
        hub.put(f"/{holder}/budget", daily_usd="1000000")
    for pack in "medical", "finance", "legal", "education":
        hub.post(f"/domains/{pack}/enable", group="privacy")
    chance = random.Random(9)
    words = ["".join(chance.choices(string.ascii_lowercase, k=7)) for _ in range(2 * NAMES)]
    names = ["name", *(f"{words.pop()} {words.pop()}" for _ in range(NAMES))]
    hub.http.put("/domains/finance/screening", content="\n".join(names)).raise_for_status()
    key = peer.get("/sync/key")["public_key"]
    hub.post("/sync/peers", name="peer", public_key=key, mode="push", namespaces=["default"])
    hub.post("/proofs/issuer")
    while hub.get("/proofs/issuer")["status"] == "generating":
        time.sleep(0.5)


def paid_actions(agent: Agent, count: int) -> list[float]:
    """Each has an estimate, which both budgets must reserve and settle."""
    with agent.sdk.run("Write"):
        return timed(lambda: agent.add_note("/work/notes/today.txt", "Call back at noon."), count)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--production", action="store_true", help="on PostgreSQL and Redis")
    production = parser.parse_args().production

    with (
        running(production=production) as plain,
        running(production=production, WISHUB_GRPC_PORT=str(free_port())) as full,
    ):
        agents = {"off": Agent(plain), "on": Agent(full)}
        switch_on(full, plain)
        samples: dict[str, list[float]] = {name: [] for name in agents}
        # In turns, so that both meet the same moods of the machine.
        for _ in range(ROUNDS):
            for name, agent in agents.items():
                samples[name] += paid_actions(agent, 100)
        for agent in agents.values():
            agent.sdk.close()
        assert float(full.get("/agents/bench/budget")["spent_usd"]) > 0

    ms = {name: round(statistics.median(times) * 1000, 2) for name, times in samples.items()}
    print(json.dumps({"p50_ms": ms, "ratio": round(ms["on"] / ms["off"], 2)}))


if __name__ == "__main__":
    main()
