"""Tools for any framework, which record what really ran."""

from typing import Annotated

from pydantic import AfterValidator

HINTS = {"look_up": {"read_only": True, "open_world": False}}


def _not_thirteen(amount):
    """A rule that the schema does not show, so only the framework can enforce it."""
    if amount == 13:
        raise ValueError("unlucky")
    return amount


class Shop:
    def __init__(self):
        self.ran = ran = []

        def refund(order: str, amount: Annotated[int, AfterValidator(_not_thirteen)]) -> str:
            """Refund an order."""
            ran.append((order, amount))
            return f"Refunded {amount} on {order}."

        def look_up(order: str) -> str:
            """Look an order up."""
            if order == "broken":
                raise LookupError("No such order")
            ran.append(order)
            return f"{order} was shipped."

        self.refund, self.look_up = refund, look_up
        self.tools = [refund, look_up]


def refund(order="A", amount=10):
    return "refund", {"order": order, "amount": amount}
