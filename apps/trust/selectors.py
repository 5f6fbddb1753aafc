from datetime import timedelta
from typing import Any

from django.db.models import Avg, Count, F, Q, QuerySet, Sum
from django.utils import timezone

from apps.accounts.models import User
from apps.agents import selectors as agents
from apps.core import db
from apps.core.access import Caller, Role
from apps.core.rows import Lookup
from apps.trust import scoring
from apps.trust.models import Outcome, Standing

WINDOW = timedelta(days=30)

_STANDING = Lookup(Standing, "agent_id = %s AND owner_id = %s AND task_type = %s")


def standing_of(agent_id: str, owner_id: int, task_type: str) -> Standing:
    """The standing or, before its first run has ended, an unsaved one."""
    found = _STANDING.first(agent_id, owner_id, task_type)
    return found or Standing(agent_id=agent_id, owner_id=owner_id, task_type=task_type)


def named(
    reader: Caller, agent_id: str, *, task_type: str = "general", owner: str = ""
) -> Standing:
    reader.require(Role.VIEWER)
    agent = agents.agent(reader, agent_id)
    person = db.find(User.objects.all(), username=owner) if owner else agent.owner
    return standing_of(agent.pk, person.pk, task_type)


def window(standing: Standing) -> QuerySet[Outcome]:
    return Outcome.objects.filter(standing_id=standing.pk, finished_at__gt=timezone.now() - WINDOW)


def evidence(standing: Standing) -> scoring.Evidence:
    sums = window(standing).aggregate(
        _runs=Count("pk"),
        _succeeded=Count("pk", filter=Q(succeeded=True)),
        _qualities=Count("run_quality"),
        _quality_sum=Sum("run_quality", default=0),
        _quality_squares=Sum(F("run_quality") * F("run_quality"), default=0),
        _ratings=Count("rating"),
        _rating_sum=Sum("rating", default=0),
        _decided=Sum("decided", default=0),
        _approved_unedited=Sum("approved_unedited", default=0),
        _coverage=Avg("coverage"),
    )
    # The underscore keeps an aggregate from hiding the column of the same name.
    return scoring.Evidence(**{name[1:]: value for name, value in sums.items()})


def summary(standing: Standing) -> dict[str, Any]:
    found, level = evidence(standing), standing.level_for(standing.agent)
    above = scoring.LEVELS[scoring.rank(level) + 1 :]
    return {
        "agent_id": standing.agent_id,
        "owner": standing.owner.username,
        "task_type": standing.task_type,
        "score": scoring.score(found),
        "factors": scoring.factors(found),
        "sample_size": found.runs,
        "level": level,
        "earned_level": scoring.earned(found),
        "tools": standing.tools,
        "next_level": above[0] if above else None,
        "lacks": scoring.gaps(found, above[0]) if above else [],
        "changes": list(standing.changes.all()[:10]) if standing.pk else [],
    }
