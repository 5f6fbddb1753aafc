import uuid

from django.db import models
from django.db.models import F, Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from apps.economy import amounts
from apps.wisunits.models import Version

# Credits come from this account and go back to it. It alone is below zero.
HUB = "hub"


class Account(models.Model):
    """`person:NAME`, `agent:ID`, a bounty's escrow `bounty:ID`, or the hub's own."""

    name = models.CharField(primary_key=True, max_length=160)
    balance = models.BigIntegerField(default=0, help_text="In millionths of a credit.")

    class Meta:
        verbose_name = _("credit account")
        verbose_name_plural = _("credit accounts")
        constraints = [
            models.CheckConstraint(
                condition=Q(balance__gte=0) | Q(name=HUB), name="account_not_overdrawn"
            )
        ]

    def __str__(self) -> str:
        return self.name


class Kind(models.TextChoices):
    ISSUE = "issue", pgettext_lazy("credits", "Issued")
    WITHDRAWAL = "withdrawal", pgettext_lazy("credits", "Withdrawn")
    TRANSFER = "transfer", pgettext_lazy("credits", "Transferred")
    VERIFICATION = "verification", _("Unit verified")
    USE = "use", _("Unit used")
    ESCROW = "escrow", _("Bounty posted")
    REWARD = "reward", _("Bounty paid")
    REFUND = "refund", _("Bounty refunded")


class Transfer(models.Model):
    """One movement of credits, booked as two entries. Neither it nor they ever change."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    key = models.CharField(max_length=400, unique=True)
    kind = models.CharField(max_length=16, choices=Kind)
    source = models.ForeignKey(Account, models.PROTECT, related_name="+", db_index=False)
    target = models.ForeignKey(Account, models.PROTECT, related_name="+", db_index=False)
    amount = models.BigIntegerField(help_text="In millionths of a credit.")
    # The unit or the bounty that it is for.
    reference = models.CharField(max_length=100, blank=True)
    reason = models.TextField(blank=True)
    created_by = models.CharField(max_length=150)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        ordering = ["-created_at"]
        constraints = [
            models.CheckConstraint(
                condition=Q(amount__gt=0) & ~Q(source=F("target")), name="transfer_moves"
            )
        ]

    def __str__(self) -> str:
        return f"{amounts.text(self.amount)} from {self.source_id} to {self.target_id}"


class Entry(models.Model):
    """One side of a transfer. It is written under its account's lock, so ids give the order."""

    transfer = models.ForeignKey(Transfer, models.PROTECT, related_name="entries")
    account = models.ForeignKey(Account, models.PROTECT, related_name="entries", db_index=False)
    amount = models.BigIntegerField()
    # The account's, afterwards.
    balance = models.BigIntegerField()

    class Meta:
        verbose_name_plural = "entries"
        indexes = [models.Index(fields=["account", "id"], name="entry_statement")]

    def __str__(self) -> str:
        return f"{amounts.text(self.amount)} for {self.account_id}"

    @property
    def counterparty(self) -> str:
        return self.transfer.source_id if self.amount > 0 else self.transfer.target_id


class Status(models.TextChoices):
    OPEN = "open", pgettext_lazy("bounty", "Open")
    ASSIGNED = "assigned", pgettext_lazy("bounty", "Claimed")
    COMPLETED = "completed", pgettext_lazy("bounty", "Paid")
    CANCELLED = "cancelled", _("Cancelled")
    EXPIRED = "expired", _("Expired")


class Bounty(models.Model):
    id = models.CharField(primary_key=True, max_length=100)
    title = models.CharField(max_length=200)
    description = models.TextField()
    reward = models.BigIntegerField(help_text="In millionths of a credit.")
    poster = models.CharField(max_length=150)
    status = models.CharField(max_length=16, choices=Status, default=Status.OPEN)
    # For claims.
    deadline = models.DateTimeField()
    # When it expires: the deadline, or later while a claim waits. Null once it has ended.
    due_at = models.DateTimeField(null=True, blank=True, db_index=True)
    # The claim that waits, or that was paid. `claimant` is an account.
    claim_id = models.UUIDField(null=True, blank=True)
    claimant = models.CharField(max_length=160, blank=True)
    version = models.ForeignKey(
        Version, models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    # Why the last claim was rejected.
    comment = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    closed_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = _("bounty")
        verbose_name_plural = _("bounties")
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return self.title

    @property
    def escrow(self) -> str:
        return f"bounty:{self.pk}"

    @property
    def funder(self) -> str:
        return f"person:{self.poster}"


class Miss(models.Model):
    """A search that found nothing, once for each searcher. The query is masked."""

    query = models.CharField(max_length=200, db_index=True)
    searcher = models.CharField(max_length=160)
    searched_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["searcher", "query"], name="miss_once")]

    def __str__(self) -> str:
        return self.query


class Rate(models.Model):
    """What one credit counts as in a currency, from one day until the currency's next rate."""

    currency = models.CharField(max_length=3)
    effective_on = models.DateField()
    # A decimal, as text.
    per_credit = models.CharField(max_length=32)
    set_by = models.CharField(max_length=150)
    set_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = _("exchange rate")
        verbose_name_plural = _("exchange rates")
        ordering = ["-effective_on", "currency"]
        constraints = [
            models.UniqueConstraint(fields=["currency", "effective_on"], name="rate_once_a_day")
        ]

    def __str__(self) -> str:
        return f"{self.per_credit} {self.currency} from {self.effective_on}"


class Bookmark(models.Model):
    """One row: the position in the audit log up to which authors have been paid."""

    position = models.PositiveBigIntegerField()

    def __str__(self) -> str:
        return str(self.position)
