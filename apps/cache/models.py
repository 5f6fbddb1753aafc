"""The database says which copy of a key counts, so a copy that missed a change is never served."""

from django.db import models

from apps.core.fields import ExactJSONField


class Level(models.TextChoices):
    L1 = "L1", "L1"
    L2 = "L2", "L2"
    L3 = "L3", "L3"


class Strategy(models.TextChoices):
    WRITE_THROUGH = "write_through"
    WRITE_BACK = "write_back"
    REFRESH_AHEAD = "refresh_ahead"
    INVALIDATE = "invalidate"


class Owner(models.Model):
    """A caller with keys. Its lock orders their writes, so two cannot pass the quota together."""

    name = models.CharField(primary_key=True, max_length=200)

    def __str__(self) -> str:
        return self.name


class Entry(models.Model):
    """A caller's key, or a key of the hub's that someone has invalidated."""

    # A digest of the owner and the key.
    name = models.CharField(primary_key=True, max_length=64)
    owner = models.ForeignKey(Owner, models.CASCADE, related_name="entries", db_index=False)
    # New with every write.
    stamp = models.CharField(max_length=32)
    # The cache levels that the value was written to. Any other holds a backfill at most.
    levels = ExactJSONField(default=list)
    # By cache level, new with every invalidation of it.
    marks = ExactJSONField(default=dict)
    size = models.PositiveIntegerField(default=0)
    ttl = models.PositiveIntegerField(null=True, blank=True)
    refreshes = models.BooleanField(default=False)
    expires_at = models.DateTimeField(db_index=True)

    class Meta:
        indexes = [models.Index(fields=["owner", "expires_at", "size"], name="cache_entry_usage")]

    def __str__(self) -> str:
        return self.name


class Source(models.Model):
    """What a `refresh_ahead` key is reloaded from."""

    entry = models.OneToOneField(Entry, models.CASCADE, primary_key=True)
    data = models.BinaryField()

    def __str__(self) -> str:
        return str(self.pk)
