"""Compares the receipts and the effects with what the hub has now. Each check lists problems."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.faults.receipts import Receipts
from benchmarks.faults.rest import Rest

UNFINISHED = ("pending", "queued", "running")

_ENDS = ("task.completed", "task.failed", "task.cancelled")


class Checker:
    """It asks through the API, as a user would."""

    def __init__(self, admin: Rest, receipts: Receipts, effects: Path) -> None:
        self._admin, self._receipts, self._effects = admin, receipts, effects

    def checks(self) -> dict[str, Callable[[], Iterator[str]]]:
        return {
            "tasks": self._tasks,
            "actions": self._actions,
            "decisions": self._decisions,
            "units": self._units,
            "workflows": self._workflows,
            "effects": self._effects_once,
            "audit": self._audit,
        }

    def problems(self) -> list[str]:
        return [problem for check in self.checks().values() for problem in check()]

    def _tasks(self) -> Iterator[str]:
        for name in self._receipts.tasks:
            if not (task := self._admin.find(f"/tasks/{name}")):
                yield f"The task {name} is lost."
            elif (task["status"], task["result"]) != ("completed", name):
                yield f"The task {name} is {task['status']}, with the result {task['result']}."
        # Also those whose acknowledgement was lost.
        if unfinished := count_unfinished(self._admin):
            yield f"{unfinished} tasks have not ended."

    def _actions(self) -> Iterator[str]:
        for action_id, (status, effect) in self._receipts.actions.items():
            output = effect if status == "succeeded" else None
            if not (action := self._admin.find(f"/actions/{action_id}")):
                yield f"The action {effect} is lost."
            elif (action["status"], action["output"]) != (status, output):
                yield f"The action {effect} is {action['status']}, giving {action['output']}."

    def _decisions(self) -> Iterator[str]:
        for approval_id, status in self._receipts.decisions.items():
            if not (found := self._admin.find(f"/approvals/{approval_id}")):
                yield f"The decision on {approval_id} is lost."
            elif (found["status"], found["decided_by"]) != (status, "admin"):
                yield f"The decision on {approval_id} was {status}, and is {found['status']}."

    def _units(self) -> Iterator[str]:
        for (unit, version), digests in self._receipts.units.items():
            if not self._admin.find(f"/wisunits/{unit}?version={version}"):
                yield f"The unit {unit} {version} is lost."
                continue
            for path, digest in digests.items():
                address = f"/wisunits/{unit}/file?version={version}&path={path}"
                if hashlib.sha256(self._admin.send("GET", address).content).hexdigest() != digest:
                    yield f"The file {path} of {unit} {version} is lost or damaged."

    def _workflows(self) -> Iterator[str]:
        for name, ended in self._receipts.workflows.items():
            found = self._admin.find(f"/workflows/{name}")
            if (found.get("status"), found.get("results")) != ended:
                yield f"The workflow {name} is lost or changed."

    def _effects_once(self) -> Iterator[str]:
        done = Counter(self._effects.read_text().split())
        allowed = {name for status, name in self._receipts.actions.values() if status != "rejected"}
        wanted = {*self._receipts.tasks, *allowed}
        yield from (f"The effect {name} is missing." for name in wanted if not done[name])
        for name, times in done.items():
            if times > 1:
                yield f"The effect {name} was repeated."
            # A task whose submission was refused late, in its commit, may exist all the same.
            elif name not in wanted and not self._admin.find(f"/tasks/{name}"):
                yield f"The effect {name} was never allowed."

    def _audit(self) -> Iterator[str]:
        if not (chain := self._admin.get("/audit/verify"))["ok"]:
            yield f"The audit chain is broken. {chain['problem']}"
        export = self._admin.send("GET", "/audit/export").text
        entries: list[dict[str, Any]] = [json.loads(line) for line in export.splitlines()]
        hashes = {entry["position"]: entry["hash"] for entry in entries}
        for position, anchor in self._receipts.anchors.items():
            if hashes.get(position) != anchor:
                yield f"The audit chain is no longer what it was at entry {position}."
        logged = Counter((entry["kind"], entry["subject_id"]) for entry in entries)
        for name in self._receipts.tasks:
            ends = sum(logged[kind, name] for kind in _ENDS)
            if (logged["task.submitted", name], ends) != (1, 1):
                yield f"The audit log does not have {name} submitted once and ended once."
        once = [(f"action.{ended[0]}", pk) for pk, ended in self._receipts.actions.items()]
        once += [(f"approval.{status}", pk) for pk, status in self._receipts.decisions.items()]
        for kind, subject in once:
            if (times := logged[kind, subject]) != 1:
                yield f"The audit log has {kind} {times} times for {subject}."


def count_unfinished(admin: Rest) -> int:
    return sum(total(admin, f"/tasks?status={status}") for status in UNFINISHED)


def total(admin: Rest, query: str) -> int:
    """A list is counted only a little past its offset."""
    return int(admin.get(f"{query}&offset={10**9}")["total"])
