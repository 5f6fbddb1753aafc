import uuid

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.approvals.models import Approval, Priority
from apps.core import crypto


class Kind(models.TextChoices):
    EMAIL = "email", _("E-mail")
    CHAT = "chat", _("Chat")
    WEBHOOK = "webhook", _("Webhook")


class Reason(models.TextChoices):
    OPENED = "opened", _("New request")
    REVISED = "revised", _("Changed request")
    NEXT_STAGE = "next_stage", _("Next stage")
    ESCALATED = "escalated", _("Escalated request")
    DEAD_END = "dead_end", _("Too few may answer")
    BOUNTY_CLAIMED = "bounty_claimed", _("Claim on a bounty")
    SYNC_CONFLICT = "sync_conflict", _("Sync conflict")
    TEST = "test", _("Test message")


class Status(models.TextChoices):
    PENDING = "pending", _("Pending")
    SENT = "sent", _("Sent")
    MERGED = "merged", _("Sent with a look-alike")
    SKIPPED = "skipped", _("Skipped")
    FAILED = "failed", _("Failed")


class Cause(models.TextChoices):
    """Why a message has not gone. A server's own words are never kept: they may echo a secret."""

    NO_SERVER = "no_server", _("No mail server is set.")
    BAD_SETTINGS = "bad_settings", _("WISHUB_SMTP_URL or WISHUB_EMAIL_FROM is malformed.")
    UNREACHABLE = "unreachable", _("The server could not be reached, or did not answer in time.")
    TLS = "tls", _("No secure connection could be made.")
    SIGN_IN = "sign_in", _("The mail server refused the hub's sign-in or sender address.")
    NOT_TAKEN = "not_taken", _("The server did not take the message.")
    REFUSED = "refused", _("The server refused the message.")
    REDIRECTED = "redirected", _("The server answered with a redirect, which is not followed.")
    NOT_ALLOWED = "not_allowed", _("The setting webhook_hosts does not allow this address.")
    WRONG_KEY = "wrong_key", _("The channel was stored under another secret key.")
    UNEXPECTED = "unexpected", _("Sending failed unexpectedly.")
    SETTLED = "settled", _("The request was already settled.")
    SUPERSEDED = "superseded", _("The request has moved on to another revision or stage.")
    NOT_THEIRS = "not_theirs", _("This person is no longer asked, or has no e-mail address.")
    REMOVED = "removed", _("The channel was removed.")


class Channel(models.Model):
    """A way of telling people about requests."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    name = models.CharField(max_length=100)
    kind = models.CharField(max_length=16, choices=Kind)
    sealed = models.TextField(blank=True)
    least_priority = models.CharField(max_length=16, choices=Priority, default=Priority.LOW)
    group = models.CharField(max_length=100, blank=True)
    is_enabled = models.BooleanField(default=True)
    created_at = models.DateTimeField(default=timezone.now)
    # The row stays, or a request that is writing a delivery for it could fail to commit.
    removed_at = models.DateTimeField(null=True, blank=True)
    lease = models.UUIDField(null=True, blank=True)
    leased_until = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = _("channel")
        verbose_name_plural = _("channels")
        ordering = ["created_at"]

    def __str__(self) -> str:
        return self.name

    def seal(self, secrets: dict[str, str]) -> None:
        self.sealed = crypto.encrypt(secrets, context=f"channel/{self.pk}")

    def unseal(self) -> dict[str, str]:
        """The `url` and, for a webhook, the `secret`."""
        return dict(crypto.decrypt(self.sealed, context=f"channel/{self.pk}"))


_OCCASION = ["approval", "revision", "stage", "reason"]


class Delivery(models.Model):
    """One message in the outbox, and what became of it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    channel = models.ForeignKey(Channel, models.PROTECT, related_name="deliveries", db_index=False)
    approval = models.ForeignKey(
        Approval, models.PROTECT, null=True, blank=True, related_name="deliveries"
    )
    revision = models.PositiveIntegerField(default=0)
    stage = models.PositiveSmallIntegerField(default=0)
    reason = models.CharField(max_length=16, choices=Reason)
    # What a notice is about. Empty for a request or a test.
    subject_id = models.CharField(max_length=64, blank=True)
    title = models.CharField(max_length=200, blank=True)
    # A person's name, so that a retry goes to a corrected address. Empty but for e-mail.
    recipient = models.CharField(max_length=150, blank=True)
    link = models.TextField(blank=True)
    # Deliveries of one channel that share a burst may go as one message.
    burst = models.CharField(max_length=64, blank=True)
    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)
    attempts = models.PositiveIntegerField(default=0)
    cause = models.CharField(max_length=16, choices=Cause, blank=True)
    detail = models.CharField(max_length=100, blank=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    due_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = _("delivery")
        verbose_name_plural = _("deliveries")
        ordering = ["-created_at"]
        indexes = [
            models.Index(fields=["status", "channel", "due_at"], name="delivery_due"),
            models.Index(fields=["burst", "finished_at"], name="delivery_burst"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=[*_OCCASION, "recipient"],
                condition=~models.Q(recipient=""),
                name="delivery_once_per_person",
            ),
            models.UniqueConstraint(
                fields=[*_OCCASION, "channel"],
                condition=models.Q(recipient=""),
                name="delivery_once_per_channel",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.get_reason_display()} → {self.recipient or self.channel}"

    @property
    def last_error(self) -> str:
        text = self.get_cause_display()
        return f"{text} ({self.detail})" if self.detail else text

    @property
    def may_retry(self) -> bool:
        is_stuck = self.status == Status.FAILED or (self.status == Status.PENDING and self.attempts)
        return bool(is_stuck) and self.channel.is_enabled
