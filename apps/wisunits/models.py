import uuid
from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from apps.core.access import Caller
from apps.core.fields import ExactJSONField

DEPENDS_ON = "depends_on"


class Status(models.TextChoices):
    DRAFT = "draft", _("Draft")
    PUBLISHED = "published", _("Published")
    DELETED = "deleted", _("Deleted")
    MERGED = "merged", _("Merged")


class State(models.TextChoices):
    DRAFT = "draft", _("Draft")
    PUBLISHED = "published", _("Published")
    DISCARDED = "discarded", _("Discarded")
    # A draft that only its evolution can publish.
    CANDIDATE = "candidate", _("Candidate")
    # It was served to some agents, and did worse.
    WITHDRAWN = "withdrawn", _("Withdrawn")


class ReviewLevel(models.TextChoices):
    AUTOMATIC = "L1", _("Automatic checks")
    PEERS = "L2", _("Peer review")
    MODELS = "L4.5", _("Model review")
    EXPERTS = "L3", _("Expert review")
    ARBITRATION = "L4", _("Arbitration")


LIVE = (Status.DRAFT, Status.PUBLISHED)


class Registry(models.Model):
    """One row. Its lock orders all writes to units, so no two can close a cycle between them."""

    day = models.CharField(max_length=8, blank=True)
    serial = models.PositiveIntegerField(default=0)

    def __str__(self) -> str:
        return "The registry"


class Namespace(models.Model):
    name = models.CharField(primary_key=True, max_length=64)
    description = models.CharField(max_length=500, blank=True)
    # `person:NAME`, `group:NAME` or `agent:ID`. Empty for everyone, or for every operator.
    readers = models.JSONField(default=list, blank=True)
    writers = models.JSONField(default=list, blank=True)
    # Its published skills are served without a key.
    is_public = models.BooleanField(default=False)
    # The review levels that a version must pass before it is served, and the votes that L2 takes.
    required_reviews = models.JSONField(default=list, blank=True)
    peer_reviews = models.PositiveSmallIntegerField(default=5)
    created_by = models.CharField(max_length=150)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = _("namespace")
        verbose_name_plural = _("namespaces")
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Unit(models.Model):
    id = models.CharField(primary_key=True, max_length=32)
    namespace = models.ForeignKey(Namespace, models.PROTECT, related_name="units", db_index=False)
    status = models.CharField(max_length=16, choices=Status, default=Status.DRAFT)
    # The version that is served. Until the unit is published, its latest draft.
    current = models.ForeignKey("Version", models.PROTECT, null=True, related_name="+")
    # A published version that this share of agents and runs gets in place of the current one.
    trial = models.ForeignKey(
        "Version", models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    trial_percent = models.PositiveSmallIntegerField(default=0)
    merged_into = models.ForeignKey(
        "self", models.PROTECT, null=True, blank=True, related_name="redirects"
    )
    # New with every change, so that a cached copy can be told from the truth.
    stamp = models.UUIDField(default=uuid.uuid4)
    # As the unit states it. Each version records who really saved it.
    created_by = models.CharField(max_length=150)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    updated_at = models.DateTimeField(default=timezone.now, db_index=True)

    # Copied from the current version, so that lists need not read documents.
    name = models.CharField(max_length=64)
    version = models.CharField(max_length=32)
    is_skill = models.BooleanField(default=False)
    title = models.CharField(max_length=300)
    description = models.CharField(max_length=1024)
    domain = models.CharField(max_length=32, blank=True)
    tags = models.JSONField(default=list, blank=True)
    digest = models.CharField(max_length=64, db_index=True)

    class Meta:
        verbose_name = _("unit")
        verbose_name_plural = _("units")
        indexes = [
            models.Index(fields=["name"], name="unit_name"),
            models.Index(fields=["namespace", "status"], name="unit_namespace"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["namespace", "name"],
                condition=Q(status__in=["draft", "published"]),
                name="unit_one_live_per_name",
            )
        ]

    def __str__(self) -> str:
        return f"{self.namespace_id}:{self.name}"

    @property
    def kind(self) -> str:
        return "skill" if self.is_skill else "unit"

    @property
    def head(self) -> "Version":
        assert self.current is not None  # It is null only while the unit is being inserted.
        return self.current

    @property
    def base_version(self) -> str:
        """What a change names, to say that it was made to the unit as it is now."""
        return str(self.current_id) if self.status == Status.DRAFT else self.version


class Tag(models.Model):
    """The current version's tags, in a form that both databases can index."""

    unit = models.ForeignKey(Unit, models.CASCADE, related_name="tag_rows")
    name = models.CharField(max_length=100, db_index=True)

    def __str__(self) -> str:
        return self.name


class Version(models.Model):
    """Its content never changes. A draft's number is settled when it is published."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    unit = models.ForeignKey(Unit, models.PROTECT, related_name="versions")
    number = models.CharField(max_length=32)
    state = models.CharField(max_length=16, choices=State, default=State.DRAFT)
    base = models.ForeignKey(
        "self", models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    document = ExactJSONField()
    # By path: `sha256`, `size`, `executable`, and a `digest` that ignores how text was saved.
    files = ExactJSONField(default=dict)
    # Of what it says, leaving out its name and labels. Equal for exact duplicates.
    digest = models.CharField(max_length=64)
    # Of every byte of the document and the files. Publishing signs it, with the id and number.
    audit_hash = models.CharField(max_length=71, blank=True)
    signature = models.CharField(max_length=128, blank=True)
    public_key = models.CharField(max_length=64, blank=True)
    signed_at = models.DateTimeField(null=True, blank=True)
    # For an imported version: the SHA-256 of SKILL.md as it came, and the digest of the skill.
    original = models.CharField(max_length=64, blank=True)
    source_digest = models.CharField(max_length=64, blank=True)
    findings = ExactJSONField(default=list)
    warnings = ExactJSONField(default=list)
    note = models.TextField(blank=True)
    author = models.CharField(max_length=150)
    author_type = models.CharField(max_length=16)
    # The run in which an agent wrote it, if it named one.
    run_id = models.UUIDField(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    published_by = models.CharField(max_length=150, blank=True)
    published_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = pgettext_lazy("of a unit", "version")
        verbose_name_plural = pgettext_lazy("of a unit", "versions")
        ordering = ["-created_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["unit", "number"], condition=Q(state="published"), name="version_number"
            )
        ]

    def __str__(self) -> str:
        return f"{self.unit_id} {self.number}"

    @property
    def needs_a_person(self) -> bool:
        return self.author_type in ("agent", "model")

    def is_by(self, caller: Caller) -> bool:
        return (self.author_type, self.author) == (caller.type, caller.name)

    @property
    def file_list(self) -> list[dict[str, Any]]:
        shown = ("sha256", "size", "executable")
        return [{"path": p} | {k: entry[k] for k in shown} for p, entry in self.files.items()]


class Edge(models.Model):
    class Origin(models.TextChoices):
        DECLARED = "declared", _("Declared by the unit")
        MANUAL = "manual", _("Added by a person")
        SIMILARITY = "similarity", _("Found by the hub")

    source = models.ForeignKey(Unit, models.PROTECT, related_name="edges", db_index=False)
    # Text, since a unit may name one that is not here yet.
    target = models.CharField(max_length=200, db_index=True)
    type = models.CharField(max_length=64)
    weight = models.FloatField(default=1)
    origin = models.CharField(max_length=16, choices=Origin)

    class Meta:
        verbose_name = _("relation")
        verbose_name_plural = _("relations")
        constraints = [
            models.UniqueConstraint(fields=["source", "target", "type", "origin"], name="edge_once")
        ]

    def __str__(self) -> str:
        return f"{self.source_id} {self.type} {self.target}"


class Rating(models.Model):
    """What someone who used a version thought of it."""

    version = models.ForeignKey(Version, models.PROTECT, related_name="ratings")
    rater = models.CharField(max_length=150)
    rater_type = models.CharField(max_length=16)
    score = models.PositiveSmallIntegerField()
    comment = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = _("rating")
        verbose_name_plural = _("ratings")
        ordering = ["-created_at"]
        constraints = [
            models.UniqueConstraint(fields=["version", "rater_type", "rater"], name="rating_once")
        ]

    def __str__(self) -> str:
        return f"{self.score} from {self.rater}"


class Migration(models.Model):
    """One move of a unit from one version to another, and how to take it back."""

    class Type(models.TextChoices):
        VERSION = "version", pgettext_lazy("migration", "Version")
        DATA = "data", pgettext_lazy("migration", "Data")
        SCHEMA = "schema", pgettext_lazy("migration", "Schema")

    class Direction(models.TextChoices):
        UPGRADE = "upgrade", _("Upgrade")
        DOWNGRADE = "downgrade", _("Downgrade")

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    unit = models.ForeignKey(Unit, models.PROTECT, related_name="migrations")
    type = models.CharField(max_length=16, choices=Type)
    direction = models.CharField(max_length=16, choices=Direction)
    source = models.ForeignKey(Version, models.PROTECT, related_name="+", db_index=False)
    target = models.ForeignKey(Version, models.PROTECT, related_name="+", db_index=False)
    patch = ExactJSONField(default=list)
    inverse = ExactJSONField(default=list)
    compatibility = models.CharField(max_length=32, blank=True)
    # The upgrade that a downgrade takes back.
    undoes = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="undos")
    created_by = models.CharField(max_length=150)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    rolled_back_by = models.CharField(max_length=150, blank=True)
    rolled_back_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = _("migration")
        verbose_name_plural = _("migrations")
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return f"{self.type} {self.direction} of {self.unit_id}"
