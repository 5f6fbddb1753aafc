from django.apps import AppConfig


class SyncConfig(AppConfig):
    name = "apps.sync"
    label = "sync"

    def ready(self) -> None:
        from apps.core import sweeps
        from apps.notifications import notices
        from apps.sync import alerts, log, tasks
        from apps.wisunits import hooks

        notices.awaited[alerts.NOTICE] = alerts.awaited
        hooks.changed.append(log.mark)
        sweeps.register(tasks.send_due, every=tasks.EVERY_SECONDS)
