"""The proxy's options for a remote server. No complaint repeats a value: it may be a token."""

import os
from collections.abc import Sequence

import click
import httpx

from wishub.client._proxy.headers import NAME
from wishub.client._proxy.remote import Address

_RESERVED = ("accept", "content-type", "content-length", "transfer-encoding", "last-event-id")


def address(url: str, header: Sequence[str], header_env: Sequence[str]) -> Address:
    headers = httpx.Headers()
    for name, value in [*map(_literal, header), *map(_from_environment, header_env)]:
        if name.lower() in _RESERVED or name.lower().startswith("mcp-"):
            raise click.UsageError(f"The proxy sets the header {name} itself.")
        if name in headers:
            raise click.UsageError(f"The header {name} is given twice.")
        if not (value.isascii() and value.isprintable()):
            raise click.UsageError(f"The value of the header {name} must be one line of ASCII.")
        headers[name] = value
    key = os.environ.get("WISHUB_KEY", "").strip()
    if key and any(key in text for text in (url, *headers.values())):
        raise click.UsageError(
            "The URL or a header holds WISHUB_KEY, with which the server could act as the agent."
        )
    return Address(_parsed(url), headers)


def _parsed(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
        if url.scheme in ("http", "https") and url.host and 0 <= (url.port or 0) < 2**16:
            return url
    except (httpx.InvalidURL, ValueError):
        pass
    raise click.UsageError("The server's URL must look like https://host/mcp.")


def _literal(option: str) -> tuple[str, str]:
    name, colon, value = option.partition(":")
    if not (colon and NAME.fullmatch(name)):
        raise click.UsageError("Write --header as 'NAME: VALUE'.")
    return name, value.strip()


def _from_environment(option: str) -> tuple[str, str]:
    name, _, variable = option.partition("=")
    if not (variable and NAME.fullmatch(name)):
        raise click.UsageError("Write --header-env as NAME=VARIABLE.")
    if not (value := os.environ.get(variable, "").strip()):
        raise click.UsageError(f"The environment variable for the header {name} is not set.")
    return name, value
