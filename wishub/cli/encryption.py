import secrets
import sys
import time

import click

from wishub.cli.local import local_hub, reporting


@click.group()
def encryption() -> None:
    """Manage the keys that encrypt stored secrets. Run it on the hub's own machine."""


@encryption.command()
def status() -> None:
    """List the data keys, and count the stored values under each."""
    with local_hub():
        from apps.core.access import SYSTEM
        from apps.encryption import columns, selectors

        overview, usage = selectors.overview(SYSTEM), columns.usage()
    for key in overview["keys"]:
        state, values = key["state"].replace("_", " "), usage[key["number"]]
        click.echo(
            f"Key {key['number']}: {state}, made {key['created_at']:%Y-%m-%d}, {values} values"
        )
    if overview["is_rotating"]:
        click.echo(f"A rotation is under way: {overview['moved']} values moved so far.")


@encryption.command()
@click.option("--no-wait", is_flag=True, help="Leave the re-encryption to the running hub.")
def rotate(no_wait: bool) -> None:
    """Make a new data key and re-encrypt stored values with it. The hub may be serving."""
    with local_hub():
        from apps.core.access import SYSTEM
        from apps.encryption import rotation, selectors, services

        click.echo(f"Made key {services.rotate(actor=SYSTEM).number}.")
        if no_wait:
            return
        click.echo("Re-encrypting. If this is interrupted, the hub finishes it.")
        while rotation.advance():
            time.sleep(0.1)
        overview = selectors.overview(SYSTEM)
    click.echo(f"Done: {overview['moved']} values moved.")
    if overview["unreadable"]:
        raise click.ClickException(f"{overview['unreadable']} values cannot be decrypted.")


@encryption.command("change-secret-key")
@click.option("--stdin", is_flag=True, help="Read the new key from standard input.")
@click.option("--new-signing-key", is_flag=True, help="For a key that has leaked.")
def change_secret_key(stdin: bool, new_signing_key: bool) -> None:
    """Change the secret key. Stored secrets, digests and signatures stay valid."""
    from wishub import secret_key

    if (path := secret_key.file()) is None and not stdin:
        raise click.UsageError("WISHUB_SECRET_KEY is set, so give its next value with --stdin.")
    secret = sys.stdin.readline().strip() if stdin else secrets.token_urlsafe(48)
    with local_hub():
        from apps.core import crypto, db
        from apps.core.access import SYSTEM
        from apps.encryption import services

        with db.atomic():
            services.change_secret_key(actor=SYSTEM, secret=secret, new_signing_key=new_signing_key)
            if path:
                secret_key.prepare(path, secret)
        earlier = secret_key.replace(path) if path else "the earlier key"
        public_key = crypto.public_key()
    click.echo(f"The new secret key is in {path}." if path else "Set WISHUB_SECRET_KEY to it now.")
    click.echo("Restart every server and worker with the new key, then make a new backup.")
    click.echo(f"Earlier backups still need {earlier}.")
    if new_signing_key:
        click.echo(f"Sign the units anew: wishub skill sign --earlier-key {public_key}")


@encryption.command("give-up-lost-key")
@click.confirmation_option(prompt="Every stored secret will stay unreadable. Go on?")
def give_up_lost_key() -> None:
    """Start a hub whose secret key is lost, under a new one."""
    with reporting():
        from wishub import startup

        startup.set_up()
        from apps.core.access import SYSTEM
        from apps.encryption import services

        with startup.alone():
            startup.migrate()
            startup.require_unused()
            services.give_up_lost_key(actor=SYSTEM)
    click.echo("The hub has new keys. Enter the secrets of channels and MCP servers again.")
