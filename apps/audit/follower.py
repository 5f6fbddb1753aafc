"""Passes sealed events to this process's bus, making up for any hint that never arrived."""

from apps.audit.models import Event
from apps.audit.selectors import sealed_up_to
from apps.audit.services import HINTED, hint
from apps.core.bus import bus


class Follower:
    def __init__(self) -> None:
        self._position: int = sealed_up_to()

    def catch_up(self) -> None:
        # Positions have no gaps and commit in order; ids promise neither.
        # With both ends given, PostgreSQL takes the index whatever its statistics say.
        later = Event.objects.filter(position__range=(self._position + 1, self._position + 5000))
        for event in later.order_by("position").values_list("position", *HINTED, named=True):
            bus.deliver(*hint(event))
            self._position = event.position or 0
