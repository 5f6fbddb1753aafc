"""Whether recording a unit's call gets slower with the calls that came before it.

python -m benchmarks.feedback [--production]
"""

import argparse
import statistics
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta

from benchmarks.hub import Hub, running
from benchmarks.scheduler import register

FEW, MANY = 1_000, 1_000_000
HOURS = 125
# All three are checked after every call, and none ever holds.
TRIGGERS = [
    {"type": "feedback_low"},
    {"type": "success_rate_low"},
    {"type": "usage_high", "threshold": 10**9},
]


class Record:
    """A unit whose earlier calls are spread over the window that its triggers count."""

    def __init__(self, hub: Hub, earlier: int) -> None:
        self._hub, self.earlier = hub, earlier
        self.samples: list[float] = []
        register(hub, "caller", "python")
        self._unit = hub.post(
            "/wisunits",
            layer_1={},
            layer_2={"schema": {}, "metadata": {}},
            layer_3={"title": "Busy", "description": "It is called often."},
            agent_feedback={"evolution_triggers": TRIGGERS},
        )["wisunit_id"]
        self.turn()
        self._multiply(earlier // HOURS)
        counted = hub.post("/evolution/check", wisdom_core_id=self._unit)["total_calls"]
        assert counted == earlier + 1, counted

    def turn(self) -> None:
        call = {"call_success": True, "execution_time_ms": 5, "feedback_score": "good"}
        started = time.perf_counter()
        told = self._hub.post(
            "/evolution/calls", wisdom_core_id=self._unit, agent_id="caller", **call
        )
        self.samples.append(time.perf_counter() - started)
        assert not told["evolution_triggered"]

    def _multiply(self, each_hour: int) -> None:
        """Copies of the first call and its tally, since reporting them all would take hours."""
        now = datetime.now(UTC).replace(minute=0, second=0, microsecond=0)
        sums = "calls, successes, ratings, rating_sum, low_ratings, bad"
        scaled = ", ".join(f"{name} * {each_hour}" for name in sums.split(", "))
        facts = "source, agent_id, success, milliseconds, score, comment"
        with closing(self._hub.connect()) as connection:
            cursor = connection.cursor()
            for back in range(1, HOURS + 1):
                hour = f"{now - timedelta(hours=back):%Y-%m-%d %H:%M:%S}"
                cursor.execute(
                    f"INSERT INTO evolution_tally (version_id, hour, is_spent, is_new, {sums})"
                    f" SELECT version_id, '{hour}', FALSE, FALSE, {scaled}"
                    " FROM evolution_tally WHERE id = 1"
                )
            cursor.execute(
                f"INSERT INTO evolution_call (version_id, tally_id, created_at, {facts})"
                " WITH RECURSIVE copies(n) AS"
                f" (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < {each_hour}),"
                f" one AS (SELECT {facts} FROM evolution_call WHERE id = 1)"
                f" SELECT version_id, id, hour, {facts} FROM evolution_tally, copies, one"
                " WHERE id > 1"
            )
            cursor.execute("SELECT COUNT(*) FROM evolution_call")
            assert cursor.fetchone()[0] == self.earlier + 1
            connection.commit()


@contextmanager
def record(earlier: int, *, production: bool) -> Iterator[Record]:
    with running(production=production) as hub:
        yield Record(hub, earlier)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--production", action="store_true", help="on PostgreSQL and Redis")
    parser.add_argument("--count", type=int, default=300, help="samples")
    options = parser.parse_args()
    count, production = max(2, options.count), options.production

    # Two hubs take turns, so that whatever else the machine does falls on both alike.
    with record(FEW, production=production) as few, record(MANY, production=production) as many:
        for _ in range(count + count // 10):
            few.turn()
            many.turn()
    times = [statistics.median(each.samples[-count:]) for each in (few, many)]
    for each, p50 in zip((few, many), times, strict=True):
        print(f"After {each.earlier:>9,} calls: {p50 * 1000:.2f} ms p50")
    print(f"Recording a call takes {times[1] / times[0]:.2f} times as long.")


if __name__ == "__main__":
    main()
