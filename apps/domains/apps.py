from contextlib import suppress

from django.apps import AppConfig
from django.db import DatabaseError, InterfaceError


class DomainsConfig(AppConfig):
    name = "apps.domains"
    label = "domains"

    def ready(self) -> None:
        from celery.signals import task_prerun

        from apps.core import sweeps
        from apps.domains import enforcing, units
        from apps.policy import matching, packs
        from apps.wisunits import hooks

        packs.loaders.append(enforcing.load)
        hooks.checks.append(units.check)
        hooks.reviews.append(units.reviews)
        hooks.notices.append(units.notices)
        # The gate reads the stamp itself. This is for what is masked elsewhere, such as a task.
        sweeps.register(matching.current, every=2)
        task_prerun.connect(_before_task)


def _before_task(**signal: object) -> None:
    from apps.policy import matching

    with suppress(DatabaseError, InterfaceError):
        matching.current()
