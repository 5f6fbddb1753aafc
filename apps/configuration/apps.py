import logging

from django.apps import AppConfig

from apps.configuration import spelling

logger = logging.getLogger(__name__)


class ConfigurationConfig(AppConfig):
    name = "apps.configuration"
    label = "configuration"

    def ready(self) -> None:
        from apps.configuration import in_force, workers
        from apps.core import sweeps

        sweeps.register(in_force.refresh_if_stale)
        workers.before_each_task(in_force.refresh_if_stale)
        for name, near in spelling.unknown_variables().items():
            hint = f" Did you mean {near}?" if near else ""
            logger.warning("%s is not a setting, and is ignored.%s", name, hint)
