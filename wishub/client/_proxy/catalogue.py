"""Keeping the hub's record of the server's tools current."""

import asyncio
import math
import time
from typing import Any

from .._agent import Definitions
from .._caller import AWAITING
from .._errors import HubError, HubUnreachable
from .._records import Json
from .._transport import log
from .jsonrpc import member
from .upstream import Upstream, UpstreamFailed, UpstreamGone

VERSION = "io.modelcontextprotocol/protocolVersion"
CLIENT_INFO = "io.modelcontextprotocol/clientInfo"
CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"

MAX_PAGES = 1000


class ListingFailed(Exception):
    """The server did not say what its tools are."""


class Catalogue:
    def __init__(self, upstream: Upstream, definitions: Definitions) -> None:
        self._upstream, self._definitions = upstream, definitions
        self.envelope: Json = {}
        """What the 2026 protocol wants in each request's ``_meta``; empty for the older ones."""
        self._fresh_until = 0.0
        self._changes = 0
        self._listing = asyncio.Lock()

    def invalidate(self) -> None:
        self._changes += 1
        self._fresh_until = 0

    def definition(self, tool: str) -> Json | None:
        return next((each for each in self._definitions.all() if each["name"] == tool), None)

    def note(self, page: Any) -> None:
        """Record one page of a tool list, whether we asked for it or the client did."""
        tools = member(page, "tools")
        if isinstance(tools, list):
            self._definitions.add(each for each in tools if isinstance(member(each, "name"), str))

    async def refresh(self, tool: str | None = None) -> None:
        """List again if the list changed, has expired or lacks ``tool``."""
        async with self._listing:
            unknown = tool is not None and tool not in self._definitions
            if unknown or time.monotonic() >= self._fresh_until:
                await self._list()

    async def publish(self) -> None:
        """Announce the tools in the background, however long the hub takes to come up."""
        complained = False
        while True:
            try:
                await self.refresh()
                return await self._definitions.announce(AWAITING)
            except UpstreamGone:
                return None
            except (HubError, ListingFailed) as error:
                if not complained:
                    log.warning("Could not announce the tools: %s", error)
                if not isinstance(error, HubUnreachable):
                    return None
            complained = True
            await asyncio.sleep(1)

    async def _list(self) -> None:
        changes, lifetime = (
            self._changes,
            math.inf if self.envelope else self._upstream.list_seconds,
        )
        params: Json = {"_meta": self.envelope} if self.envelope else {}
        for _ in range(MAX_PAGES):
            try:
                response = await self._upstream.request("tools/list", params)
            except UpstreamFailed as failure:
                raise ListingFailed(str(failure)) from None
            page = response.get("result")
            if not isinstance(member(page, "tools"), list):
                reason = member(response, "error", "message") or "its answer holds no list"
                raise ListingFailed(f"The server did not list its tools: {reason}")
            self.note(page)
            if self.envelope:
                # This generation tells only subscribers of changes; the rest go by the lifetime.
                ttl = member(page, "ttlMs")
                lifetime = min(lifetime, ttl / 1000 if isinstance(ttl, int | float) else 0)
            cursor = member(page, "nextCursor")
            if cursor in (None, ""):
                if changes == self._changes:
                    self._fresh_until = time.monotonic() + lifetime
                return
            params = {**params, "cursor": cursor}
        raise ListingFailed(f"The server's tool list goes on for more than {MAX_PAGES} pages.")


def envelope_of(params: Any) -> Json:
    meta = member(params, "_meta")
    if member(meta, VERSION) is None:
        return {}
    return {name: meta[name] for name in (VERSION, CLIENT_INFO, CAPABILITIES) if name in meta}
