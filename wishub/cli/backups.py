from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import click

from wishub.cli.local import local_hub, reporting


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--force", is_flag=True, help="Replace an earlier backup of that name.")
def backup(file: Path, force: bool) -> None:
    """Write the hub's database and files to FILE. The hub may be serving."""
    with local_hub():
        from apps.accounts.models import User
        from apps.backups import dumping
        from apps.core.access import SYSTEM
        from wishub import secret_key

        # A scheduled job that lacks the hub's settings has just made an empty hub.
        if not User.objects.exists():
            raise click.ClickException(
                "This hub has no users, so it is not backed up. "
                "Check WISHUB_DATA_DIR and WISHUB_DATABASE_URL."
            )
        made = dumping.back_up(actor=SYSTEM, path=file, replace=force)
    click.echo(f"Wrote {file}: {_held(made.rows, made.files)} in {made.size / 2**20:.2f} MiB.")
    click.echo(f"SHA-256: {made.sha256}")
    click.echo(
        "The secret key is not in the backup, and restoring needs it. "
        f"Keep a copy of {secret_key.source()} in another place."
    )
    _warn_of(made.missing_files)


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--check", is_flag=True, help="Only check the backup. It works on any hub.")
@click.option("--lost-key", is_flag=True, help="Go on without the secret key, and its secrets.")
def restore(file: Path, check: bool, lost_key: bool) -> None:
    """Restore FILE into a hub that has no users and is not running.

    It needs the secret key of the hub that was backed up. To move a hub to PostgreSQL, keep its
    data folder, create an empty database, and name that in WISHUB_DATABASE_URL.
    """
    with reporting(), _opened(file) as opened:
        from wishub import secret_key, startup

        with secret_key.kept_only_if_used():
            startup.set_up()
            from apps.backups import restoring
            from apps.backups.contents import Contents
            from apps.core.access import SYSTEM

            if not check:
                # First, or the advice about keys might have someone replace a live hub's.
                restoring.require_no_people()
            contents = Contents(opened, needs_key=not lost_key)
            header = contents.header
            about = (
                f"{_held(contents.rows, contents.files)}, backed up at "
                f"{header.created_at:%Y-%m-%d %H:%M:%S} UTC by WisHub {header.version}"
            )
            _warn_of(contents.missing_files)
            if check:
                click.echo(f"{file} is whole: {about}.")
                return
            with startup.alone():
                startup.require_unused()
                counts = restoring.restore(actor=SYSTEM, contents=contents, path=file)
    click.echo(f"Restored {about}, into {startup.whereabouts()}.")
    paused = ", ".join(_count(counts[f"{noun}s"], noun) for noun in ("run", "task", "workflow"))
    click.echo(
        f"Paused: {paused}. Voided: {_count(counts['voided'], 'unclaimed action')}. "
        f"Outcome unknown: {_count(counts['unknown'], 'action')}."
    )
    click.echo("Start the hub, check what has happened since the backup, then resume the work.")
    if not contents.has_our_key:
        click.echo("Without its secret key, what the backup held encrypted cannot be read.")


@contextmanager
def _opened(file: Path) -> Iterator[IO[bytes]]:
    if not file.is_file():
        raise click.ClickException(f"{file} does not exist, or is not a regular file.")
    with file.open("rb") as opened:
        yield opened


def _held(rows: int, files: int) -> str:
    return f"{_count(rows, 'row')} and {_count(files, 'file')}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _warn_of(missing_files: int) -> None:
    if missing_files:
        click.echo(
            f"Warning: {missing_files} files of units were missing from the hub's storage, or "
            "damaged, so the backup lacks them.",
            err=True,
        )
