from django.apps import AppConfig


class EncryptionConfig(AppConfig):
    name = "apps.encryption"
    label = "encryption"

    def ready(self) -> None:
        from apps.core import crypto, sweeps
        from apps.encryption import keyring, rotation

        crypto.on_unknown_key.append(keyring.refresh)
        sweeps.register(keyring.follow, every=1)
        sweeps.register(rotation.advance)
