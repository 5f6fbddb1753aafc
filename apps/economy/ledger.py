"""The one place where credits move.

A transaction makes one transfer, and locks its two accounts in the order of their names. A bounty
is locked before them, and nothing after.
"""

from typing import Any

from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from apps.audit import services as audit
from apps.core import db
from apps.core.access import Caller
from apps.core.errors import Conflict
from apps.economy import amounts, errors
from apps.economy.models import HUB, Account, Entry, Transfer


@db.atomic()
def move(
    *,
    actor: Caller,
    key: str,
    kind: str,
    source: str,
    target: str,
    amount: int,
    reference: str = "",
    reason: str = "",
) -> Transfer:
    """Book a transfer, or return the same one that was booked under this key."""
    terms: dict[str, Any] = {"kind": kind, "source_id": source, "target_id": target}
    terms |= {"amount": amount, "reference": reference, "reason": reason}
    rows = db.locked(Account.objects.all())
    held = {name: rows.get_or_create(name=name)[0] for name in sorted((source, target))}
    if earlier := Transfer.objects.filter(key=key).first():
        if any(getattr(earlier, name) != value for name, value in terms.items()):
            raise _key_reused()
        return earlier
    _require_cover(held[source], amount)
    try:
        with transaction.atomic():
            transfer = Transfer.objects.create(key=key, created_by=actor.name, **terms)
    except IntegrityError:
        # Whoever took the key meanwhile held other locks, so theirs is between other accounts.
        if Transfer.objects.filter(key=key).exists():
            raise _key_reused() from None
        raise
    entries = []
    for account, change in (held[source], -amount), (held[target], amount):
        db.change(account, balance=account.balance + change)
        entries.append(
            Entry(transfer=transfer, account=account, amount=change, balance=account.balance)
        )
    Entry.objects.bulk_create(entries)
    facts = {"from": source, "to": target, "amount": amounts.text(amount), "reference": reference}
    audit.record(f"credits.{kind}", actor=actor, subject=("credits", transfer.pk), data=facts)
    return transfer


def _require_cover(source: Account, amount: int) -> None:
    if source.name == HUB:
        if amount - source.balance > amounts.MOST:
            message = _("At most %(most)s credits can be in circulation.")
            raise Conflict(message % {"most": amounts.text(amounts.MOST)}, code="too_many_credits")
    elif amount > source.balance:
        facts = {
            "account": source.name,
            "balance": amounts.text(source.balance),
            "amount": amounts.text(amount),
        }
        message = _("%(account)s holds %(balance)s credits, and this takes %(amount)s.")
        raise errors.LowBalance(message % facts, details=facts)


def _key_reused() -> errors.KeyReused:
    return errors.KeyReused(_("This key was used for a different transfer."))
