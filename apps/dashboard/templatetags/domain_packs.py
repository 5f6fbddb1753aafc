from django import template

from apps.domains import enforcing
from apps.runs.models import Action
from apps.runs.services import stream

register = template.Library()


@register.filter
def unmaskable(action: Action) -> list[str]:
    """The packs whose groups can see more of it."""
    is_masked = action.sealed_arguments or action.sealed_result
    if not (is_masked and (named := stream.packs_of(action))):
        return []
    return [p.name for p in enforcing.in_force() if p.name in named and p.pack.access_minutes]
