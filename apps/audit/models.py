from typing import Any, NoReturn

from django.db import models
from django.utils import timezone

from apps.core.fields import ExactJSONField


class AppendOnly(models.QuerySet["Event"]):
    def update(self, **kwargs: Any) -> NoReturn:
        raise TypeError("The audit log is append-only.")

    def delete(self) -> NoReturn:
        raise TypeError("The audit log is append-only.")


class Event(models.Model):
    """One state change. It names things by text, so that it outlives them unchanged."""

    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    kind = models.CharField(max_length=64)
    actor_type = models.CharField(max_length=16)
    actor = models.CharField(max_length=150)
    subject_type = models.CharField(max_length=32)
    subject_id = models.CharField(max_length=150)
    agent_id = models.CharField(max_length=100, blank=True)
    run_id = models.UUIDField(null=True, blank=True)
    seq = models.PositiveIntegerField(null=True, blank=True)
    data = ExactJSONField(default=dict)
    # The sealer fills these in, shortly after the commit.
    position = models.PositiveBigIntegerField(null=True, blank=True, unique=True)
    hash = models.CharField(max_length=64, blank=True)
    # Once its payload is erased: the digest of the data as it was, and the id of the event that
    # vouches for what is left.
    data_sha256 = models.CharField(max_length=64, blank=True, default="")
    erased_by = models.PositiveBigIntegerField(null=True, blank=True)

    objects = AppendOnly.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run_id", "seq"], name="event_run_seq")]
        indexes = [
            models.Index(fields=["id"], condition=models.Q(position=None), name="event_unsealed"),
            models.Index(fields=["kind", "created_at", "id"], name="event_kind"),
            models.Index(fields=["actor", "created_at", "id"], name="event_actor"),
            models.Index(fields=["agent_id", "created_at", "id"], name="event_agent"),
            # A run's events are found by its id. The gate's, being the most, stay out of this one.
            models.Index(
                fields=["subject_id"],
                condition=models.Q(subject_type="task") | models.Q(subject_type="workflow"),
                name="event_subject",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.kind} by {self.actor}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise TypeError("The audit log is append-only.")
        super().save(*args, **kwargs)

    def delete(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("The audit log is append-only.")


class ChainHead(models.Model):
    """The newest sealed entry. Its one row is the sealer's lock, and shows a log cut short."""

    position = models.PositiveBigIntegerField(default=0)
    hash = models.CharField(max_length=64, default="0" * 64)

    def __str__(self) -> str:
        return f"{self.position}:{self.hash}"
