from django.apps import AppConfig


class DomainsConfig(AppConfig):
    name = "apps.domains"
    label = "domains"

    def ready(self) -> None:
        from apps.configuration import workers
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
        workers.before_each_task(matching.current)
