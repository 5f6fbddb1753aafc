"""The gate on a hub with 200 rules and 100,000 past actions, beside an empty hub.

python -m benchmarks.scale [--production]
"""

import argparse
import statistics

from benchmarks import history
from benchmarks.gate import Agent, actions_alone
from benchmarks.hub import running

RULES, ROUNDS = 200, 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--production", action="store_true", help="on PostgreSQL and Redis")
    parser.add_argument("--actions", type=int, default=100_000)
    options = parser.parse_args()

    with (
        running(production=options.production) as empty,
        running(production=options.production) as full,
    ):
        agents = {"Empty": Agent(empty), "Full": Agent(full)}
        actions_alone(agents["Full"], 100)
        history.multiply(full, options.actions)
        for number in range(RULES):
            # The worst case: every rule is in scope, so every condition is evaluated on every call.
            condition = f'arguments.path.startsWith("/team-{number}/") && risk.score > 1'
            effect = ("allow", "confirm", "approve", "deny")[number % 4]
            full.post("/rules", name=f"Rule {number}", effect=effect, condition=condition)
        samples: dict[str, list[float]] = {name: [] for name in agents}
        # In turns, so that both meet the same moods of the machine.
        for _ in range(ROUNDS):
            for name, agent in agents.items():
                samples[name] += actions_alone(agent, 100)
        for agent in agents.values():
            agent.sdk.close()

    medians = {name: statistics.median(times) * 1000 for name, times in samples.items()}
    for name, median in medians.items():
        print(f"{name} hub: {median:.2f} ms for an action that runs alone (p50)")
    print(f"Ratio: {medians['Full'] / medians['Empty']:.2f}")


if __name__ == "__main__":
    main()
