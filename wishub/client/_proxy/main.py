"""The proxy's life, from starting the server to ending the run."""

import asyncio
import contextlib
import signal

from .._agent import Conversation, Definitions
from .._caller import AWAITING
from .._errors import HubError
from .._link import Link
from .._transport import log
from .relay import Relay
from .stdio import Stdio
from .survey import survey
from .upstream import Server, UpstreamFailed, UpstreamGone

RETRY_SECONDS = 120
# An MCP client speaks at once. Silence for this long means someone ran the command by hand.
SILENCE_SECONDS = 1.0
GOODBYE_SECONDS = 2.0


def run_proxy(server: Server, hold: float) -> int:
    """Relay until the client or the server goes away. Returns the exit status."""
    link = Link(None, None, RETRY_SECONDS)
    link.check()
    try:
        return asyncio.run(_serve(link, server, hold))
    finally:
        link.close(GOODBYE_SECONDS)


async def _serve(link: Link, server: Server, hold: float) -> int:
    stdio, definitions = Stdio(), Definitions(link)
    for number in (signal.SIGTERM, signal.SIGINT):
        with contextlib.suppress(NotImplementedError):  # Windows has no such handlers.
            asyncio.get_running_loop().add_signal_handler(number, stdio.hang_up)
    try:
        await _wait_for_client(stdio, server, definitions)
    except UpstreamGone:
        log.error("The server exited as soon as it started.")
        return 1
    except UpstreamFailed as error:
        log.error("%s", error)
        return 1
    if not stdio.spoke.is_set():
        return 0

    upstream = await server.connect()
    conversation = Conversation(link, f"MCP: {server.name}", relative_paths=False)
    relay = Relay(upstream, stdio.send, definitions, conversation, hold)

    async def read_client() -> None:
        while line := await stdio.lines.get():
            try:
                relay.from_client(line)
            except RecursionError:
                log.warning("Dropped a message from the client. It is nested too deeply.")

    client = asyncio.create_task(read_client())
    reader = asyncio.create_task(upstream.read(relay.from_server))
    await asyncio.wait([client, reader], return_when=asyncio.FIRST_COMPLETED)
    ok = client.done()
    client.cancel()

    await relay.drop_held_calls()
    status = await upstream.stop()
    # The server's last answers are still worth having, unless a child of its holds the pipe.
    await asyncio.wait([reader], timeout=0.2)
    reader.cancel()
    await relay.answer_the_rest()
    failure = None if ok else f"The MCP server exited with status {status}."
    if failure:
        log.error(failure)
    if conversation.run and not conversation.run.ended:
        conversation.run.finish_in_background(ok=ok, output=failure)
    stdio.flush(GOODBYE_SECONDS)
    # A client may list the tools and leave at once, and the connect screen is waiting for them.
    with contextlib.suppress(HubError, TimeoutError):
        await asyncio.wait_for(definitions.announce(AWAITING), GOODBYE_SECONDS)
    return 0 if ok else 1


async def _wait_for_client(stdio: Stdio, server: Server, definitions: Definitions) -> None:
    async def announce_meanwhile() -> None:
        await asyncio.sleep(SILENCE_SECONDS)
        await survey(server, definitions)
        log.info("Found %d tools. Waiting for an MCP client.", len(definitions.all()))
        await stdio.spoke.wait()

    meanwhile = asyncio.create_task(announce_meanwhile())
    tasks = [meanwhile, *(asyncio.create_task(each.wait()) for each in (stdio.spoke, stdio.closed))]
    await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    for task in tasks:
        task.cancel()
    with contextlib.suppress(asyncio.CancelledError):
        await meanwhile
