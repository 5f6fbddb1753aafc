"""The `wishub` command. Each subcommand imports what it needs when it runs."""

import click

from wishub import __version__
from wishub.cli.audit import audit
from wishub.cli.people import user
from wishub.cli.proxy import mcp_proxy
from wishub.cli.rules import rules
from wishub.cli.serving import demo, serve, worker


@click.group(commands=[serve, demo, worker, user, rules, audit, mcp_proxy])
@click.version_option(__version__, prog_name="wishub")
def main() -> None:
    """Keep your AI agents under human control."""
