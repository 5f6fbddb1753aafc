import json
import sys

import click

from wishub.cli.local import local_hub

_PASSWORD_STDIN = click.option(
    "--password-stdin", is_flag=True, help="Read a password from standard input."
)


class _Add(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Reads `NAME --role a b` as `NAME --role a --role b`, which click cannot by itself."""
        spread: list[str] = []
        named = bool(args) and not args[0].startswith("-")
        for word in args:
            follows_value = len(spread) > 1 and spread[-2] in ("--role", "--group")
            if named and follows_value and not word.startswith("-"):
                spread.append(spread[-2])
            spread.append(word)
        return super().parse_args(ctx, spread)


@click.group()
def user() -> None:
    """Manage people. Run it on the machine that holds the hub's data."""


@user.command(cls=_Add)
@click.argument("name")
@click.option(
    "--role",
    "roles",
    multiple=True,
    required=True,
    type=click.Choice(["viewer", "operator", "approver", "admin"]),
    help="One or more.",
)
@click.option("--group", "groups", multiple=True, help="One or more.")
@_PASSWORD_STDIN
@click.option("--json", "as_json", is_flag=True, help='Print {"name", "key"}.')
def add(
    name: str, roles: list[str], groups: list[str], password_stdin: bool, as_json: bool
) -> None:
    """Add a person and print their key. Only with a password can they sign in."""
    password = _read_password() if password_stdin else None
    with local_hub():
        from apps.accounts import services
        from apps.core import db
        from apps.core.access import SYSTEM

        with db.atomic():
            services.add_person(
                actor=SYSTEM, name=name, roles=roles, groups=groups, password=password
            )
            key = services.issue_key(actor=SYSTEM, person=name)[1]
    if as_json:
        click.echo(json.dumps({"name": name, "key": key}))
    else:
        click.echo(f"Added {name}. Their key is shown only now:\n\n  {key}\n")


@user.command("password")
@click.argument("name")
@_PASSWORD_STDIN
def set_password(name: str, password_stdin: bool) -> None:
    """Set a person's password, which signs them out everywhere."""
    if password_stdin:
        password = _read_password()
    else:
        password = click.prompt("Password", hide_input=True, confirmation_prompt=True)
    with local_hub():
        from apps.accounts import services
        from apps.core.access import SYSTEM

        services.set_password(actor=SYSTEM, name=name, password=password)
    click.echo(f"Set the password of {name}.")


@user.command("reset-two-factor")
@click.argument("name")
def reset_two_factor(name: str) -> None:
    """Remove a person's second factor, which signs them out everywhere."""
    with local_hub():
        from apps.accounts import two_factor
        from apps.core.access import SYSTEM

        two_factor.reset(actor=SYSTEM, name=name)
    click.echo(f"{name} has no second factor now.")


def _read_password() -> str:
    return sys.stdin.readline().rstrip("\r\n")
