from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _


class Keyring(models.Model):
    """The keys of digests and signatures. Its one row is the lock for every change of keys."""

    wrapped = models.TextField()
    # When the secret key that wraps all keys came into use.
    wrapped_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return "The keyring"


class DataKey(models.Model):
    """The newest encrypts. None is ever deleted, so that no late write can become unreadable."""

    number = models.PositiveIntegerField(primary_key=True)
    wrapped = models.TextField()
    created_by = models.CharField(max_length=150)
    created_at = models.DateTimeField(default=timezone.now)
    # When a pass over all sealed columns found nothing under it.
    retired_at = models.DateTimeField(null=True, blank=True)
    # The secret key that wrapped it was given up.
    is_lost = models.BooleanField(default=False)

    # Moving stored values to this key. `place` is how far the present pass has come.
    place = models.JSONField(default=dict, blank=True)
    step = models.PositiveBigIntegerField(default=0)
    moved = models.PositiveBigIntegerField(default=0)
    unreadable = models.PositiveBigIntegerField(default=0)
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = _("data key")
        verbose_name_plural = _("data keys")
        ordering = ["-number"]

    def __str__(self) -> str:
        return f"Key {self.number}"
