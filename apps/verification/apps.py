from django.apps import AppConfig


class VerificationConfig(AppConfig):
    name = "apps.verification"
    label = "verification"

    def ready(self) -> None:
        from apps.approvals import handlers
        from apps.core import sweeps
        from apps.verification import answers, asking, services, tasks, work
        from apps.wisunits import reviewing

        reviewing.register(services)
        handlers.register(asking.KIND, answers.ReviewApproval())
        sweeps.register(tasks.send_due)
        sweeps.register(work.tidy, every=2)
