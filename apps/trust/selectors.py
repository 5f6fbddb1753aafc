from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from apps.accounts.models import User
from apps.agents import selectors as agents
from apps.core import db, rows
from apps.core.access import Caller, Role
from apps.core.rows import Lookup
from apps.trust import scoring
from apps.trust.models import Outcome, Standing

WINDOW = timedelta(days=30)

_STANDING = Lookup(Standing, "agent_id = %s AND owner_id = %s AND task_type = %s")
# In the order of the fields of `Evidence`.
_EVIDENCE = """
    SELECT COUNT(*) AS runs, COUNT(*) FILTER (WHERE succeeded) AS succeeded,
        COUNT(run_quality) AS qualities, COALESCE(SUM(run_quality), 0) AS quality_sum,
        COALESCE(SUM(run_quality * run_quality), 0) AS quality_squares,
        COUNT(rating) AS ratings, COALESCE(SUM(rating), 0) AS rating_sum,
        COALESCE(SUM(decided), 0) AS decided,
        COALESCE(SUM(approved_unedited), 0) AS approved_unedited, AVG(coverage) AS coverage
    FROM trust_outcome WHERE standing_id = %s AND finished_at > %s
"""


def standing_of(agent_id: str, owner_id: int, task_type: str) -> Standing:
    """The standing or, before its first run has ended, an unsaved one."""
    found = _STANDING.first(agent_id, owner_id, task_type)
    return found or rows.new(Standing, agent_id=agent_id, owner_id=owner_id, task_type=task_type)


def asking_for_standing(agent_id: str, owner_id: int, task_type: str) -> rows.Question:
    return _STANDING, agent_id, owner_id, task_type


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
    return scoring.Evidence(*rows.fetch(_EVIDENCE, standing.pk, timezone.now() - WINDOW)[0])


def summary(standing: Standing) -> dict[str, Any]:
    found, level = evidence(standing), standing.level_for(standing.agent)
    offered = standing.offer.get("level")
    coming = offered or scoring.next_level(found, level)
    return {
        "agent_id": standing.agent_id,
        "owner": standing.owner.username,
        "task_type": standing.task_type,
        "score": scoring.score(found),
        "factors": scoring.factors(found),
        "sample_size": found.runs,
        "level": standing.in_force(standing.agent),
        "runs_to_relearn": standing.runs_to_relearn if level == "auto" else 0,
        "earned_level": scoring.earned(found),
        "tools": standing.tools,
        "next_level": coming,
        "lacks": scoring.gaps(found, coming) if coming and not offered else [],
        "changes": list(standing.changes.all()[:10]) if standing.pk else [],
    }
