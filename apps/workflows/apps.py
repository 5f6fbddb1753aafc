from django.apps import AppConfig


class WorkflowsConfig(AppConfig):
    name = "apps.workflows"
    label = "workflows"

    def ready(self) -> None:
        from apps.core import sweeps
        from apps.executions import hooks as executions
        from apps.scheduling import hooks as tasks
        from apps.workflows.services import advancing, blackboards

        tasks.ended.append(advancing.task_ended)
        executions.finished.append(advancing.execution_finished)
        sweeps.register(advancing.advance_what_is_due)
        sweeps.register(blackboards.erase_expired, every=10)
