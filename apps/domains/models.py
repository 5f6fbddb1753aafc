import uuid

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _


class Domain(models.Model):
    """A team's own pack, or how the team uses one that is shipped."""

    name = models.CharField(primary_key=True, max_length=40)
    # Empty for a shipped pack, whose file comes with each release.
    source = models.TextField(blank=True)
    enabled = models.BooleanField(default=False)
    group = models.CharField(max_length=100, blank=True)
    # Null where the pack's own value holds.
    amount = models.DecimalField(max_digits=18, decimal_places=2, null=True, blank=True)
    retention_days = models.PositiveIntegerField(null=True, blank=True)
    listed_names = models.JSONField(default=list, blank=True)
    list_file = models.CharField(max_length=200, blank=True)
    listed_at = models.DateTimeField(null=True, blank=True)
    changed_by = models.CharField(max_length=150, blank=True)
    changed_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = _("domain pack")
        verbose_name_plural = _("domain packs")
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Access(models.Model):
    """One person may see, for a while, what a pack has masked in one action."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    pack = models.CharField(max_length=40)
    action_id = models.UUIDField()
    person = models.CharField(max_length=150)
    reason = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(db_index=True)

    class Meta:
        verbose_name = _("access to masked data")
        verbose_name_plural = _("accesses to masked data")
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return f"{self.person} to {self.action_id}"


class KeptRun(models.Model):
    """A run whose payloads go when a pack says, and not when the hub's own period ends."""

    run_id = models.UUIDField()
    pack = models.CharField(max_length=40)
    seen_at = models.DateTimeField()
    erase_at = models.DateTimeField(db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run_id", "pack"], name="kept_run_once")]

    def __str__(self) -> str:
        return f"{self.run_id} for {self.pack}"


class Bookmark(models.Model):
    """How far the audit log has been read for such runs. The first pack makes its one row."""

    position = models.PositiveBigIntegerField(default=0)

    def __str__(self) -> str:
        return f"Read up to entry {self.position}"
