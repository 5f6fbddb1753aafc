"""``wishub mcp-proxy``."""

import logging
import shutil

import click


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
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED)
def mcp_proxy(hold: float, command: tuple[str, ...]) -> None:
    """Put a stdio MCP server behind the gate.

    Give your MCP client this command in place of the server's own, with WISHUB_URL and
    WISHUB_KEY in its environment:

    \b
        wishub mcp-proxy -- npx -y @modelcontextprotocol/server-filesystem ~/notes
    """
    from wishub.client import HubError
    from wishub.client._proxy.main import run_proxy

    if shutil.which(command[0]) is None:
        raise click.ClickException(f"Cannot start {command[0]}: no such program.")
    # Standard output belongs to the protocol; this logs to standard error.
    logging.basicConfig(format="wishub: %(message)s")
    logging.getLogger("wishub.client").setLevel(logging.INFO)
    try:
        raise SystemExit(run_proxy(command, hold))
    except (HubError, OSError) as error:
        raise click.ClickException(str(error)) from error
