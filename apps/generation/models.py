import uuid

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.core.fields import ExactJSONField
from apps.runs.models import Run
from apps.wisunits.models import Namespace, Version


class Status(models.TextChoices):
    PENDING = "pending", _("Waiting")
    RUNNING = "running", _("Running")
    SUCCEEDED = "succeeded", _("Succeeded")
    FAILED = "failed", _("Failed")


class Kind(models.TextChoices):
    SKILL = "skill", _("A skill: instructions for an agent")
    CODE = "code", _("Code: a Python function with examples")


OPEN = (Status.PENDING, Status.RUNNING)


class Generation(models.Model):
    """A request that the model draft a unit. All that it was given is masked."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    requester = models.CharField(max_length=150)
    requester_type = models.CharField(max_length=16)
    kind = models.CharField(max_length=16, choices=Kind, default=Kind.SKILL)
    prompt = models.TextField(blank=True)
    run = models.ForeignKey(Run, models.PROTECT, null=True, blank=True, related_name="+")
    context = ExactJSONField(default=dict, blank=True)
    # These go into the unit as they are.
    namespace = models.ForeignKey(Namespace, models.PROTECT, related_name="+", db_index=False)
    domain = models.CharField(max_length=32, blank=True)
    title = models.CharField(max_length=300, blank=True)
    examples = ExactJSONField(default=list, blank=True)

    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)
    # Renewed while a worker has it. A running one without it waits for its draft's checks.
    held_until = models.DateTimeField(null=True, blank=True)
    model = models.CharField(max_length=150, blank=True)
    version = models.ForeignKey(Version, models.PROTECT, null=True, blank=True, related_name="+")
    # The version was there already, and nothing was written.
    is_copy = models.BooleanField(default=False)
    error = models.TextField(blank=True)
    error_code = models.CharField(max_length=32, blank=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    finished_at = models.DateTimeField(null=True, blank=True)
    erased_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = _("generation")
        verbose_name_plural = _("generations")
        ordering = ["-created_at"]
        indexes = [
            models.Index(fields=["status"], condition=Q(finished_at=None), name="generation_open")
        ]

    def __str__(self) -> str:
        return f"Generation {self.pk}"

    @property
    def is_open(self) -> bool:
        return self.status in OPEN
