"""What agents and people think of a version. Each has one say, and may change it."""

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.audit import services as audit
from apps.core import db
from apps.core.access import Caller
from apps.core.errors import Conflict, Forbidden
from apps.safety import storage
from apps.wisunits import hooks, selectors
from apps.wisunits.models import Rating, State


@db.atomic()
def rate(
    *, actor: Caller, ref: str, score: int, comment: str = "", version: str | None = None
) -> Rating:
    unit = selectors.unit(actor, ref)
    rated = selectors.version(actor, unit, version)
    if rated.state not in (State.PUBLISHED, State.WITHDRAWN):
        raise Conflict(_("Only a version that was published can be rated."), code="not_published")
    if actor.is_agent and rated.pk == unit.trial_id and rated.is_by(actor):
        raise Forbidden(_("An agent may not rate its own version while it is rolling out."))
    said = {"score": score, "comment": storage.hide(comment), "created_at": timezone.now()}
    rating = Rating.objects.update_or_create(
        version=rated, rater=actor.name, rater_type=actor.type, defaults=said
    )[0]
    audit.record(
        "unit.rated",
        actor=actor,
        subject=("unit", unit.pk),
        agent_id=actor.name if actor.is_agent else "",
        data={"version": rated.number, "score": score},
    )
    for hook in hooks.rated:
        hook(rated)
    return rating
