from django.apps import AppConfig


class ApprovalsConfig(AppConfig):
    name = "apps.approvals"
    label = "approvals"

    def ready(self) -> None:
        from apps.approvals import decisions
        from apps.core import sweeps

        sweeps.register(decisions.enforce_deadlines)
