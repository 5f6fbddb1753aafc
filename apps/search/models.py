import uuid

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from apps.wisunits.models import Unit


class Entry(models.Model):
    """A published unit as it is now. Each change replaces it, under a higher number.

    Entries are written under the registry's lock, so they commit in the order of their numbers.
    """

    number = models.AutoField(primary_key=True)
    unit = models.OneToOneField(Unit, models.CASCADE, related_name="search_entry")
    # Its MinHash. Empty if it says too little to be compared.
    signature = models.BinaryField()
    terms = models.BinaryField()

    class Meta:
        verbose_name = _("search entry")
        verbose_name_plural = _("search entries")

    def __str__(self) -> str:
        return self.unit_id


class Segment(models.Model):
    """The entries with numbers from `first` to `last`, inverted. Later ones are read one by one."""

    first = models.PositiveIntegerField()
    last = models.PositiveIntegerField()
    entries = models.PositiveIntegerField()
    postings = models.PositiveIntegerField()
    # The numbers of entries that have gone since, four bytes each.
    dead = models.BinaryField(default=b"")

    class Meta:
        verbose_name = _("search segment")
        verbose_name_plural = _("search segments")
        ordering = ["first"]

    def __str__(self) -> str:
        return f"{self.first}-{self.last}"

    @property
    def alive(self) -> int:
        return self.entries - len(self.dead) // 4


class Page(models.Model):
    """One segment's postings of a frequent term, or of several rare ones."""

    segment = models.ForeignKey(Segment, models.DO_NOTHING, db_constraint=False)
    key = models.BigIntegerField(db_index=True)
    postings = models.BinaryField()

    def __str__(self) -> str:
        return f"{self.key} in {self.segment_id}"


class Bucket(models.Model):
    """The first few entries whose signatures agree in one band."""

    key = models.BigIntegerField(primary_key=True)
    members = models.BinaryField()

    def __str__(self) -> str:
        return str(self.key)


class Vector(models.Model):
    entry = models.OneToOneField(Entry, models.CASCADE, primary_key=True)
    model = models.CharField(max_length=500)
    # A bit for each dimension, which is all that a server keeps in memory.
    signs = models.BinaryField()
    values = models.BinaryField()

    class Meta:
        verbose_name = _("embedding")
        verbose_name_plural = _("embeddings")
        indexes = [models.Index(fields=["model", "entry"], name="vector_model")]

    def __str__(self) -> str:
        return f"{self.entry_id} by {self.model}"


class Kind(models.TextChoices):
    EXACT = "exact", pgettext_lazy("duplicate", "Same content")
    NEAR = "near", pgettext_lazy("duplicate", "Similar wording")
    SEMANTIC = "semantic", pgettext_lazy("duplicate", "Similar meaning")


class Pair(models.Model):
    """Suspected duplicates. A change to either unit replaces the pair, unless it was dismissed."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    older = models.ForeignKey(Unit, models.CASCADE, related_name="+", db_index=False)
    newer = models.ForeignKey(Unit, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=16, choices=Kind)
    similarity = models.FloatField()
    # Many others are about as close, as with units that were made from one template.
    is_template = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    dismissed_by = models.CharField(max_length=150, blank=True)
    dismissed_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = _("pair of duplicates")
        verbose_name_plural = _("pairs of duplicates")
        ordering = ["-similarity", "-created_at", "id"]
        constraints = [models.UniqueConstraint(fields=["older", "newer"], name="pair_once")]

    def __str__(self) -> str:
        return f"{self.older_id} and {self.newer_id}"

    @property
    def status(self) -> str:
        return "dismissed" if self.dismissed_at else "template" if self.is_template else "open"
