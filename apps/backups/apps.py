from django.apps import AppConfig


class BackupsConfig(AppConfig):
    name = "apps.backups"
    label = "backups"

    def ready(self) -> None:
        from apps.backups import resuming
        from apps.core import sweeps

        sweeps.register(resuming.go_on, every=1)
