from rest_framework import serializers

from apps.core.serializers import Choice, Count, Input, Output, PageQuery, Texts
from apps.sync.models import Kind, Mode, Reason, Status
from apps.sync.settling import OURS, THEIRS
from apps.wisunits.serializers import DifferenceOutput, FindingOutput

_MODE = "Which way units may go, seen from this hub."


def _namespaces(*, required: bool) -> serializers.ListField:
    name = serializers.CharField(max_length=64)
    return serializers.ListField(child=name, min_length=1, max_length=100, required=required)


class PeerChange(Input):
    public_key = serializers.CharField(max_length=200, required=False)
    mode = Choice(Mode.values, required=False, help_text=_MODE)
    namespaces = _namespaces(required=False)
    url = serializers.CharField(max_length=500, required=False, allow_blank=True)
    trusts_reviews = serializers.BooleanField(required=False)
    every_minutes = Count(max_value=7 * 24 * 60, required=False, help_text="0 for no schedule.")


class PeerInput(PeerChange):
    name = serializers.CharField(max_length=64)
    public_key = serializers.CharField(max_length=200)
    mode = Choice(Mode.values, help_text=_MODE)
    namespaces = _namespaces(required=True)


class SyncInput(Input):
    target_node = serializers.CharField(max_length=64, help_text="A peer's name.")
    sync_mode = Choice(Mode.values, required=False, help_text="By default, the peer's mode.")
    sync_type = serializers.CharField(max_length=64, required=False, help_text="p2p, cross_region")
    full = serializers.BooleanField(default=False, help_text="Read the log from its start.")


class SyncQuery(PageQuery):
    peer = serializers.CharField(max_length=64, required=False)


class ExportInput(Input):
    full = serializers.BooleanField(default=False, help_text="Also what earlier bundles had.")


class SettleInput(Input):
    keep = Choice([OURS, THEIRS])
    revision = serializers.CharField(
        max_length=20, required=False, allow_blank=True, help_text="The one that you read."
    )


class SyncKeyOutput(Output):
    public_key = serializers.CharField()


class PeerOutput(Output):
    name = serializers.CharField()
    public_key = serializers.CharField()
    url = serializers.CharField()
    mode = serializers.ChoiceField(Mode.values)
    namespaces = Texts()
    trusts_reviews = serializers.BooleanField()
    every_minutes = serializers.IntegerField()
    heard_at = serializers.DateTimeField(allow_null=True, help_text="Its last call or bundle.")
    created_by = serializers.CharField()
    created_at = serializers.DateTimeField()


class SyncOutput(Output):
    sync_id = serializers.UUIDField(source="pk")
    target_node = serializers.CharField(source="peer.name")
    kind = serializers.ChoiceField(Kind.values)
    sync_mode = serializers.ChoiceField(Mode.values, source="mode")
    status = serializers.ChoiceField(Status.values)
    received = serializers.DictField(child=serializers.IntegerField())
    sent = serializers.DictField(child=serializers.IntegerField())
    left_out = Texts(help_text="Namespaces that only one of the two hubs shares.")
    has_more = serializers.BooleanField(help_text="Another bundle follows this one.")
    error_code = serializers.CharField()
    error = serializers.CharField()
    requested_by = serializers.CharField()
    created_at = serializers.DateTimeField()
    finished_at = serializers.DateTimeField(allow_null=True)


class SyncConflictOutput(Output):
    conflict_id = serializers.UUIDField(source="pk")
    peer = serializers.CharField(source="peer.name")
    namespace = serializers.CharField(source="entry.namespace")
    name = serializers.CharField(source="entry.name")
    reason = serializers.ChoiceField(Reason.values)
    error = serializers.CharField()
    revision = serializers.CharField(source="entry.revision", help_text="This hub's.")
    their_version = serializers.CharField(source="number", help_text="Empty for a deletion.")
    draft_id = serializers.UUIDField(allow_null=True)
    created_at = serializers.DateTimeField()


class SidesOutput(Output):
    conflict = SyncConflictOutput()
    wisunit_id = serializers.CharField(source="ours.unit_id", default=None, allow_null=True)
    our_version = serializers.CharField(source="ours.number", default="")
    changes = DifferenceOutput(many=True, help_text="From ours to theirs.")
    findings = FindingOutput(source="theirs.findings", many=True, default=list)


class SettledOutput(Output):
    outcome = serializers.ChoiceField(["applied", "deleted", "unchanged", "in_review"])
