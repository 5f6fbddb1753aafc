"""What the scheduler promises, checked against the audit log and a file of effects."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

ENDS = ("completed", "failed", "cancelled")
TAKES_A_SLOT = ("offered", "started")
# A claim may choose its tasks a while before it writes its event.
SLACK_SECONDS = 3


@dataclass(frozen=True)
class Event:
    kind: str
    task: str
    agent: str
    at: datetime


def read_events(hub):
    rows = hub.sql(
        "SELECT kind, subject_id, agent_id, created_at FROM audit_event"
        " WHERE subject_type = 'task' ORDER BY id"
    )
    return [
        Event(kind.removeprefix("task."), task, agent, datetime.fromisoformat(str(at)))
        for kind, task, agent, at in rows
    ]


def not_ended_once(events, tasks):
    """The tasks whose one end is not `completed`, or is not their last event."""
    ends = Counter(event.task for event in events if event.kind in ENDS)
    last = {event.task: event.kind for event in events}
    return [task for task in tasks if (ends[task], last.get(task)) != (1, "completed")]


def not_done_once(effects, tasks):
    counts = Counter(effects)
    return [task for task in tasks if counts[task] != 1]


def peak_loads(events):
    holders, peaks = {}, Counter()
    for event in events:
        holders.pop(event.task, None)
        if event.kind in TAKES_A_SLOT:
            holders[event.task] = event.agent
            peaks[event.agent] = max(peaks[event.agent], list(holders.values()).count(event.agent))
    return dict(peaks)


def first_turns(events):
    """For each task the event that first gave it to an agent, in the order that they came."""
    turns = {}
    for event in events:
        if event.kind in TAKES_A_SLOT:
            turns.setdefault(event.task, event)
    return turns


def starved(events, tasks, seconds_to_rise):
    """Those that a younger task overtook after they should have risen to the top."""
    submitted = {event.task: event.at for event in events if event.kind == "submitted"}
    waiting, found = set(tasks), set()
    for task, turn in first_turns(events).items():
        waiting.discard(task)
        found |= {
            old
            for old in waiting
            if submitted[old] < submitted[task]
            and (turn.at - submitted[old]).total_seconds() > seconds_to_rise + SLACK_SECONDS
        }
    return sorted(found | waiting)
