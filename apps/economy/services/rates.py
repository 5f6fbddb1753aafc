"""Dated exchange rates. They restate amounts, and move nothing."""

from datetime import date
from decimal import Decimal, localcontext
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.audit import services as audit
from apps.core import db
from apps.core.access import AGENT, Caller, Role
from apps.economy import amounts, errors, switch
from apps.economy.models import Rate

CREDIT = "CREDIT"


def listed(reader: Caller) -> QuerySet[Rate]:
    switch.require(reader, Role.VIEWER, AGENT)
    return Rate.objects.all()


@db.atomic()
def set_rate(
    *, actor: Caller, currency: str, per_credit: str, effective_on: date | None = None
) -> Rate:
    """A second rate for one day corrects the first."""
    switch.require(actor, Role.ADMIN)
    day, now = effective_on or timezone.now().date(), timezone.now()
    rate, _is_new = Rate.objects.update_or_create(
        currency=currency,
        effective_on=day,
        defaults={"per_credit": per_credit, "set_by": actor.name, "set_at": now},
    )
    _record("set", rate, actor)
    return rate


@db.atomic()
def remove(*, actor: Caller, rate_id: int) -> Rate:
    switch.require(actor, Role.ADMIN)
    rate = db.find(db.locked(Rate.objects.all()), pk=rate_id)
    _record("removed", rate, actor)
    Rate.objects.filter(pk=rate.pk).delete()
    return rate


def convert(
    reader: Caller, *, from_currency: str, to_currency: str, amount: int, on: date | None = None
) -> dict[str, Any]:
    """Two currencies convert through the credit. Only the result is rounded, half to even."""
    day, used = on or timezone.now().date(), []
    rates = listed(reader).filter(effective_on__lte=day)

    def per_credit(currency: str) -> Decimal:
        if currency == CREDIT:
            return Decimal(1)
        if (rate := rates.filter(currency=currency).first()) is None:
            message = _("There is no rate for %(currency)s on %(day)s. An admin sets rates.")
            raise errors.NoRate(message % {"currency": currency, "day": day.isoformat()})
        used.append(rate)
        return Decimal(rate.per_credit)

    source, target = per_credit(from_currency), per_credit(to_currency)
    with localcontext(prec=80):
        converted = round(amount * target / source / amounts.ONE, amounts.PLACES)
        crossed = round(target / source, 24)
    return {
        "from_currency": from_currency,
        "to_currency": to_currency,
        "amount": amount,
        "converted": amounts.plain(converted),
        "rate": amounts.plain(crossed),
        "on": day,
        "rates": used,
    }


def _record(what: str, rate: Rate, actor: Caller) -> None:
    facts = {"title": str(rate), "currency": rate.currency, "per_credit": rate.per_credit}
    facts |= {"effective_on": rate.effective_on.isoformat()}
    audit.record(f"exchange_rate.{what}", actor=actor, subject=("credits", rate.pk), data=facts)
