import uuid

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from apps.core.fields import ExactJSONField
from apps.wisunits.models import ReviewLevel, Version


class Status(models.TextChoices):
    PENDING = "pending", _("Pending")
    IN_PROGRESS = "in_progress", _("In progress")
    PASSED = "passed", pgettext_lazy("review", "Passed")
    # By the checks or by the models.
    FAILED = "failed", pgettext_lazy("review", "Failed")
    # By people.
    REJECTED = "rejected", _("Rejected")
    CANCELLED = "cancelled", _("Cancelled")


OPEN = (Status.PENDING, Status.IN_PROGRESS)
DECIDED = (Status.PASSED, Status.FAILED, Status.REJECTED)


class Review(models.Model):
    """One review of one version. The registry's lock guards it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    version = models.ForeignKey(Version, models.PROTECT, related_name="reviews")
    level = models.CharField(max_length=8, choices=ReviewLevel)
    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)
    # What was asked for, under the names of its request.
    terms = ExactJSONField(default=dict)
    score = models.FloatField(null=True, blank=True)
    result = ExactJSONField(default=dict)
    # Why it came to no verdict on the version itself.
    error = models.TextField(blank=True)
    requested_by = models.CharField(max_length=150)
    verified_by = models.CharField(max_length=150, blank=True)
    # A worker's lease, and how many workers have taken it.
    held_until = models.DateTimeField(null=True, blank=True)
    tries = models.PositiveSmallIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    verified_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = _("unit review")
        verbose_name_plural = _("unit reviews")
        ordering = ["-created_at"]
        indexes = [models.Index(fields=["status"], name="review_status")]
        constraints = [
            models.UniqueConstraint(
                fields=["version", "level"],
                condition=Q(status__in=["pending", "in_progress"]),
                name="review_one_open_per_level",
            )
        ]

    def __str__(self) -> str:
        return f"{self.level} of {self.version}"

    @property
    def is_open(self) -> bool:
        return self.status in OPEN

    @property
    def is_with_people(self) -> bool:
        return self.status == Status.IN_PROGRESS and self.held_until is None

    @property
    def is_override(self) -> bool:
        return bool(self.terms.get("override"))


class Opinion(models.Model):
    """One person's answer to a review's request."""

    review = models.ForeignKey(Review, models.CASCADE, related_name="opinions", db_index=False)
    reviewer = models.CharField(max_length=150)
    approves = models.BooleanField()
    comment = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["review", "reviewer"], name="opinion_once")]

    def __str__(self) -> str:
        return self.reviewer


class Submission(models.Model):
    """A draft or a candidate whose required reviews open by themselves."""

    version = models.OneToOneField(Version, models.PROTECT, primary_key=True, related_name="+")
    # The person who asked to publish it, which happens once it is cleared.
    publisher = models.CharField(max_length=150, blank=True)
    # Why that could not be done.
    error = models.TextField(blank=True)

    def __str__(self) -> str:
        return str(self.version)
