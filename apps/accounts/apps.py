from django.apps import AppConfig


class AccountsConfig(AppConfig):
    name = "apps.accounts"
    label = "accounts"

    def ready(self) -> None:
        from apps.accounts import keys, tasks
        from apps.accounts.models import PersonKey
        from apps.core import access, sweeps

        access.register_keys(PersonKey.PREFIX, keys.person_of)
        sweeps.register_task(tasks.forget_expired, every=3600)
