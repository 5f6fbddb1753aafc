from django.apps import AppConfig


class RunnerConfig(AppConfig):
    name = "apps.runner"
    label = "runner"

    def ready(self) -> None:
        from apps.core import sweeps
        from apps.inference import chat
        from apps.runner import hosting, tasks
        from apps.scheduling import hooks

        hooks.checking_type.append(hosting.check_type)
        hooks.wants_score.append(lambda task: chat.is_set())
        sweeps.register(tasks.Dispatcher())
