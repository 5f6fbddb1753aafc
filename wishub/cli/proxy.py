"""``wishub mcp-proxy``."""

import logging
import math
import shutil
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from wishub.client._proxy.upstream import Server


@click.command("mcp-proxy", context_settings={"allow_interspersed_args": False})
@click.option(
    "--hold",
    type=click.FloatRange(0, 7 * 24 * 3600),
    default=50,
    show_default=True,
    metavar="SECONDS",
    help="How long a call waits for a person before the client is told that it is pending. "
    "Keep it below the client's own timeout.",
)
@click.option("--url", metavar="URL", help="A Streamable HTTP server, in place of COMMAND.")
@click.option(
    "--header", multiple=True, metavar="'NAME: VALUE'", help="Send this header to that server."
)
@click.option(
    "--header-env",
    multiple=True,
    metavar="NAME=VARIABLE",
    help="Send the header NAME with the value of an environment variable. Use this for tokens.",
)
@click.argument("command", nargs=-1, type=click.UNPROCESSED)
def mcp_proxy(
    hold: float,
    url: str | None,
    header: tuple[str, ...],
    header_env: tuple[str, ...],
    command: tuple[str, ...],
) -> None:
    """Put an MCP server behind the gate.

    Give your MCP client this command in place of the server's own command or URL, with
    WISHUB_URL and WISHUB_KEY in its environment:

    \b
        wishub mcp-proxy -- npx -y @modelcontextprotocol/server-filesystem ~/notes
        wishub mcp-proxy --header-env Authorization=CRM_AUTH --url https://crm.example/mcp
    """
    from wishub.client import HubError
    from wishub.client._proxy.main import run_proxy

    # "nan" passes every range check.
    if math.isnan(hold):
        raise click.BadParameter("It must be a number.", param_hint="--hold")
    server = _server(command, url, header, header_env)
    # Standard output belongs to the protocol; this logs to standard error.
    logging.basicConfig(format="wishub: %(message)s")
    logging.getLogger("wishub.client").setLevel(logging.INFO)
    try:
        raise SystemExit(run_proxy(server, hold))
    except (HubError, OSError) as error:
        raise click.ClickException(str(error)) from error


def _server(
    command: tuple[str, ...], url: str | None, header: tuple[str, ...], header_env: tuple[str, ...]
) -> "Server":
    if url is None and command and command[0].lower().startswith(("http://", "https://")):
        if len(command) > 1:
            raise click.UsageError("Put the options before the URL.")
        url, command = command[0], ()
    if (url is None) == (not command):
        raise click.UsageError("Give either a command or --url.")
    if url is not None:
        from wishub.cli._address import address  # httpx is slow to import.

        return address(url, header, header_env)
    if header or header_env:
        raise click.UsageError("Headers go with --url.")
    if shutil.which(command[0]) is None:
        raise click.ClickException(f"Cannot start {command[0]}: no such program.")

    from wishub.client._proxy.child import Program

    return Program(command)
