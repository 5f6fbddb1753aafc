"""Pages and REST lists on a hub with 1,000,000 actions, beside one with 10,000.

python -m benchmarks.pages [--production]
"""

import argparse
import statistics
import time
import uuid
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from typing import Any

import httpx

from benchmarks import history
from benchmarks.hub import Hub, running

FEW, WAITING, CALLS_A_RUN = 10_000, 10, 10
# Who does each run of the stretch of work that is repeated.
TURNS = ["coder"] * 16 + ["analyst"] * 3 + ["mailer"]
TOOLS = {
    "read_file": {"readOnlyHint": True, "openWorldHint": False},
    "delete_file": {"openWorldHint": False},
}


class Team:
    """Agents that work over REST, and a person who answers and rates them."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._keys: dict[str, str] = {}
        tools = [{"name": name, "annotations": hints} for name, hints in TOOLS.items()]
        for name in sorted({*TURNS, "retired"}):
            fields = {"agent_id": name, "agent_name": name, "agent_type": name}
            self._keys[name] = hub.post("/agents/register", level="confirm", **fields)["key"]
            hub.put(f"/agents/{name}/tools", tools=tools)
            hub.post(f"/agents/{name}/tools/verify")

    def work(self) -> None:
        """Of the runs, half are tasks, half are rated and a tenth fail."""
        for number, agent in enumerate(TURNS):
            task = None
            if number % 2:
                self._hub.post("/tasks", agent_type=agent, task_data={"prompt": "Tidy up"})
                task = self._as(agent, "/tasks/claim")["task"]
            run = (task or self._as(agent, "/runs", title="Tidy up"))["run_id"]
            lease = {"lease": task["lease"]} if task else {}
            for call in range(CALLS_A_RUN - 1):
                action = self._call(agent, run, "read_file", f"/work/{call}.txt", **lease)
                self._report(agent, action, ok=call > 0 or number % 4 > 0)
            self._ask(agent, run, "reject" if number % 10 == 2 else "approve", **lease)
            if task:
                self._as(agent, f"/tasks/{task['task_id']}/complete", **lease)
                self._hub.post(f"/runs/{run}/review", rating=5)
            else:
                self._as(agent, f"/runs/{run}/finish", ok=number % 10 != 4)

    def wait(self) -> None:
        """Open runs, each with a request."""
        for number in range(WAITING):
            run = self._as("coder", "/runs", title="Wait")["run_id"]
            # The last one's page looks for earlier decisions on a tool that always ran alone.
            is_last = number == WAITING - 1
            call = ("read_file", "~/.ssh/id_ed25519") if is_last else ("delete_file", "/work/a")
            action = self._call("coder", run, *call, timeout_seconds=86400)
            assert action["status"] == "pending", action

    def _ask(self, agent: str, run: str, decision: str, **lease: str) -> None:
        action = self._call(agent, run, "delete_file", "/work/old.txt", key="ask", **lease)
        answer = {"decision": decision, "revision": 1, "comment": "Seen."}
        self._hub.post(f"/approvals/{action['approval_id']}/decision", **answer)
        if decision == "approve":
            action = self._call(agent, run, "delete_file", "/work/old.txt", key="ask", **lease)
            self._report(agent, action, ok=True)

    def _call(self, agent: str, run: str, tool: str, file: str, **more: Any) -> Any:
        call = {"key": uuid.uuid4().hex, "claim": "c", "tool": tool, "arguments": {"path": file}}
        return self._as(agent, f"/runs/{run}/actions", **call | more)

    def _report(self, agent: str, action: Any, *, ok: bool) -> None:
        result = {"output": "Some text."} if ok else {"error": "No such file."}
        self._as(agent, f"/actions/{action['action_id']}/result", claim="c", ok=ok, **result)

    def _as(self, agent: str, path: str, **body: Any) -> Any:
        headers = {"Authorization": f"Bearer {self._keys[agent]}"}
        reply = self._hub.http.post(path, json=body, headers=headers)
        return reply.raise_for_status().json()["data"]


def fill(hub: Hub, actions: int) -> None:
    team = Team(hub)
    team.work()
    history.multiply(hub, actions, retired=("mailer", "retired"))
    team.wait()


def addresses(hub: Hub) -> Iterator[tuple[str, str]]:
    """What is measured, each with the name of its group."""
    run = hub.get("/runs?status=succeeded&agent_id=coder")["items"][0]["run_id"]
    request = hub.get("/approvals?status=pending&kind=action")["items"][0]["approval_id"]
    with closing(hub.connect()) as connection:
        cursor = connection.cursor()
        cursor.execute("SELECT MAX(id) / 2 FROM audit_event")
        [halfway] = cursor.fetchone()
    week_ago, month_ago = (
        f"{datetime.now(UTC) - timedelta(days=days):%Y-%m-%dT%H:%M}" for days in (7, 30)
    )
    runs = ["status=succeeded", "status=failed", "status=running", "status=stopped"]
    runs += ["agent_id=coder", "agent_id=retired", "agent_id=coder&status=failed"]
    runs += ["agent_id=coder&status=running", "agent_id=retired&status=failed"]
    events = ["kind=action.proposed", "kind=action", "kind=agent", "actor=admin", "actor=nobody"]
    events += ["agent_id=coder", "agent_id=retired", "agent_id=coder&kind=agent", f"run_id={run}"]
    events += ["agent_id=retired&kind=action", "actor=admin&kind=action"]
    events += [f"run_id={run}&kind=action.proposed", f"agent_id=coder&until={month_ago}"]
    events += [f"since={week_ago}", f"until={month_ago}", f"since={month_ago}&until={week_ago}"]
    requests = ["status=pending", "status=approved", "status=expired", "agent_id=coder"]
    requests += ["agent_id=retired", "kind=question"]

    def varied(path: str, *queries: str) -> list[str]:
        return [path, *(f"{path}?{query}" for query in queries)]

    groups = {
        "Home": ["/"],
        "Inbox": ["/inbox", f"/inbox/{request}", *varied("/inbox/decided", "page=40")],
        "Run list": varied("/runs", "page=40", *runs),
        "One run": [f"/runs/{run}"],
        "Audit": varied("/audit", f"before={halfway}", *events),
        "Agents": ["/agents", "/agents/coder", "/agents/analyst", "/agents/retired"],
        "Tasks": varied("/tasks", "status=completed"),
        "REST runs": [
            *varied("/api/v1/runs", "offset=800", *runs),
            *(f"/api/v1/runs/{run}/{part}" for part in ("actions", "events")),
        ],
        "REST requests": varied("/api/v1/approvals", "offset=800", *requests),
        "REST audit": varied("/api/v1/audit", "offset=800", *events),
        "REST agents": ["/api/v1/agents", "/api/v1/trust/coder"],
        "REST tasks": varied("/api/v1/tasks", "status=completed", "agent_id=retired"),
        "Metrics": ["/metrics"],
    }
    for group, paths in groups.items():
        for path in paths:
            yield group, path


def seconds(client: httpx.Client, path: str) -> float:
    started = time.perf_counter()
    client.get(path).raise_for_status()
    return time.perf_counter() - started


def compare(small: Hub, large: Hub, count: int) -> None:
    clients = [small.browser(), large.browser()]
    for hub, client in zip((small, large), clients, strict=True):
        client.headers["Authorization"] = hub.http.headers["Authorization"]
    ratios: dict[str, list[float]] = {}
    print(f"{'Small':>8}{'Large':>9}{'Ratio':>7}  (p50 in ms)")
    for (group, one), (_, other) in zip(addresses(small), addresses(large), strict=True):
        # In turns, so that both meet the same moods of the machine. The first turn warms up.
        turns = [(seconds(clients[0], one), seconds(clients[1], other)) for _ in range(count + 1)]
        few, many = (statistics.median(times) * 1000 for times in zip(*turns[1:], strict=True))
        ratios.setdefault(group, []).append(many / few)
        print(f"{few:8.1f}{many:9.1f}{many / few:7.2f}  {other}", flush=True)
    print(f"\n{'':15}{'Median':>8}{'Worst':>8}")
    for group, found in ratios.items():
        print(f"{group:15}{statistics.median(found):8.2f}{max(found):8.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--production", action="store_true", help="on PostgreSQL and Redis")
    parser.add_argument("--actions", type=int, default=1_000_000)
    parser.add_argument("--count", type=int, default=25, help="samples of each address")
    options = parser.parse_args()

    with (
        running(production=options.production) as small,
        running(production=options.production) as large,
    ):
        fill(small, FEW)
        fill(large, options.actions)
        compare(small, large, options.count)


if __name__ == "__main__":
    main()
