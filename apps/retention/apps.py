from django.apps import AppConfig


class RetentionConfig(AppConfig):
    name = "apps.retention"
    label = "retention"

    def ready(self) -> None:
        from apps.core import sweeps
        from apps.retention import tasks

        sweeps.register(tasks.send_due, every=tasks.EVERY_SECONDS)
        sweeps.register_task(tasks.tidy, every=600)
