from django.apps import AppConfig


class CacheConfig(AppConfig):
    name = "apps.cache"
    label = "cache"

    def ready(self) -> None:
        from apps.cache import tasks
        from apps.core import sweeps

        sweeps.register_task(tasks.prune, every=300)
