from django.apps import AppConfig


class NotificationsConfig(AppConfig):
    name = "apps.notifications"
    label = "notifications"

    def ready(self) -> None:
        from apps.approvals import hooks
        from apps.core import sweeps
        from apps.notifications import outbox, tasks

        hooks.needs_answer.append(outbox.announce)
        sweeps.register(tasks.send_due, every=1)
