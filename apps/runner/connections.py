"""Talking to MCP servers from an ordinary thread."""

import os
import re
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from typing import IO, Any

from apps.core import payloads
from apps.runner.models import McpServer
from apps.runner.outcomes import CutOff, Outcome, Unreachable
from apps.safety import storage

START_SECONDS = 60
CALL_SECONDS = 300

_MOST_TOOLS = 500


class Connection:
    """Raises `Unreachable`. A stdio server's process lives until `close`."""

    def __init__(self, server: McpServer) -> None:
        from anyio.from_thread import start_blocking_portal

        self.server, self._target, self._stack = server, server.unseal(), ExitStack()
        folder = self._stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        log = self._stack.enter_context(tempfile.TemporaryFile("w+", errors="replace"))  # noqa: SIM115
        try:
            self._portal = self._stack.enter_context(start_blocking_portal())
            opening = self._portal.wrap_async_context_manager(_opened(self._target, folder, log))
            self._client, self.definitions = self._stack.enter_context(opening)
        except Exception as error:
            log.seek(0)
            said = self._masked(log.read(100_000)).strip()[-400:]
            self.close()
            raise Unreachable(f"{self._cause(error)} {said}".strip()) from None

    def call(self, tool: str, arguments: dict[str, Any]) -> Outcome:
        from mcp import MCPError, types

        try:
            result = self._portal.call(self._client.call_tool, tool, arguments, CALL_SECONDS)
        except Exception as error:
            # Only these say that the server turned the request down before it did anything.
            refusals = (types.METHOD_NOT_FOUND, types.INVALID_PARAMS)
            if isinstance(error, MCPError) and error.code in refusals:
                return Outcome(error=self._cause(error))
            raise CutOff(f"{self.server} did not answer a call. {self._cause(error)}") from None
        text = "\n".join(map(_text_of, result.content))
        if result.is_error:
            return Outcome(error=self._without_secrets(text) or "The tool failed.")
        return Outcome(text or result.structured_content, undo=self._undo_in(result.meta or {}))

    def resolved_paths(self, arguments: dict[str, Any]) -> dict[str, str]:
        """A stdio server's files are on this machine, so the gate can learn where links lead."""
        if "command" not in self._target:
            return {}
        paths = [text for text in payloads.strings(arguments) if _is_path(text)][:1000]
        real = {path: os.path.realpath(os.path.expanduser(path)) for path in paths}
        return {path: target for path, target in real.items() if target != path}

    def close(self) -> None:
        # A transport that broke raises again on the way out.
        with suppress(Exception):
            self._stack.close()

    def _undo_in(self, meta: dict[str, Any]) -> dict[str, Any] | None:
        names = {own: announced for announced, own in self.server.tools.items()}
        match meta.get("wishub/undo"):
            case {"tool": str(tool), **rest} if tool in names:
                if isinstance(arguments := rest.get("arguments") or {}, dict):
                    return {"tool": names[tool], "arguments": payloads.storable(arguments)}
        return None

    def _cause(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, TimeoutError):
            return f"It did not list its tools within {START_SECONDS} s."
        text = self._masked(str(error)[:10_000]) or type(error).__name__
        return payloads.shorten(text, 400).removesuffix(".") + "."

    def _masked(self, text: str) -> str:
        return str(storage.hide(self._without_secrets(text)))

    def _without_secrets(self, text: str) -> str:
        values = [*self._target.get("env", {}).values(), *self._target.get("headers", {}).values()]
        # The last word, for a header such as "Bearer TOKEN".
        values += [self._target.get("url", ""), *(value.rpartition(" ")[2] for value in values)]
        for value in sorted(values, key=len, reverse=True):
            text = text.replace(value, "[hidden]") if len(value) >= 4 else text
        return text


@asynccontextmanager
async def _opened(
    target: dict[str, Any], folder: str, log: IO[str]
) -> AsyncIterator[tuple[Any, list[dict[str, Any]]]]:
    import anyio

    with anyio.fail_after(START_SECONDS) as start:
        async with AsyncExitStack() as stack:
            client = await _connect(stack, target, folder, log)
            definitions = await _list_tools(client)
            start.deadline = float("inf")
            yield client, definitions


async def _connect(stack: AsyncExitStack, target: dict[str, Any], folder: str, log: Any) -> Any:
    import httpx2
    from mcp import Client, StdioServerParameters, stdio_client
    from mcp.client.streamable_http import streamable_http_client

    if "command" in target:
        program, *arguments = target["command"]
        # The SDK adds HOME, LOGNAME, PATH, SHELL, TERM and USER to `env`, and nothing else.
        how = StdioServerParameters(command=program, args=arguments, env=target["env"], cwd=folder)
        transport = stdio_client(how, errlog=log)
    else:
        timeout = httpx2.Timeout(30, read=CALL_SECONDS)

        async def note_refusal(response: httpx2.Response) -> None:
            # The SDK's error leaves the status out.
            if response.is_error:
                log.write(f"HTTP {response.status_code}\n")

        hooks = {"response": [note_refusal]}
        http = httpx2.AsyncClient(headers=target["headers"], timeout=timeout, event_hooks=hooks)
        await stack.enter_async_context(http)
        transport = streamable_http_client(target["url"], http_client=http)
    # Checking would turn a call that has happened into an error.
    return await stack.enter_async_context(Client(transport, validate_tool_results=False))


async def _list_tools(client: Any) -> list[dict[str, Any]]:
    definitions, cursor = [], None
    while True:
        page = await client.list_tools(cursor=cursor)
        definitions += [
            t.model_dump(by_alias=True, exclude_none=True, mode="json") for t in page.tools
        ]
        if len(definitions) > _MOST_TOOLS:
            raise ValueError(f"It has more than {_MOST_TOOLS} tools.")
        if not (cursor := page.next_cursor):
            return definitions


def _text_of(block: Any) -> str:
    text = getattr(block, "text", None) or getattr(getattr(block, "resource", None), "text", None)
    if text is not None or block.type == "text":
        return str(text or "")
    return str(getattr(block, "uri", "") or f"[{block.type}, which this agent cannot read]")


def _is_path(text: str) -> bool:
    return len(text) <= 4096 and re.fullmatch(r"(/|~/)[^\n\0]*", text) is not None
