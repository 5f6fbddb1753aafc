"""Damages the hub in one way after another, to show that the checker notices each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from uuid import UUID

from benchmarks.faults.checker import Checker
from benchmarks.faults.clients import Clients
from benchmarks.faults.cluster import Cluster
from benchmarks.faults.receipts import Receipts


@dataclass(frozen=True)
class Plant:
    name: str
    damage: Callable[[], object]
    # The check that has to notice, the receipts that it needs for that, and what it has to say.
    check: str
    receipts: Receipts
    words: str


def plant_all(cluster: Cluster, clients: Clients) -> dict[str, bool]:
    """Whether each was noticed: named after the damage, and not before it."""
    noticed = {}
    for plant in _plants(cluster, clients):
        check = Checker(clients.admin, plant.receipts, clients.effects).checks()[plant.check]
        before = any(plant.words in problem for problem in check())
        plant.damage()
        noticed[plant.name] = not before and any(plant.words in problem for problem in check())
    return noticed


def _plants(cluster: Cluster, clients: Clients) -> Iterator[Plant]:
    kept = clients.receipts

    def sql(statement: str) -> Callable[[], None]:
        return partial(cluster.sql, statement)

    def effects(change: Callable[[list[str]], list[str]]) -> Callable[[], object]:
        path = clients.effects
        return lambda: path.write_text("\n".join(change(path.read_text().split())))

    first, second, third = kept.tasks[:3]
    damage = effects(lambda done: [*done, first])
    yield Plant("an effect repeated", damage, "effects", kept, f"{first} was repeated")
    damage = effects(lambda done: [name for name in done if name != second])
    yield Plant("an effect missing", damage, "effects", kept, f"{second} is missing")
    damage = effects(lambda done: [*done, "stray"])
    yield Plant("an effect never allowed", damage, "effects", kept, "stray was never allowed")

    last = max(kept.anchors)
    damage = sql(f"UPDATE audit_event SET hash = '{'0' * 64}' WHERE position = {last}")
    yield Plant("the log rewritten", damage, "audit", kept, f"what it was at entry {last}.")
    damage = sql("UPDATE audit_event SET actor = 'another' WHERE position = 5")
    yield Plant("an entry altered", damage, "audit", kept, "Entry 5 (")
    damage = sql("DELETE FROM audit_event WHERE position = 3")
    yield Plant("an entry missing", damage, "audit", kept, "Entry 3 is missing")
    ended = f"kind = 'task.completed' AND subject_id = '{second}'"
    damage = sql(f"UPDATE audit_event SET subject_id = '{third}' WHERE {ended}")
    yield Plant("a task ended twice", damage, "audit", kept, f"{third} submitted once and ended")

    damage = sql(f"DELETE FROM scheduling_task WHERE task_id = '{first}'")
    yield Plant("a task lost", damage, "tasks", Receipts(tasks=[first]), f"{first} is lost")
    unended = "status = 'running', finished_at = NULL"
    damage = sql(f"UPDATE scheduling_task SET {unended} WHERE task_id = '{second}'")
    yield Plant("a task never ended", damage, "tasks", Receipts(), "1 tasks have not ended")

    lost, unreported = [pk for pk, ended in kept.actions.items() if ended[0] == "succeeded"][:2]
    only = Receipts(actions={pk: kept.actions[pk] for pk in (lost, unreported)})
    damage = sql(f"DELETE FROM runs_action WHERE id = '{UUID(lost).hex}'")
    yield Plant("an action lost", damage, "actions", only, "is lost")
    damage = sql(f"UPDATE runs_action SET status = 'executing' WHERE id = '{UUID(unreported).hex}'")
    yield Plant("a result lost", damage, "actions", only, "is executing")

    approval, status = next(iter(kept.decisions.items()))
    only, row = Receipts(decisions={approval: status}), f"id = '{UUID(approval).hex}'"
    other = "rejected" if status == "approved" else "approved"
    damage = sql(f"UPDATE approvals_approval SET status = '{other}' WHERE {row}")
    yield Plant("a decision reversed", damage, "decisions", only, f"and is {other}")
    damage = sql(f"DELETE FROM approvals_approval WHERE {row}")
    yield Plant("a decision lost", damage, "decisions", only, "is lost")

    (unit, version), digests = next(iter(kept.units.items()))
    only = Receipts(units={(unit, version): digests})
    file = next((cluster.data / "files").glob(f"*/{next(iter(digests.values()))}"))
    yield Plant("a file damaged", partial(file.write_bytes, b"x"), "units", only, "or damaged")
    damage = sql(f"DELETE FROM wisunits_version WHERE unit_id = '{unit}' AND number = '{version}'")
    yield Plant("a unit lost", damage, "units", only, f"{version} is lost.")

    name, outcome = next(iter(kept.workflows.items()))
    damage = sql(f"DELETE FROM workflows_workflow WHERE workflow_id = '{name}'")
    yield Plant("a workflow lost", damage, "workflows", Receipts(workflows={name: outcome}), name)
