from datetime import datetime, timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.agents import selectors as agents
from apps.core.access import Caller
from apps.core.errors import TooMany
from apps.proofs.models import Credential, Proof

MINUTES = 5
MOST = 30


def admit(agent: Caller, model: type[Credential] | type[Proof]) -> datetime:
    """Lock the agent, and return when a new offer or challenge ends. Answers cost CPU time."""
    agents.locked_agent(agent, agent.name)
    now, span = timezone.now(), timedelta(minutes=MINUTES)
    if model.objects.filter(agent=agent.name, created_at__gt=now - span).count() >= MOST:
        message = _("An agent may ask for this %(most)s times in %(minutes)s minutes.")
        raise TooMany(message % {"most": MOST, "minutes": MINUTES})
    return now + span
