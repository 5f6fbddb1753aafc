import pytest

from apps.audit.models import Event


@pytest.fixture
def events(admin):
    def of(kind):
        return list(Event.objects.filter(kind=kind).order_by("pk"))

    return of
