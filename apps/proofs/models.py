import uuid
from typing import Any

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.agents.models import Agent
from apps.proofs import scheme


class Issuer(models.Model):
    """This hub's key for signing credentials. Until it is generated, the row is the request."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    # The same in every row, so that there is one at most.
    slot = models.PositiveSmallIntegerField(default=1, unique=True)
    issuer_id = models.CharField(max_length=64, blank=True)
    public_key = models.JSONField(null=True, blank=True)
    key_proof = models.JSONField(null=True, blank=True)
    sealed_key = models.TextField(blank=True)
    error = models.CharField(max_length=200, blank=True)
    created_by = models.CharField(max_length=150)
    created_at = models.DateTimeField(default=timezone.now)
    # When a worker last began to generate the key.
    claimed_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = _("issuer key")
        verbose_name_plural = _("issuer keys")

    def __str__(self) -> str:
        return self.issuer_id or self.status

    @property
    def status(self) -> str:
        return "ready" if self.issuer_id else "failed" if self.error else "generating"

    @property
    def context(self) -> str:
        return f"proofs.issuer:{self.pk}"


class Credential(models.Model):
    """An offer to an agent and, once taken, the record of what was signed. The holder has that."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+")
    issuer_id = models.CharField(max_length=64)
    task_type = models.CharField(max_length=100)
    nonce = models.CharField(max_length=40)
    # In thousandths.
    trust = models.PositiveSmallIntegerField(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    issued_at = models.DateTimeField(null=True, blank=True)
    # The offer's and then the credential's.
    expires_at = models.DateTimeField()

    class Meta:
        verbose_name = _("credential offer")
        verbose_name_plural = _("credential offers")
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return f"{self.agent_id}, {self.task_type}"

    @property
    def score(self) -> float | None:
        return None if self.trust is None else self.trust / 1000


class Pin(models.Model):
    """Another hub whose credentials an admin has chosen to believe."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    name = models.CharField(max_length=100, unique=True)
    issuer_id = models.CharField(max_length=64, unique=True)
    public_key = models.JSONField()
    created_by = models.CharField(max_length=150)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = _("pinned issuer")
        verbose_name_plural = _("pinned issuers")
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Proof(models.Model):
    """A challenge to one agent and, once it has had its one answer, the verdict."""

    class Type(models.TextChoices):
        IDENTITY = "identity"
        MEMBERSHIP = "membership"
        RANGE = "range"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+")
    pin = models.ForeignKey(Pin, models.CASCADE, related_name="proofs")
    type = models.CharField(max_length=16, choices=Type)
    # The threshold of a range proof, in thousandths.
    least = models.PositiveSmallIntegerField(null=True, blank=True)
    nonce = models.CharField(max_length=40)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    expires_at = models.DateTimeField()
    answered_at = models.DateTimeField(null=True, blank=True)
    valid = models.BooleanField(default=False)
    revealed = models.TextField(blank=True)
    error = models.CharField(max_length=200, blank=True)

    class Meta:
        verbose_name = _("proof challenge")
        verbose_name_plural = _("proof challenges")
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return f"{self.agent_id}, {self.type}"

    @property
    def threshold(self) -> float | None:
        return None if self.least is None else self.least / 1000

    @property
    def shown(self) -> dict[str, str]:
        return {scheme.REVEALS[self.type]: self.revealed} if self.valid else {}

    @property
    def request(self) -> dict[str, Any]:
        return scheme.request(
            kind=self.type,
            issuer_id=self.pin.issuer_id,
            nonce=self.nonce,
            until=self.expires_at,
            least=self.least,
        )
