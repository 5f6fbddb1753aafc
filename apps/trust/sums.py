"""A standing's evidence, kept so that a busy agent's window is not summed after every run."""

from dataclasses import replace
from datetime import timedelta

from django.utils import timezone

from apps.core import db
from apps.trust import selectors
from apps.trust.models import Outcome, Standing
from apps.trust.scoring import Evidence

# A run that leaves the window may count for this much longer.
_KEPT_FOR = timedelta(minutes=1)


def afresh(standing: Standing) -> Evidence:
    evidence = selectors.evidence(standing)
    db.change(standing, sums=dict(vars(evidence)), summed_at=timezone.now())
    return evidence


def recent(standing: Standing) -> Evidence | None:
    summed_at, now = standing.summed_at, timezone.now()
    return Evidence(**standing.sums) if summed_at and now - _KEPT_FOR < summed_at <= now else None


def add(standing: Standing, before: Evidence, outcome: Outcome) -> Evidence:
    """For a new outcome, which has no rating yet. Coverage is a mean, and cannot be added to."""
    if outcome.coverage is not None:
        return afresh(standing)
    quality = outcome.run_quality
    evidence = replace(
        before,
        runs=before.runs + 1,
        succeeded=before.succeeded + outcome.succeeded,
        qualities=before.qualities + (quality is not None),
        quality_sum=before.quality_sum + (quality or 0),
        quality_squares=before.quality_squares + (quality or 0) ** 2,
        decided=before.decided + outcome.decided,
        approved_unedited=before.approved_unedited + outcome.approved_unedited,
    )
    db.change(standing, sums=dict(vars(evidence)))
    return evidence
