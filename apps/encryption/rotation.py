"""Moving stored values to the newest key. Any process may do a piece, and may die in it.

A value is replaced only if it is still the one that was read, so no write is lost. Passes over
all sealed columns repeat until one finds nothing to move.
"""

import time
from dataclasses import asdict, dataclass, field
from datetime import timedelta
from typing import Any

from django.db.models import F
from django.utils import timezone

from apps.audit import services as audit
from apps.core import crypto, db, relay
from apps.core.access import SYSTEM
from apps.encryption import columns, keyring
from apps.encryption.columns import Column
from apps.encryption.models import DataKey, Keyring

# By then every server and worker writes with the new key.
SETTLING = timedelta(seconds=10)

_ROWS = 2000
_SECONDS = 0.25


@dataclass
class _Place:
    column: str = ""
    after: str | None = None
    # Whether the pass began after the settling, and has found nothing to move since.
    is_clean: bool = False
    # By the number of their key, the values that cannot be decrypted.
    left: dict[str, int] = field(default_factory=dict)


def advance() -> bool:
    """Work for a moment, since the other sweeps wait meanwhile. True if it is not finished."""
    deadline = time.monotonic() + _SECONDS
    while (key := DataKey.objects.first()) and key.finished_at is None:
        if crypto.keys().current != key.number:
            keyring.refresh()
            return True
        if not _step(key, deadline) or time.monotonic() > deadline:
            relay.stir("encryption")
            return True
    return False


def _step(key: DataKey, deadline: float) -> bool:
    """False if there is nothing to do but wait."""
    place, moved = _Place(**key.place), 0
    if not key.place:
        place.is_clean = timezone.now() >= key.created_at + SETTLING
        if key.step and not place.is_clean:
            return False
    ahead = [column for column in columns.every() if str(column) >= place.column]
    if not ahead:
        _end_pass(key, place)
        return True
    if str(column := ahead[0]) != place.column:
        place.column, place.after = str(column), None
    rows = column.rows if place.after is None else column.rows.filter(pk__gt=place.after)
    window = list(rows.values_list("pk", column.head)[:_ROWS])
    for pk, head in window:
        place.after = str(pk)
        if head and crypto.key_of(head) != key.number:
            moved += _move(column, pk, place)
            if time.monotonic() > deadline:
                break
    else:
        if len(window) < _ROWS:
            # Sorts just after this column's name, and before any longer one.
            place.column, place.after = f"{column} ", None
    with db.atomic():
        _note(key, place=asdict(place))
        DataKey.objects.filter(pk=key.pk).update(moved=F("moved") + moved)
    return True


def _move(column: Column, pk: Any, place: _Place) -> int:
    row = column.rows.filter(pk=pk)
    if not (text := row.values_list(column.field, flat=True).first()):
        return 0
    try:
        fresh = crypto.reencrypt(text, context=column.context_of(pk, text))
    except crypto.Unreadable:
        number = str(crypto.key_of(text) or 0)
        place.left[number] = place.left.get(number, 0) + 1
        return 0
    place.is_clean = False
    with db.atomic():
        return row.filter(**{column.field: text}).update(**{column.field: fresh})


@db.atomic()
def _end_pass(key: DataKey, place: _Place) -> None:
    if not place.is_clean:
        _note(key, place={})
        return
    now, unreadable = timezone.now(), sum(place.left.values())
    db.locked(Keyring.objects.all()).get()
    if _note(key, place={}, finished_at=now, unreadable=unreadable):
        older = DataKey.objects.filter(number__lt=key.number, retired_at=None)
        unused = older.exclude(number__in=map(int, place.left))
        facts = {"retired": sorted(unused.values_list("number", flat=True))}
        unused.update(retired_at=now)
        audit.record(
            "encryption.rotation_finished",
            actor=SYSTEM,
            subject=("encryption", key.number),
            data=facts | {"moved": key.moved, "unreadable": unreadable},
        )


def _note(key: DataKey, **changes: Any) -> bool:
    """Of two processes that did the same step, the first counts."""
    unchanged = DataKey.objects.filter(pk=key.pk, step=key.step)
    return bool(unchanged.update(step=key.step + 1, **changes))
