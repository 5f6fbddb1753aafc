from django.apps import AppConfig


class AuditConfig(AppConfig):
    name = "apps.audit"
    label = "audit"

    def ready(self) -> None:
        from apps.audit import chain
        from apps.core import sweeps

        sweeps.register(chain.seal)
