from collections.abc import Iterator
from contextlib import contextmanager

import click


@contextmanager
def local_hub() -> Iterator[None]:
    """Work on the hub's own database, and report what goes wrong in one line."""
    from django.core.exceptions import ImproperlyConfigured
    from django.db import DatabaseError

    from apps.core.errors import HubError
    from wishub import startup

    try:
        startup.start()
        yield
    except (HubError, ImproperlyConfigured) as error:
        raise click.ClickException(str(error)) from None
    except DatabaseError as error:
        raise click.ClickException(f"The database cannot be used: {error}".strip()) from None
