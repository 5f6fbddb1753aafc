"""``wishub proof``."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wishub.cli._output import Failure, Json, JsonCommand, emit, local, say, table

if TYPE_CHECKING:
    from wishub.client.proofs import Wallet

_wallet_path = click.argument("path", metavar="WALLET", type=click.Path(path_type=Path))


@click.group()
def proof() -> None:
    """Prove an agent's record on one hub to another.

    These commands use the hub at WISHUB_URL, with the agent's key there in WISHUB_KEY: its own hub
    for `obtain`, and the hub to convince for the proofs. WALLET is a file that stays on this
    machine.
    """


@proof.command(cls=JsonCommand)
@_wallet_path
@click.option("--task-type", default="general", show_default=True, help="Whose trust to certify.")
def obtain(path: Path, task_type: str, as_json: bool) -> None:
    """Get a credential, in place of any in WALLET."""
    with _wallet(path) as wallet:
        _credential(wallet.obtain(task_type=task_type), as_json)


@proof.command(cls=JsonCommand)
@_wallet_path
def show(path: Path, as_json: bool) -> None:
    """Print what the credential says. Needs no hub."""
    with _wallet(path) as wallet:
        _credential(wallet.describe(), as_json)


@proof.command(cls=JsonCommand)
@_wallet_path
def identity(path: Path, as_json: bool) -> None:
    """Prove the agent's id at the issuer."""
    with _wallet(path) as wallet:
        _verdict(wallet.prove_identity(), as_json)


@proof.command(cls=JsonCommand)
@_wallet_path
def membership(path: Path, as_json: bool) -> None:
    """Prove the agent's type at the issuer, without its id."""
    with _wallet(path) as wallet:
        _verdict(wallet.prove_membership(), as_json)


@proof.command(cls=JsonCommand)
@_wallet_path
@click.argument("least", type=float)
def threshold(path: Path, least: float, as_json: bool) -> None:
    """Prove a trust of at least LEAST, without the score."""
    with _wallet(path) as wallet:
        _verdict(wallet.prove_threshold(least), as_json)


@contextmanager
def _wallet(path: Path) -> Iterator["Wallet"]:
    # Slow to import, and `wishub --help` loads every command.
    from wishub.client import HubError
    from wishub.client.proofs import Wallet

    try:
        yield Wallet(path)
    except HubError as error:
        raise Failure(error.code, str(error)) from None


def _credential(about: Json, as_json: bool) -> None:
    if as_json:
        return emit(about)
    return table(
        [
            ["Agent", about["agent_id"]],
            ["Task type", about["task_type"]],
            ["Trust", about["trust"]],
            ["Expires", local(about["expires_at"])],
            ["Issuer", about["issuer_id"]],
        ]
    )


def _verdict(verdict: Json, as_json: bool) -> None:
    if as_json:
        return emit(verdict)
    facts = [f"{name} is {text}" for name, text in verdict["revealed"].items()]
    if verdict["threshold"]:
        facts.append(f"trust is at least {verdict['threshold']}")
    return say(f"Verified: at {verdict['issuer']}, {' and '.join(facts)}.")
