"""Counts the gate's verdicts from the sealed log.

That costs the gate nothing, takes in the workers' verdicts, and leaves out what was rolled back.
"""

from collections import Counter

from apps.audit.models import Event
from apps.audit.selectors import sealed_up_to
from apps.core import db
from apps.monitoring.models import Tally
from apps.policy.verdict import Outcome

_KINDS = ("action.proposed", "action.judged", "action.denied")
_BATCH = 20_000


def count_new() -> None:
    head = sealed_up_to()
    seen = Tally.objects.first()
    # An old hub's history would show as a burst, so counting starts near the end.
    start = seen.position if seen else max(0, head - _BATCH)
    if (end := min(head, start + _BATCH)) == start:
        return
    found: Counter[str] = Counter()
    # The kind is tested here: in the query it could lead SQLite to the index of all history.
    events = Event.objects.filter(position__gt=start, position__lte=end)
    ids = [pk for pk, kind in events.values_list("pk", "kind") if kind in _KINDS]
    for at in range(0, len(ids), 500):
        for data in Event.objects.filter(pk__in=ids[at : at + 500]).values_list("data", flat=True):
            found[(data.get("verdict") or {}).get("outcome", "")] += 1
    with db.atomic():
        tally, _ = db.locked(Tally.objects.all()).get_or_create(pk=1, defaults={"position": start})
        # Otherwise another worker has counted these.
        if tally.position == start:
            sums = {name: tally.verdicts.get(name, 0) + found[name] for name in map(str, Outcome)}
            db.change(tally, position=end, verdicts=sums)


def totals() -> dict[str, int]:
    counted = Tally.objects.values_list("verdicts", flat=True).first() or {}
    return {name: counted.get(name, 0) for name in map(str, Outcome)}
