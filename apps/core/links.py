from typing import Any

from django.conf import settings
from django.urls import reverse


def page(name: str, *args: Any) -> str:
    """The address at which a person opens a page."""
    return settings.WISHUB_BASE_URL + reverse(name, args=args)
