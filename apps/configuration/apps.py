import logging
from contextlib import suppress

from django.apps import AppConfig
from django.db import DatabaseError, InterfaceError

from apps.configuration import spelling

logger = logging.getLogger(__name__)


class ConfigurationConfig(AppConfig):
    name = "apps.configuration"
    label = "configuration"

    def ready(self) -> None:
        from celery.signals import task_prerun

        from apps.configuration import in_force
        from apps.core import sweeps

        sweeps.register(in_force.refresh_if_stale)
        task_prerun.connect(_before_task)
        for name, near in spelling.unknown_variables().items():
            hint = f" Did you mean {near}?" if near else ""
            logger.warning("%s is not a setting, and is ignored.%s", name, hint)


def _before_task(**signal: object) -> None:
    """A slow sweep must not leave a worker's tasks with old settings."""
    from apps.configuration import in_force

    with suppress(DatabaseError, InterfaceError):
        in_force.refresh_if_stale()
