from django.apps import AppConfig


class AccountsConfig(AppConfig):
    name = "apps.accounts"
    label = "accounts"

    def ready(self) -> None:
        from apps.accounts import keys, permissions, selectors, tasks, tokens
        from apps.accounts.models import PersonKey, Token
        from apps.core import access, sweeps

        keys.register(PersonKey.PREFIX, keys.person_of)
        access.register_keys(Token.PREFIX, tokens.holder_of)
        permissions.register_subjects("person", permissions.person)
        permissions.register("person", "read", "people.get", selectors.person)
        permissions.register("person", "write", "people.change", selectors.person)
        sweeps.register_task(tasks.forget_expired, every=3600)
