import os
from typing import Any
from urllib.parse import quote

import click

from wishub.cli._rest import Rest

_DOMAIN = click.option("--domain", default="", help="An agent type, or a unit's domain.")


@click.group()
def settings() -> None:
    """Show the hub's settings, and change those that are policy.

    With an admin's key in WISHUB_KEY, these commands use the hub at WISHUB_URL. Without it, they
    work on this machine's own data and environment.
    """


@settings.command("list")
def list_all() -> None:
    """Show every setting, and where its value comes from."""
    for setting in Rest().items("/settings") if _is_remote() else _locally("LIST"):
        _show(setting)


@settings.command()
@click.argument("key")
@_DOMAIN
def get(key: str, domain: str) -> None:
    """Show one setting."""
    setting = _ask("GET", key, domain)
    _show(setting)
    click.echo(f"{setting['description']} {setting['rule']}")


@settings.command("set")
@click.argument("key")
@click.argument("value")
@_DOMAIN
def change(key: str, value: str, domain: str) -> None:
    """Change a policy setting on every server and worker."""
    _show(_ask("PUT", key, domain, value))


@settings.command()
@click.argument("key")
@_DOMAIN
def reset(key: str, domain: str) -> None:
    """Take back a change."""
    _show(_ask("DELETE", key, domain))


def _show(setting: dict[str, Any]) -> None:
    for each in (setting, *setting["domains"]):
        value = "(secret)" if setting["is_secret"] else each["value"]
        text = " ".join(value) if isinstance(value, list) else str(value)
        name = f"{setting['key']}[{each['domain']!r}]" if each["domain"] else setting["key"]
        click.echo(f"{name} = {text or '(not set)'}  # {each['source']}")


def _is_remote() -> bool:
    return bool(os.environ.get("WISHUB_KEY", "").strip())


def _ask(method: str, key: str, domain: str, value: str = "") -> Any:
    if not _is_remote():
        return _locally(method, key, domain, value)
    path = f"/settings/{quote(key, safe='')}"
    if method == "PUT":
        return Rest().request(method, path, {"value": value, "domain": domain})
    return Rest().request(method, path, query={"domain": domain})


def _locally(method: str, key: str = "", domain: str = "", value: str = "") -> Any:
    from wishub.cli.local import local_hub

    with local_hub():
        from apps.configuration import selectors, services
        from apps.configuration.serializers import SettingOutput
        from apps.core.access import SYSTEM
        from apps.core.serializers import present

        if method == "LIST":
            return [present(SettingOutput, reading) for reading in selectors.every(SYSTEM)]
        if method == "PUT":
            services.change(actor=SYSTEM, key=key, value=value, domain=domain)
        elif method == "DELETE":
            services.reset(actor=SYSTEM, key=key, domain=domain)
        return present(SettingOutput, selectors.one(SYSTEM, key, domain))
