"""Moving the hub's clock in tests that run in this process."""

from datetime import timedelta
from unittest import mock

from django.utils import timezone


def later(**delta):
    return mock.patch.object(timezone, "now", return_value=timezone.now() + timedelta(**delta))
