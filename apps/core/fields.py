"""Model fields shared by the apps."""

import json
from typing import Any

from django.db import models

from apps.core import payloads


class ExactJSONField(models.Field[Any, Any]):
    """JSON kept as text. jsonb reorders keys and rewrites numbers; consent and hashes can't."""

    empty_strings_allowed = False

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> Any:
        return None if value is None else json.loads(value)

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else payloads.dumps(value)
