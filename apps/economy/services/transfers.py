"""Credits that people move by hand."""

from typing import Any

from django.utils.translation import gettext as _

from apps.core.access import Caller, Role
from apps.core.errors import Conflict, Forbidden, Invalid
from apps.economy import holders, ledger, switch
from apps.economy.models import HUB, Kind, Transfer
from apps.safety import storage


def issue(*, actor: Caller, key: str, account: str, amount: int, reason: str = "") -> Transfer:
    switch.require(actor, Role.ADMIN)
    target = _payee(actor, key, account)
    return _move(actor, key, reason, kind=Kind.ISSUE, source=HUB, target=target, amount=amount)


def withdraw(*, actor: Caller, key: str, account: str, amount: int, reason: str = "") -> Transfer:
    switch.require(actor, Role.ADMIN)
    source = holders.named(account).account
    return _move(actor, key, reason, kind=Kind.WITHDRAWAL, source=source, target=HUB, amount=amount)


def transfer(
    *, actor: Caller, key: str, target: str, amount: int, source: str = "", reason: str = ""
) -> Transfer:
    """From the actor's own account, or that of an agent of theirs."""
    switch.require(actor, Role.OPERATOR)
    payer, payee = holders.named(source or holders.account_of(actor)), _payee(actor, key, target)
    if not payer.is_run_by(actor):
        raise Forbidden(_("You may spend only your own credits and those of your agents."))
    if payer.account == payee:
        raise Invalid(_("A transfer needs two different accounts."))
    sides = {"source": payer.account, "target": payee}
    return _move(actor, key, reason, kind=Kind.TRANSFER, amount=amount, **sides)


def _payee(actor: Caller, key: str, account: str) -> str:
    holder = holders.named(account)
    # A repeat still gets its first answer.
    if not holder.is_active and not Transfer.objects.filter(key=_own(actor, key)).exists():
        message = _("%(account)s is deactivated.") % {"account": holder.account}
        raise Conflict(message, code="deactivated")
    return holder.account


def _own(actor: Caller, key: str) -> str:
    """Nobody's keys can meet another's, or those of the hub's own transfers."""
    return f"{holders.account_of(actor)}/{key}"


def _move(actor: Caller, key: str, reason: str, **terms: Any) -> Transfer:
    return ledger.move(actor=actor, key=_own(actor, key), reason=storage.hide(reason), **terms)
