import errno
from collections.abc import Iterator
from contextlib import contextmanager

import click


@contextmanager
def local_hub() -> Iterator[None]:
    """Work on the hub's own database."""
    with reporting():
        from wishub import startup

        startup.start()
        yield


@contextmanager
def reporting() -> Iterator[None]:
    """Report what goes wrong in one line."""
    from django.core.exceptions import ImproperlyConfigured
    from django.db import DatabaseError

    from apps.core.errors import HubError

    try:
        yield
    except (HubError, ImproperlyConfigured) as error:
        raise click.ClickException(str(error)) from None
    except DatabaseError as error:
        raise click.ClickException(f"The database cannot be used: {error}".strip()) from None
    except OSError as error:
        if error.filename is None and error.errno != errno.ENOSPC:
            raise
        raise click.ClickException(f"{error.filename or 'A file'}: {error.strerror}.") from None
