from django.apps import AppConfig


class SearchConfig(AppConfig):
    name = "apps.search"
    label = "search"

    def ready(self) -> None:
        from apps.core import sweeps
        from apps.search import duplicates, services, tasks
        from apps.wisunits import hooks

        hooks.changed.append(services.index)
        hooks.duplicates.append(duplicates.flag)
        sweeps.register(tasks.send_due, every=1)
