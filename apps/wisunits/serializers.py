from rest_framework import serializers

from apps.approvals.models import Approval
from apps.core import links
from apps.core.serializers import Object, Output, Texts
from apps.wisunits.models import Edge, State, Status, Unit, Version


class UnitSummary(Output):
    id = serializers.CharField()
    name = serializers.CharField()
    namespace = serializers.CharField(source="namespace_id")
    kind = serializers.ChoiceField(["skill", "unit"])
    status = serializers.ChoiceField(Status.values)
    version = serializers.CharField()
    title = serializers.CharField()
    description = serializers.CharField()
    domain = serializers.CharField()
    tags = Texts()
    created_by = serializers.CharField()
    created_at = serializers.DateTimeField()
    updated_at = serializers.DateTimeField()
    url = serializers.SerializerMethodField()

    def get_url(self, unit: Unit) -> str:
        return links.page("unit", unit.pk)


class FileOutput(Output):
    path = serializers.CharField()
    sha256 = serializers.CharField()
    size = serializers.IntegerField()
    executable = serializers.BooleanField()


class FindingOutput(Output):
    rule = serializers.CharField()
    file = serializers.CharField()
    line = serializers.IntegerField()
    message = serializers.CharField()


class UnitFacts(Output):
    """What the hub adds to a version's document."""

    id = serializers.CharField(source="unit_id")
    namespace = serializers.CharField(source="unit.namespace_id")
    kind = serializers.SerializerMethodField()
    status = serializers.ChoiceField(State.values, source="state")
    version = serializers.CharField(source="number")
    version_id = serializers.UUIDField(source="pk")
    is_current = serializers.SerializerMethodField()
    digest = serializers.CharField()
    audit_hash = serializers.CharField()
    stored_files = FileOutput(source="file_list", many=True)
    findings = FindingOutput(many=True)
    warnings = Texts()
    created_by = serializers.CharField(source="unit.created_by")
    created_at = serializers.DateTimeField(source="unit.created_at")
    updated_at = serializers.DateTimeField(source="created_at")

    def get_kind(self, version: Version) -> str:
        return "skill" if "skill" in version.document else "unit"

    def get_is_current(self, version: Version) -> bool:
        return version.pk == version.unit.current_id


class UnitOutput(UnitFacts):
    name = serializers.CharField()
    domain = serializers.CharField(required=False)
    tags = Texts(required=False)
    layer_1 = Object()
    layer_2 = Object()
    layer_3 = Object()
    disclaimer = serializers.CharField(required=False, help_text="From its domain packs.")
    redirected_from = serializers.CharField(required=False, help_text="A merged unit's id.")


class VersionOutput(Output):
    version = serializers.CharField(source="number")
    version_id = serializers.UUIDField(source="pk")
    status = serializers.ChoiceField(State.values, source="state")
    digest = serializers.CharField()
    audit_hash = serializers.CharField()
    note = serializers.CharField()
    author = serializers.CharField()
    author_type = serializers.CharField()
    created_at = serializers.DateTimeField()
    published_by = serializers.CharField()
    published_at = serializers.DateTimeField(allow_null=True)
    comment = serializers.SerializerMethodField(help_text="Why an agent's draft was rejected.")

    def get_comment(self, version: Version) -> str:
        if (version.state, version.author_type) != (State.DISCARDED, "agent"):
            return ""
        asked = Approval.objects.filter(agent=version.author, subject_id=str(version.pk))
        return asked.order_by("-created_at").values_list("comment", flat=True).first() or ""


class ClearanceOutput(Output):
    is_clear = serializers.BooleanField()
    waiting = Texts(help_text="The reviews that it still needs, in sentences.")
    refusals = Texts(help_text="Those that it did not pass, and why.")


class SavedOutput(Output):
    wisunit_id = serializers.CharField(source="unit.pk")
    name = serializers.CharField(source="unit.name")
    namespace = serializers.CharField(source="unit.namespace_id")
    version = serializers.CharField(source="version.number")
    version_id = serializers.UUIDField(source="version.pk")
    status = serializers.ChoiceField(State.values, source="version.state")
    unchanged = serializers.BooleanField(help_text="It was there already.")
    approval_id = serializers.UUIDField(source="approval.pk", default=None, allow_null=True)
    created_at = serializers.DateTimeField(source="unit.created_at")
    updated_at = serializers.DateTimeField(source="unit.updated_at")
    findings = FindingOutput(source="version.findings", many=True)
    warnings = Texts(source="version.warnings")
    duplicates = serializers.ListField(child=Object(), default=list)
    clearance = ClearanceOutput(default=None, allow_null=True, help_text="A draft's.")


class DifferenceOutput(Output):
    part = serializers.CharField(help_text="A file's path, or a part of the document.")
    status = serializers.ChoiceField(["added", "removed", "changed"])
    diff = serializers.CharField(allow_null=True, help_text="Null if binary or too large.")
    executable = serializers.BooleanField(allow_null=True, help_text="Null if it did not change.")


class ComparisonOutput(Output):
    changes = DifferenceOutput(many=True)


class ImportResult(Output):
    path = serializers.CharField()
    status = serializers.ChoiceField(["imported", "unchanged", "failed"])
    wisunit_id = serializers.CharField(allow_null=True)
    name = serializers.CharField(allow_null=True)
    version = serializers.CharField(allow_null=True)
    draft_id = serializers.UUIDField(allow_null=True, help_text="If it has to be reviewed first.")
    warnings = Texts()
    error = serializers.CharField(allow_null=True)
    findings = FindingOutput(many=True)
    duplicates = serializers.ListField(child=Object())


class ImportOutput(Output):
    imported = serializers.IntegerField()
    unchanged = serializers.IntegerField()
    failed = serializers.IntegerField()
    results = ImportResult(many=True)


class NamespaceOutput(Output):
    name = serializers.CharField()
    description = serializers.CharField()
    readers = Texts()
    writers = Texts()
    is_public = serializers.BooleanField()
    required_reviews = Texts()
    peer_reviews = serializers.IntegerField()
    created_by = serializers.CharField()
    created_at = serializers.DateTimeField()


class RatingOutput(Output):
    version = serializers.CharField(source="version.number")
    rater = serializers.CharField()
    rater_type = serializers.CharField()
    score = serializers.IntegerField()
    comment = serializers.CharField()
    created_at = serializers.DateTimeField()


class RelationOutput(Output):
    relation_id = serializers.IntegerField(source="pk")
    source_id = serializers.CharField()
    target_id = serializers.CharField(source="target")
    association_type = serializers.CharField(source="type")
    weight = serializers.FloatField()
    origin = serializers.ChoiceField(Edge.Origin.values)


class GraphStepOutput(Output):
    unit = UnitSummary()
    relation = RelationOutput(source="edge")
    direction = serializers.ChoiceField(["out", "in"])
    depth = serializers.IntegerField()


class PathOutput(Output):
    found = serializers.BooleanField()
    steps = GraphStepOutput(many=True)


class IntegrityOutput(Output):
    verification_id = serializers.UUIDField(help_text="The audit log has it.")
    wisunit_id = serializers.CharField()
    version = serializers.CharField()
    audit_hash = serializers.CharField()
    results = Object(help_text="`passed` and `message` for each type.")
    overall_passed = serializers.BooleanField()


class PublicKeyOutput(Output):
    algorithm = serializers.CharField()
    public_key = serializers.CharField(help_text="32 bytes, in hex.")


class SignatureOutput(Output):
    wisunit_id = serializers.CharField()
    version = serializers.CharField()
    audit_hash = serializers.CharField()
    signed_at = serializers.CharField()
    signature = serializers.CharField(help_text="64 bytes, in hex.")
    public_key = serializers.CharField()
    content = Object(help_text="What is hashed: `document` and `files`.")


class SigningResult(Output):
    wisunit_id = serializers.CharField()
    version = serializers.CharField()
    status = serializers.ChoiceField(["signed", "failed"])
    error = serializers.CharField(allow_null=True)


class SigningOutput(Output):
    signed = serializers.IntegerField()
    failed = serializers.IntegerField()
    results = SigningResult(many=True)
