import uuid

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

# A table without a model, which exists from a restore's first write to its last.
HALF_RESTORED = "wishub_half_restored"


class Backup(models.Model):
    """A record that an archive was written. The hub does not know what became of the file."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    file_name = models.CharField(max_length=255)
    size = models.PositiveBigIntegerField()
    # Of the whole file, as `sha256sum` gives it.
    sha256 = models.CharField(max_length=64)
    rows = models.PositiveBigIntegerField()
    files = models.PositiveIntegerField()
    # Those that the storage had lost or damaged before the backup.
    missing_files = models.PositiveIntegerField(default=0)
    version = models.CharField(max_length=64)
    database = models.CharField(max_length=16)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = _("backup")
        verbose_name_plural = _("backups")
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return self.file_name


class Restore(models.Model):
    backup = models.ForeignKey(Backup, models.PROTECT, related_name="restores")
    created_at = models.DateTimeField(default=timezone.now)
    # Who asked for all that it paused to be resumed. A sweep does what the request left.
    resumed_by = models.CharField(max_length=150, blank=True)
    # When nothing that it paused was still paused.
    settled_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = _("restore")
        verbose_name_plural = _("restores")
        ordering = ["-id"]

    def __str__(self) -> str:
        return str(self.backup)
