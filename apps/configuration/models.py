from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _


class Override(models.Model):
    """A value that an admin gave a policy setting. It goes before the environment's."""

    key = models.CharField(max_length=64)
    # Empty for the whole hub.
    domain = models.CharField(max_length=100, blank=True)
    # As it would be written in the environment.
    text = models.TextField(blank=True)
    changed_by = models.CharField(max_length=150)
    changed_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = _("changed setting")
        verbose_name_plural = _("changed settings")
        ordering = ["key", "domain"]
        constraints = [models.UniqueConstraint(fields=["key", "domain"], name="override_once")]

    def __str__(self) -> str:
        return f"{self.key} for {self.domain}" if self.domain else self.key
