import re

import click

from wishub.cli.local import local_hub


@click.group()
def audit() -> None:
    """Work with the audit log. Run it on the machine that holds the hub's data."""


@audit.command()
@click.option("--anchor", default="", metavar="N:HASH", help="A head that an earlier check gave.")
def verify(anchor: str) -> None:
    """Check the hash chain. Exits 1 and names the first altered or missing entry."""
    if anchor and not re.fullmatch(r"[0-9]{1,18}:[0-9a-f]{64}", anchor):
        raise click.BadParameter("it is written as N:HASH, as this command prints it.")
    with local_hub():
        from apps.audit import chain

        result = chain.verify(anchor=anchor)
        # A hub that was killed leaves its last events unsealed. A broken chain is left as found.
        if result.ok and result.unsealed:
            chain.seal()
            result = chain.verify(anchor=anchor)
    if not result.ok:
        click.echo(f"The audit chain is broken. {result.problem}")
        raise SystemExit(1)
    click.echo(f"The audit chain is whole: {result.entries} entries.\nHead: {result.head}")
    if result.erased:
        click.echo(f"The hub has erased the payloads of {result.erased} of them.")
