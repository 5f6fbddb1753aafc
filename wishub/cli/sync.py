import time
from pathlib import Path
from urllib.parse import quote

import click

from wishub.cli._output import Failure, Json, JsonCommand, compact, emit, say, table
from wishub.cli._rest import Rest

_MODE = click.Choice(["push", "pull", "bidirectional"])
_BUNDLE_SECONDS = 3600
_FILE = click.Path(dir_okay=False, path_type=Path)


@click.group()
def sync() -> None:
    """Sync units with other hubs. These need an admin's WISHUB_KEY for the hub at WISHUB_URL."""


@sync.command(cls=JsonCommand)
def key(as_json: bool) -> None:
    """Print this hub's public key, for another hub to pin."""
    found = Rest().get("/sync/key")
    emit(found) if as_json else say(found["public_key"])


@sync.command(cls=JsonCommand)
@click.argument("name")
@click.argument("public_key")
@click.option("--namespace", "namespaces", multiple=True, required=True, help="May be repeated.")
@click.option("--mode", type=_MODE, required=True, help="Which way units may go, from this hub.")
@click.option("--url", help="Its address, if this hub is to call it.")
@click.option("--every", "every_minutes", type=int, help="Minutes between scheduled syncs.")
@click.option("--trust-reviews", "trusts_reviews", is_flag=True, help="Count its reviews here.")
def pin(as_json: bool, **terms: object) -> None:
    """Pin another hub's PUBLIC_KEY under NAME."""
    peer = Rest().request("POST", "/sync/peers", terms)
    emit(peer) if as_json else say(f"Pinned {peer['name']}. It has to pin this hub's key too.")


@sync.command(cls=JsonCommand)
def peers(as_json: bool) -> None:
    """List the pinned hubs."""
    found = Rest().first("/sync/peers", 0)
    if as_json:
        emit(found)
        return
    rows = [[p["name"], p["mode"], ",".join(p["namespaces"]), p["url"]] for p in found["items"]]
    table([["NAME", "MODE", "NAMESPACES", "ADDRESS"], *rows])


@sync.command(cls=JsonCommand)
@click.argument("peer")
@click.option("--mode", type=_MODE, help="By default, the one that it is pinned with.")
@click.option("--full", is_flag=True, help="Read the change log from its start.")
def run(peer: str, mode: str | None, full: bool, as_json: bool) -> None:
    """Sync with PEER, and wait. Exits 1 if it fails, and 3 if changes wait for a person."""
    rest = Rest()
    found = rest.request("POST", "/sync", {"target_node": peer, "sync_mode": mode, "full": full})
    while not found["finished_at"]:
        time.sleep(0.3)
        found = rest.get(f"/sync/{found['sync_id']}")
    _report(found, as_json)


@sync.command(cls=JsonCommand)
@click.argument("peer")
@click.argument("file", type=_FILE)
@click.option("--full", is_flag=True, help="Also what earlier bundles had.")
def export(peer: str, file: Path, full: bool, as_json: bool) -> None:
    """Write a signed bundle for PEER to a new FILE: what changed since its last bundle."""
    rest, path = Rest(seconds=_BUNDLE_SECONDS), f"/sync/peers/{quote(peer, safe='')}/export"
    try:
        # Opened first, since the hub counts a bundle as exported once it has handed it over.
        with file.open("xb") as output:
            try:
                response = rest.send("POST", path, compact({"full": full}).encode())
                output.write(response.content)
            except BaseException:
                file.unlink()
                raise
    except OSError as error:
        raise Failure("bad_file", f"{file}: {error.strerror}.") from None
    _report(rest.get(f"/sync/{response.headers['X-WisHub-Sync-Id']}"), as_json)


@sync.command("import", cls=JsonCommand)
@click.argument("file", type=_FILE)
def import_(file: Path, as_json: bool) -> None:
    """Import a bundle. Exits 1 if it is refused, and 3 if changes wait for a person."""
    try:
        content = file.read_bytes()
    except OSError as error:
        raise Failure("bad_file", f"{file}: {error.strerror}.") from None
    rest = Rest(seconds=_BUNDLE_SECONDS)
    _report(rest.data_of(rest.send("POST", "/sync/import", content)), as_json)


def _report(found: Json, as_json: bool) -> None:
    if found["status"] == "failed":
        raise Failure(found["error_code"], found["error"], {"sync_id": found["sync_id"]})
    emit(found) if as_json else _describe(found)
    if {"diverged", "blocked"} & {*found["received"], *found["sent"]}:
        click.get_current_context().exit(3)


def _describe(found: Json) -> None:
    for way in "received", "sent":
        if counts := [f"{count} {name.replace('_', ' ')}" for name, count in found[way].items()]:
            say(f"{way.capitalize()}: {', '.join(counts)}.")
    if not (found["received"] or found["sent"]):
        say("Nothing new.")
    if found["left_out"]:
        say(f"Left out, since only one of the two hubs shares them: {', '.join(found['left_out'])}")
    if found["has_more"]:
        say("The bundle was full. The next export, without --full, has more.")
