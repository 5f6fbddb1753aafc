"""Searches that found nothing, as ideas for bounties."""

import logging
from datetime import timedelta
from typing import Any

from django.db import DatabaseError
from django.db.models import Count, Max, QuerySet
from django.utils import timezone

from apps.audit import services as audit
from apps.core import db, payloads
from apps.core.access import Caller, Role
from apps.economy import holders, switch
from apps.economy.models import Miss
from apps.safety import storage

logger = logging.getLogger(__name__)

_KEPT_FOR = timedelta(days=30)
_LONGEST, _FOR_EACH_SEARCHER, _IN_ALL = 200, 50, 5000


def listed(reader: Caller) -> QuerySet[Any]:
    """What most people and agents have looked for comes first."""
    switch.require(reader, Role.OPERATOR)
    recent = Miss.objects.filter(searched_at__gt=timezone.now() - _KEPT_FOR)
    counted = recent.values("query").annotate(searchers=Count("pk"), last_at=Max("searched_at"))
    return counted.order_by("-searchers", "-last_at", "query")


@db.atomic()
def dismiss(*, actor: Caller, query: str) -> int:
    switch.require(actor, Role.OPERATOR)
    if count := forget(query):
        audit.record("bounty.suggestion_dismissed", actor=actor, subject=("bounty", ""))
    return count


@db.atomic()
def forget(query: str) -> int:
    return Miss.objects.filter(query=query).delete()[0]


def note_search(searcher: Caller, query: str, is_found: bool) -> None:
    if not switch.is_on():
        return
    try:
        if not is_found:
            # Masked first: a secret that is cut short or in lower case is no longer recognised.
            _note_miss(holders.account_of(searcher), _tidied(storage.hide(query)))
        elif Miss.objects.filter(query=(words := _tidied(query))).exists():
            forget(words)
    except DatabaseError as error:
        # The search has its answer, even on a full disk.
        logger.warning("A search could not be noted: %s", error)


def prune() -> None:
    if switch.is_on():
        with db.atomic():
            Miss.objects.filter(searched_at__lte=timezone.now() - _KEPT_FOR).delete()
            _keep_newest(Miss.objects.all(), _IN_ALL)


def _tidied(query: str) -> str:
    return " ".join(payloads.storable(query).lower().split())[:_LONGEST].strip()


def _note_miss(searcher: str, query: str) -> None:
    own, now = Miss.objects.filter(searcher=searcher), timezone.now()
    # An open page repeats its search, and should not write each time.
    if query and not own.filter(query=query, searched_at__gt=now - timedelta(hours=1)).exists():
        with db.atomic():
            own.update_or_create(searcher=searcher, query=query, defaults={"searched_at": now})
            _keep_newest(own, _FOR_EACH_SEARCHER)


def _keep_newest(misses: QuerySet[Miss], count: int) -> None:
    Miss.objects.filter(pk__in=misses.order_by("-searched_at").values("pk")[count:]).delete()
