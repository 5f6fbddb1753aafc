"""A scripted agent that books refunds with a flawed unit. No model is involved.

Run it with ``python -m wishub.demo.clerk FOLDER``. It uses only the public client.
"""

import asyncio
import random
import secrets
import signal
from pathlib import Path
from typing import Any

import click

from wishub.client import AsyncHub, HubError, Refused, RunEnded

UNIT_NAME = "refund-amount"
CODE = """def run(inputs):
    total = inputs["price"] * inputs["quantity"]
    return {"amount": round(total, 2)}
"""
UNIT = {
    "name": UNIT_NAME,
    "layer_1": {"code": {"language": "python", "content": CODE}},
    "layer_2": {"schema": {}, "metadata": {}},
    "layer_3": {
        "title": "Refund amount",
        "description": "What to refund for a returned order: all that the customer paid.",
        "explanation": "An order has a `price`, a `quantity` and perhaps a coupon's `percent_off`.",
        "examples": [
            {"input": {"price": 12.5, "quantity": 2}, "output": {"amount": 25}},
            {"input": {"price": 8, "quantity": 1}, "output": {"amount": 8}},
        ],
    },
    "agent_feedback": {"evolution_triggers": [{"type": "feedback_low", "threshold": 3}]},
}

_MOST_QUOTES = 200


class Clerk:
    """The script. Every amount that it books comes from the unit."""

    def __init__(self, hub: AsyncHub, root: Path) -> None:
        self.hub, self._ledger = hub, root / "refunds.csv"
        self._book = hub.tool(self.book_refund, destructive=False, open_world=False)

    async def book_refund(self, order: str, amount: float) -> str:
        """Add a refund to the ledger."""
        self._ledger.parent.mkdir(parents=True, exist_ok=True)
        with self._ledger.open("a", encoding="utf-8") as file:
            print(order, f"{amount:.2f}", sep=",", file=file)
        return f"Booked a refund of {amount:.2f} for order {order}."

    async def refund(self, count: int) -> None:
        prices = random.sample(range(20, 2000, 20)[: max(count, 9)], count)
        await asyncio.gather(*(self._refund(price) for price in prices))

    async def quote(self) -> None:
        """Use the unit in one run after another, for as long as a version of it rolls out."""
        for _quote in range(_MOST_QUOTES):
            if not await self.hub.list_evolutions(UNIT_NAME, stage="rolling_out"):
                break
            async with self.hub.run("Quote a refund", task_type="quotes") as run:
                order = {"price": random.randrange(5, 100), "quantity": random.randint(1, 4)}
                await run.finish(await run.execute_unit(UNIT_NAME, order))

    async def _refund(self, price: int) -> None:
        name = f"R-{secrets.token_hex(2).upper()}"
        quantity, off = random.randint(1, 3), random.choice([10, 25, 50])
        order = {"price": price, "quantity": quantity, "percent_off": off}
        try:
            async with self.hub.run(f"Refund order {name}", task_type="refunds") as run:
                await run.log(
                    "This is a scripted demo agent. It uses no model, and its calls are real."
                )
                amount = (await run.execute_unit(UNIT_NAME, order))["amount"]
                why = (
                    f"The receipt shows {quantity} at {price} with {off}% off, and a payment of "
                    f"{price * quantity * (100 - off) / 100:g}. The unit says to refund {amount:g}."
                )
                await run.reasoning(why)
                try:
                    summary, ok = await run.bind(self._book, rationale=why)(name, amount), True
                except (Refused, OSError) as error:
                    summary, ok = f"I booked no refund for order {name}. {error}", False
                await run.finish(summary, ok=ok)
        except RunEnded as error:
            summary = str(error)
        click.echo(summary)


def definitions(folder: Path) -> list[dict[str, Any]]:
    """The tool definitions that the agent announces. Needs no hub."""
    return Clerk(AsyncHub(), folder).hub.definitions()


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--refunds", type=click.IntRange(0, 50), default=3, show_default=True)
@click.option("--quotes", is_flag=True, help="Only use the unit, until its rollout has ended.")
def main(folder: Path, refunds: int, quotes: bool) -> None:
    """Make up returned orders and book their refunds in FOLDER. This is a script, not a model."""
    # Leave through the `with` blocks, which withdraw waiting calls and end the runs.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    clerk = Clerk(AsyncHub(), folder)
    try:
        asyncio.run(clerk.quote() if quotes else clerk.refund(refunds))
    except HubError as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
