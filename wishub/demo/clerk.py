"""A scripted worker that books refunds with a flawed skill. No model is involved.

Run it with ``python -m wishub.demo.clerk FOLDER``. It uses only the public client.
"""

import random
import secrets
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import click

from wishub.client import GiveUp, Hub, HubError, Refused, Task
from wishub.demo import working

TYPE = "clerk"
SKILL_NAME = "refund-amount"
CODE = """def run(inputs):
    total = inputs["price"] * inputs["quantity"]
    return {"amount": round(total, 2)}
"""
FIX = 'total = total * (100 - inputs.get("percent_off", 0)) / 100'
MENDED = CODE.replace("    return", f"    {FIX}\n    return")
SKILL = {
    "skill_md": f"""\
---
name: {SKILL_NAME}
description: Work out what to refund for a returned order, which is all that the customer paid.
---

# Refund amount

Run this skill's code with the order's `price`, its `quantity` and any coupon's `percent_off`.
Book the `amount` that it gives.

This skill comes with the demo, and its first version has a flaw on purpose.
""",
    "layer_1": {"code": {"language": "python", "content": CODE}},
    "layer_3": {
        "examples": [
            {"input": {"price": 12.5, "quantity": 2}, "output": {"amount": 25}},
            {"input": {"price": 8, "quantity": 1}, "output": {"amount": 8}},
        ],
    },
    "agent_feedback": {"evolution_triggers": [{"type": "feedback_low", "threshold": 1}]},
}
PLAN = ["Load the skill", "Work out the amount", "Book the refund"]

_MOST_QUOTES = 200


@dataclass(frozen=True)
class Order:
    item: str
    price: float
    quantity: int = 1
    percent_off: int = 0

    @property
    def paid(self) -> float:
        return round(self.price * self.quantity * (100 - self.percent_off) / 100, 2)

    @property
    def inputs(self) -> dict[str, float]:
        return {"price": self.price, "quantity": self.quantity, "percent_off": self.percent_off}

    def as_task(self) -> dict[str, Any]:
        number = f"R-{secrets.token_hex(2).upper()}"
        return {
            "title": f"Refund order {number}: {self.item}",
            "task_data": {"order": number} | asdict(self),
        }


# The gate asks about any call that costs over $5, whatever the agent's level.
LARGE = Order("office chair", 120)
WITH_COUPON = Order("desk lamp", 30, quantity=2, percent_off=25)
SMALL = [
    Order("notebook", 4.2),
    Order("pencils", 3.5),
    Order("eraser", 0.8, quantity=3),
    Order("ruler", 1.9, quantity=2),
    Order("paper clips", 1.2),
]


class Clerk:
    """The script. Every amount that it books comes from the skill."""

    def __init__(self, hub: Hub, root: Path) -> None:
        self.hub, self._ledger = hub, root / "refunds.csv"
        self._book = hub.tool(self.book_refund, destructive=False, open_world=False)

    def book_refund(self, order: str, amount: float) -> str:
        """Add a refund to the ledger."""
        self._ledger.parent.mkdir(parents=True, exist_ok=True)
        with self._ledger.open("a", encoding="utf-8") as file:
            file.write(f"{order},{amount:.2f}\n")
        return f"Booked a refund of ${amount:.2f} for order {order}."

    def work(self, task: Task) -> str:
        try:
            fields = dict(task.data)
            number, order = fields.pop("order"), Order(**fields)
            paid = order.paid
        except (KeyError, TypeError):
            raise GiveUp(
                "I am a script with no model, and my one job is to refund the orders that the "
                "demo's guide makes up. I did nothing."
            ) from None
        task.log("This is a scripted demo worker. It uses no model, and its calls are real.")
        task.plan(PLAN)
        task.step(PLAN[0], progress=0)
        skill = task.load_unit(SKILL_NAME)
        task.step(PLAN[1], progress=1 / 3)
        amount = task.execute_unit(SKILL_NAME, order.inputs)["amount"]
        coupon = f" with {order.percent_off}% off" if order.percent_off else ""
        why = (
            f"The receipt shows {order.quantity} at ${order.price:.2f}{coupon}, and a payment of "
            f"${paid:.2f}. The skill {skill.name} {skill.version} says to refund ${amount:.2f}."
        )
        task.reasoning(why)
        task.step(PLAN[2], progress=2 / 3)
        try:
            return task.bind(self._book, rationale=why, estimated_cost=amount)(number, amount)
        except Refused as error:
            raise GiveUp(f"I booked no refund. {error}") from None

    def quote(self) -> None:
        """Use the skill in one run after another, for as long as a version of it rolls out."""
        for _quote in range(_MOST_QUOTES):
            if not self.hub.list_evolutions(SKILL_NAME, stage="rolling_out"):
                break
            with self.hub.run("Quote a refund", task_type="quotes") as run:
                run.finish(run.execute_unit(SKILL_NAME, random.choice(SMALL).inputs))


def definitions(folder: Path) -> list[dict[str, Any]]:
    """The tool definitions that the worker announces. Needs no hub."""
    return Clerk(Hub(), folder).hub.definitions()


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--quotes", is_flag=True, help="Only use the skill, until its rollout has ended.")
@working.attached_option
def main(folder: Path, quotes: bool, attached: bool) -> None:
    """Book refunds in FOLDER for the hub at WISHUB_URL. This is a script, not a model."""
    clerk = Clerk(Hub(), folder)
    if not quotes:
        working.serve(clerk.hub, clerk.work, attached=attached)
        return
    try:
        clerk.quote()
    except HubError as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
