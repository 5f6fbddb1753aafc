from django.apps import AppConfig


class GenerationConfig(AppConfig):
    name = "apps.generation"
    label = "generation"

    def ready(self) -> None:
        from apps.core import sweeps
        from apps.generation import tasks, work

        sweeps.register(tasks.send_due)
        sweeps.register(work.tidy, every=1)
