"""Reading the ledger. Every person may, as with the audit log; an agent reads its own account."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Case, Count, F, OuterRef, Q, QuerySet, Subquery, Sum, Value, When
from django.db.models.functions import Coalesce, Concat

from apps.core.access import AGENT, Caller, Role
from apps.economy import holders, switch
from apps.economy.models import HUB, Account, Bounty, Entry, Transfer

_NAMED = 20


@dataclass(frozen=True)
class Check:
    total: int
    problems: list[str]

    @property
    def ok(self) -> bool:
        return not (self.total or self.problems)


def summary(reader: Caller) -> dict[str, int]:
    switch.require(reader, Role.VIEWER)
    return Account.objects.aggregate(
        in_circulation=Sum("balance", filter=~Q(name=HUB), default=0),
        in_escrow=Sum("balance", filter=Q(name__startswith="bounty:"), default=0),
    )


def accounts(reader: Caller) -> QuerySet[Account]:
    """Of the people and agents who ever held credits, the fullest first."""
    switch.require(reader, Role.VIEWER)
    held = Q(name__startswith="person:") | Q(name__startswith="agent:")
    return Account.objects.filter(held).order_by("-balance", "name")


def account(reader: Caller, name: str) -> Account:
    """Whoever never held credits has an empty one. `hub` is always the hub's own."""
    switch.require(reader, Role.VIEWER, AGENT)
    whole = name if name == HUB else holders.spelled_out(name)
    if reader.is_agent and whole != holders.account_of(reader):
        raise holders.no_such(name)
    if found := Account.objects.filter(name=whole).first():
        return found
    return Account(name=HUB if whole == HUB else holders.named(name).account)


def statement(
    of: Account, *, since: datetime | None = None, until: datetime | None = None
) -> QuerySet[Entry]:
    """Newest first."""
    period = {"transfer__created_at__gte": since, "transfer__created_at__lt": until}
    entries = Entry.objects.filter(account=of.name, **{k: v for k, v in period.items() if v})
    return entries.select_related("transfer").order_by("-id")


def check(reader: Caller) -> Check:
    """Each question is one statement, so transfers made meanwhile raise no false alarm."""
    switch.require(reader, Role.ADMIN)
    booked = (
        Entry.objects.filter(account=OuterRef("pk")).values("account").annotate(n=Sum("amount"))
    )
    adrift = Account.objects.alias(booked=Coalesce(Subquery(booked.values("n")), 0))
    debit = Q(entries__account=F("source"), entries__amount=-F("amount"))
    credit = Q(entries__account=F("target"), entries__amount=F("amount"))
    lopsided = Transfer.objects.annotate(
        sides=Count("entries"),
        debits=Count("entries", filter=debit),
        credits=Count("entries", filter=credit),
    )
    escrow = Account.objects.filter(name=Concat(Value("bounty:"), OuterRef("pk")))
    uncovered = Bounty.objects.alias(
        held=Coalesce(Subquery(escrow.values("balance")), 0),
        owed=Case(When(closed_at=None, then="reward"), default=0 * F("reward")),
    )
    faults = {
        "The balance of {} is not the sum of its entries.": adrift.exclude(balance=F("booked")),
        "The entries of transfer {} do not match it.": lopsided.exclude(
            sides=2, debits=1, credits=1
        ),
        "The escrow of bounty {} does not hold what is owed.": uncovered.exclude(held=F("owed")),
    }
    problems = [
        sentence.format(pk)
        for sentence, rows in faults.items()
        for pk in rows.order_by("pk").values_list("pk", flat=True)[:_NAMED]
    ]
    return Check(Account.objects.aggregate(total=Sum("balance", default=0))["total"], problems)
