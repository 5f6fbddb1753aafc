"""Announcing a server's tools when no client has come to speak to it."""

import asyncio

from wishub import __version__

from .._agent import Definitions
from .._records import Json
from . import jsonrpc
from .catalogue import CAPABILITIES, CLIENT_INFO, VERSION, Catalogue
from .upstream import Server

LAST_HANDSHAKE_VERSION = "2025-11-25"
FIRST_ENVELOPE_VERSION = "2026-07-28"


async def survey(server: Server, definitions: Definitions) -> None:
    """Uses a connection of its own, since a handshake of ours would spoil the client's.

    Raises ``UpstreamGone`` or ``UpstreamFailed`` if the server does not answer.
    """
    upstream = await server.connect()

    def decline(message: Json) -> None:
        if jsonrpc.is_request(message):
            upstream.send(jsonrpc.error(message["id"], jsonrpc.INTERNAL_ERROR, "No client yet."))

    reader = asyncio.create_task(upstream.read(decline))
    catalogue = Catalogue(upstream, definitions)
    info = {"name": "wishub", "version": __version__}
    try:
        response = await upstream.request(
            "initialize",
            {"protocolVersion": LAST_HANDSHAKE_VERSION, "capabilities": {}, "clientInfo": info},
        )
        if "result" in response:
            upstream.send(jsonrpc.notification(jsonrpc.INITIALIZED, {}))
        else:
            catalogue.envelope = {
                VERSION: FIRST_ENVELOPE_VERSION,
                CLIENT_INFO: info,
                CAPABILITIES: {},
            }
        await catalogue.publish()
    finally:
        await upstream.stop()
        reader.cancel()
