from django.apps import AppConfig


class ExecutionsConfig(AppConfig):
    name = "apps.executions"
    label = "executions"

    def ready(self) -> None:
        from apps.core import sweeps
        from apps.executions import traces

        sweeps.register(traces.end_abandoned, every=2)
