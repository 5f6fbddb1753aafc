"""Three async calls wait side by side, and each gets its own answer.

In the inbox, approve one, lower the amount of another and reject the third. The "ledger" is a
dictionary, so no money moves.

export WISHUB_KEY=...   # from the hub's connect screen
python examples/parallel_refunds.py
"""

import asyncio
from decimal import Decimal

from wishub.client import AsyncHub, Refused

hub = AsyncHub()
ledger: dict[str, Decimal] = {}


@hub.tool(destructive=True, open_world=False)
async def refund(order: str, amount: Decimal) -> str:
    """Refund part or all of an order."""
    ledger[order] = amount
    return f"Refunded {amount} on {order}."


async def try_refund(order: str, amount: str) -> str:
    try:
        return await refund(order, Decimal(amount))
    except Refused as refusal:
        return str(refusal)


async def main() -> None:
    claims = {"A-101": "12.50", "A-102": "500.00", "A-103": "80.00"}
    async with hub, hub.run("Settle the refund claims") as run:
        for line in await asyncio.gather(*(try_refund(*claim) for claim in claims.items())):
            print(line)
        total = sum(ledger.values(), Decimal())
        print(f"Total: {total}")
        await run.finish({"refunded": total})


if __name__ == "__main__":
    asyncio.run(main())
