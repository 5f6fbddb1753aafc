import uuid
from datetime import timedelta

from django.db import models
from django.utils import timezone
from django.utils.translation import pgettext_lazy

from apps.agents.models import Agent

SILENT_AFTER = timedelta(seconds=20)


class Duty(models.TextChoices):
    SERVER = "server", pgettext_lazy("process", "Server")
    WORKER = "worker", pgettext_lazy("process", "Worker")


class Process(models.Model):
    """A server or worker, as it last reported. One that stops cleanly removes its row."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    duty = models.CharField(max_length=16, choices=Duty)
    host = models.CharField(max_length=255)
    pid = models.PositiveIntegerField()
    address = models.CharField(max_length=300, blank=True)
    grpc_address = models.CharField(max_length=300, blank=True, default="", db_default="")
    version = models.CharField(max_length=64)
    started_at = models.DateTimeField(default=timezone.now)
    seen_at = models.DateTimeField(default=timezone.now)
    is_draining = models.BooleanField(default=False)
    swept_at = models.DateTimeField(null=True, blank=True)
    failing_sweeps = models.JSONField(default=list, blank=True)

    class Meta:
        ordering = ["duty", "host", "started_at"]
        verbose_name_plural = "processes"

    def __str__(self) -> str:
        return f"{self.duty} {self.pid} on {self.host}"

    @property
    def state(self) -> str:
        if timezone.now() - self.seen_at > SILENT_AFTER:
            return "silent"
        return "draining" if self.is_draining else "running"

    @property
    def sweep_lag(self) -> float | None:
        """Seconds since its last round of sweeps, as of its report while that is fresh."""
        if self.swept_at is None:
            return None
        until = timezone.now() if self.state == "silent" else self.seen_at
        return max(0, (until - self.swept_at).total_seconds())


class Tally(models.Model):
    """The gate's verdicts, counted up to a position in the audit log. There is one row."""

    position = models.PositiveBigIntegerField(default=0)
    verdicts = models.JSONField(default=dict)

    def __str__(self) -> str:
        return f"Verdicts up to entry {self.position}"


class MetricType(models.TextChoices):
    COUNTER = "counter"
    GAUGE = "gauge"
    HISTOGRAM = "histogram"
    SUMMARY = "summary"


class Series(models.Model):
    """An agent's metric with one set of labels. Its figures outlast its samples."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="series", db_index=False)
    name = models.CharField(max_length=100)
    type = models.CharField(max_length=16, choices=MetricType)
    labels = models.JSONField(default=dict, blank=True)
    labels_digest = models.CharField(max_length=64)
    count = models.PositiveBigIntegerField(default=0)
    sum = models.FloatField(default=0)
    min = models.FloatField()
    max = models.FloatField()
    last = models.FloatField()
    reported_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name_plural = "series"
        constraints = [
            models.UniqueConstraint(fields=["agent", "name", "labels_digest"], name="series_once")
        ]

    def __str__(self) -> str:
        return f"{self.name} of {self.agent_id}"

    @property
    def label_pairs(self) -> list[tuple[str, str]]:
        """For templates, where a label named "items" would hide the method."""
        return sorted(self.labels.items())

    @property
    def value(self) -> float:
        """A counter's total, a gauge's last value, or else the mean."""
        if self.type == MetricType.COUNTER:
            return self.sum
        return self.last if self.type == MetricType.GAUGE else self.sum / self.count


class Sample(models.Model):
    series = models.ForeignKey(Series, models.CASCADE, related_name="samples", db_index=False)
    # From 1 within its series.
    number = models.PositiveBigIntegerField()
    value = models.FloatField()
    reported_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["series", "number"], name="sample_once")]

    def __str__(self) -> str:
        return f"{self.value} at {self.reported_at}"
