from typing import Any

from apps.core.access import Caller, Role
from apps.encryption.models import DataKey, Keyring


def overview(reader: Caller) -> dict[str, Any]:
    reader.require(Role.ADMIN)
    keys = list(DataKey.objects.defer("wrapped")[:100])
    newest = keys[0] if keys else DataKey(number=1)
    return {
        "algorithm": "AES-256-GCM",
        "current_key": newest.number,
        "is_rotating": bool(keys) and newest.finished_at is None,
        "moved": newest.moved,
        "unreadable": newest.unreadable,
        "secret_key_since": Keyring.objects.values_list("wrapped_at", flat=True).first(),
        "keys": [
            {
                "number": key.number,
                "state": "current" if key is newest else _state(key),
                "created_by": key.created_by,
                "created_at": key.created_at,
                "retired_at": key.retired_at,
            }
            for key in keys
        ],
    }


def _state(key: DataKey) -> str:
    return "lost" if key.is_lost else "retired" if key.retired_at else "in_use"
