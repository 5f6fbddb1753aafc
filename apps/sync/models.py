import uuid

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from apps.core.fields import ExactJSONField
from apps.wisunits.models import Version


class Mode(models.TextChoices):
    PUSH = "push", pgettext_lazy("sync", "Push")
    PULL = "pull", pgettext_lazy("sync", "Pull")
    BOTH = "bidirectional", pgettext_lazy("sync", "Push and pull")


class Kind(models.TextChoices):
    CALL = "call", pgettext_lazy("sync", "Sync")
    EXPORT = "export", _("Bundle exported")
    IMPORT = "import", _("Bundle imported")


class Status(models.TextChoices):
    PENDING = "pending", _("Pending")
    IN_PROGRESS = "in_progress", _("In progress")
    COMPLETED = "completed", _("Completed")
    FAILED = "failed", _("Failed")


class Reason(models.TextChoices):
    DIVERGED = "diverged", _("Changed on both hubs")
    BLOCKED = "blocked", _("Could not be applied")
    IN_REVIEW = "in_review", _("Needs review here")


OPEN = (Status.PENDING, Status.IN_PROGRESS)


class Identity(models.Model):
    """One row: this hub as its peers know it."""

    public_key = models.CharField(max_length=64)
    sealed = models.TextField()
    # The latest position in the change log. The registry's lock guards it.
    head = models.BigIntegerField(default=0)

    class Meta:
        verbose_name = _("sync key")
        verbose_name_plural = _("sync keys")

    def __str__(self) -> str:
        return self.public_key


class Peer(models.Model):
    """Another hub, whose key an admin has pinned. The registry's lock guards it."""

    name = models.CharField(max_length=64, unique=True)
    public_key = models.CharField(max_length=64, unique=True)
    # Empty for a hub that calls this one, or that only gets bundles.
    url = models.CharField(max_length=500, blank=True)
    # Which way units may go, seen from this hub, whichever of the two makes the call.
    mode = models.CharField(max_length=16, choices=Mode)
    namespaces = models.JSONField(default=list)
    trusts_reviews = models.BooleanField(default=False)
    every_minutes = models.PositiveIntegerField(default=0)
    due_at = models.DateTimeField(null=True, blank=True)
    # By namespace: how far this hub has read the peer's log, and written its own to bundles.
    cursors = models.JSONField(default=dict, blank=True)
    exported = models.JSONField(default=dict, blank=True)
    # Until the end of a log is reached, changes also go back to the hub that they came from.
    wants_echoes = models.BooleanField(default=False)
    exports_echoes = models.BooleanField(default=False)
    heard_at = models.DateTimeField(null=True, blank=True)
    created_by = models.CharField(max_length=150)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = _("peer hub")
        verbose_name_plural = _("peer hubs")
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def may_get(self) -> bool:
        return self.mode != Mode.PULL

    @property
    def may_give(self) -> bool:
        return self.mode != Mode.PUSH


class Mark(models.Model):
    """A unit that may have changed since the log was last brought up to date."""

    unit_id = models.CharField(max_length=32, unique=True)

    def __str__(self) -> str:
        return self.unit_id


class Entry(models.Model):
    """The change log: the latest revision of one name. The registry's lock guards it."""

    namespace = models.CharField(max_length=64)
    name = models.CharField(max_length=64)
    # Who has or last had the name. Or an id kept free, for a dependency that is yet to arrive.
    unit_id = models.CharField(max_length=32, blank=True, db_index=True)
    # None for a name that is not in use.
    version = models.ForeignKey(
        Version, models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    # `NAMESPACE/NAME`, if its unit was renamed, moved or merged.
    became = models.CharField(max_length=129, blank=True)
    # Random, so that a hub that was restored never gives two states the same one.
    revision = models.CharField(max_length=20, blank=True)
    # The revisions that this one replaces, newest first.
    history = ExactJSONField(default=list)
    # The public key of the peer that has this revision already, because it sent it.
    source = models.CharField(max_length=64, blank=True)
    # 0 until it has a revision.
    position = models.BigIntegerField(default=0)

    class Meta:
        verbose_name = _("change log entry")
        verbose_name_plural = _("change log entries")
        indexes = [models.Index(fields=["namespace", "position"], name="sync_entry_position")]
        constraints = [
            models.UniqueConstraint(fields=["name", "namespace"], name="sync_entry_once")
        ]

    def __str__(self) -> str:
        return f"{self.namespace}:{self.name}"

    @property
    def lineage(self) -> list[str]:
        return [self.revision, *self.history] if self.revision else []


class Conflict(models.Model):
    """A peer's change that this hub keeps and does not serve. The registry's lock guards it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    peer = models.ForeignKey(Peer, models.CASCADE, related_name="conflicts", db_index=False)
    entry = models.ForeignKey(Entry, models.CASCADE, related_name="conflicts")
    reason = models.CharField(max_length=16, choices=Reason)
    error = models.TextField(blank=True)
    revision = models.CharField(max_length=20)
    history = ExactJSONField(default=list)
    # Empty for a deletion.
    number = models.CharField(max_length=32, blank=True)
    # As it came, with its files, so that a backup has all of it.
    change = ExactJSONField()
    draft = models.ForeignKey(
        Version, models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = _("sync conflict")
        verbose_name_plural = _("sync conflicts")
        ordering = ["created_at", "id"]
        constraints = [models.UniqueConstraint(fields=["peer", "entry"], name="sync_conflict_once")]

    def __str__(self) -> str:
        return f"{self.entry} from {self.peer}"


class Sync(models.Model):
    """One call to a peer, or one bundle."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    peer = models.ForeignKey(Peer, models.CASCADE, related_name="syncs")
    kind = models.CharField(max_length=16, choices=Kind, default=Kind.CALL)
    mode = models.CharField(max_length=16, choices=Mode)
    is_full = models.BooleanField(default=False)
    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)
    # Changes by what became of them: here, and on the peer.
    received = models.JSONField(default=dict, blank=True)
    sent = models.JSONField(default=dict, blank=True)
    # The namespaces that only one of the two hubs shares with the other.
    left_out = models.JSONField(default=list, blank=True)
    # A bundle was full before the log ended.
    has_more = models.BooleanField(default=False)
    error_code = models.CharField(max_length=64, blank=True)
    error = models.TextField(blank=True)
    # A worker's lease, and how many workers have taken it.
    held_until = models.DateTimeField(default=timezone.now)
    tries = models.PositiveIntegerField(default=0)
    requested_by = models.CharField(max_length=150)
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = _("sync")
        verbose_name_plural = _("syncs")
        ordering = ["-created_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["peer"],
                condition=Q(status__in=["pending", "in_progress"]),
                name="sync_one_open_per_peer",
            )
        ]

    def __str__(self) -> str:
        return f"{self.kind} with {self.peer}"
