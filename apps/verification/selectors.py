"""Reviews as one reader may see them."""

from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from apps.core import db
from apps.core.access import Caller
from apps.core.errors import NotFound
from apps.verification import errors
from apps.verification.models import Review
from apps.wisunits import namespaces
from apps.wisunits import selectors as units
from apps.wisunits.models import State, Status, Version


def version(reader: Caller, ref: str, which: str | None, code: str = errors.NOT_FOUND) -> Version:
    try:
        return units.version(reader, units.unit(reader, ref), which)
    except NotFound as error:
        raise NotFound(error.message, code=code) from None


def reviews(reader: Caller, **equal: Any) -> QuerySet[Review]:
    """Newest first. An agent sees those of its own versions and of published ones."""
    rows = Review.objects.filter(**equal).select_related("version").prefetch_related("opinions")
    rows = rows.defer("version__document", "version__files")
    if reader.is_agent:
        own = Q(version__author_type="agent", version__author=reader.name)
        served = Q(version__state=State.PUBLISHED, version__unit__status=Status.PUBLISHED)
        rows = rows.filter(own | served)
    hidden = namespaces.hidden_from(reader)
    return rows.exclude(version__unit__namespace__in=hidden) if hidden else rows


def review(reader: Caller, review_id: UUID) -> Review:
    try:
        return db.find(reviews(reader), pk=review_id)
    except NotFound as error:
        raise NotFound(error.message, code=errors.NOT_FOUND) from None
