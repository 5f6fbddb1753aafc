from django.apps import AppConfig


class MonitoringConfig(AppConfig):
    name = "apps.monitoring"
    label = "monitoring"

    def ready(self) -> None:
        from apps.core import sweeps
        from apps.monitoring import agent_metrics, processes, verdicts

        sweeps.register(verdicts.count_new, every=5)
        sweeps.register(processes.forget_the_silent, every=60)
        sweeps.register(agent_metrics.prune, every=60)
