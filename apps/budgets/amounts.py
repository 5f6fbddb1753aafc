from decimal import ROUND_UP, Decimal


def micros(dollars: Decimal) -> int:
    return int(dollars.scaleb(6).to_integral_value(ROUND_UP))


def dollars(micros: int) -> Decimal:
    """With whole cents, and smaller digits only where there are any."""
    amount = Decimal(micros).scaleb(-6)
    return round(amount, 2) if micros % 10_000 == 0 else amount.normalize()
