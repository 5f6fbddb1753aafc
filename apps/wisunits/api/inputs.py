from typing import Any

from rest_framework import serializers

from apps.core.serializers import Choice, Count, Input, Number, Object, PageQuery, Texts
from apps.skills import signatures
from apps.wisunits import documents, graph_export, integrity, selectors
from apps.wisunits.models import ReviewLevel, Status


def _version(**kwargs: Any) -> serializers.CharField:
    return serializers.CharField(max_length=40, **kwargs)


def _run_id() -> serializers.UUIDField:
    return serializers.UUIDField(required=False, help_text="The agent's run that wrote it.")


class Commas(serializers.CharField):
    def to_internal_value(self, data: Any) -> Any:
        text = super().to_internal_value(
            ",".join(map(str, data)) if isinstance(data, list) else data
        )
        return [word.strip() for word in text.split(",") if word.strip()][:100]


class Filters(Input):
    namespace = serializers.CharField(required=False)
    kind = Choice(["skill", "unit"], required=False)
    domain = Choice(documents.DOMAINS, required=False)
    tags = Commas(required=False, help_text="With commas between them. Any one matches.")
    created_by = serializers.CharField(required=False)


class ListQuery(Filters, PageQuery):
    name = serializers.CharField(required=False)
    status = Choice(Status.values, default=Status.PUBLISHED)
    sort_by = Choice(selectors.SORTS, default="created_at")
    sort_order = Choice(["asc", "desc"], default="desc")


class VersionQuery(Input):
    version = _version(required=False, help_text="A number, or a draft's `version_id`.")


class ReadQuery(VersionQuery):
    include_dependencies = serializers.BooleanField(default=False)
    include_audit_log = serializers.BooleanField(default=False)


class CreateInput(Input):
    """A unit, bare or as `wisunit`."""

    wisunit = Object(help_text="The unit, if it is not the body itself.")
    version_note = serializers.CharField(required=False, allow_blank=True, max_length=2000)
    draft = serializers.BooleanField(default=False)
    auto_verify = serializers.BooleanField(default=False, help_text="Also start its L1 review.")
    run_id = _run_id()

    def to_internal_value(self, data: Any) -> Any:
        if "wisunit" not in data:
            unit = {key: value for key, value in data.items() if key not in self.fields}
            data = {key: data[key] for key in data.keys() - unit.keys()} | {"wisunit": unit}
        return super().to_internal_value(data)


class UpdateInput(Input):
    updates = Object(help_text="Replaces top-level keys. May have `skill_md` and `files`.")
    base_version = _version(required=False, help_text="The current number or `version_id`.")
    version_note = serializers.CharField(required=False, allow_blank=True, max_length=2000)
    draft = serializers.BooleanField(default=False)
    run_id = _run_id()


class DeleteInput(Input):
    soft_delete = serializers.BooleanField(required=False, help_text="It can only be true.")

    def validate_soft_delete(self, wanted: bool) -> bool:
        if not wanted:
            raise serializers.ValidationError("Nothing is erased, since runs record versions.")
        return wanted


class RollbackInput(Input):
    version = _version()


class MergeInput(Input):
    into = serializers.CharField(max_length=140)


class CompareQuery(Input):
    old = _version(required=False, help_text="By default, the one that `new` was based on.")
    new = _version(required=False, help_text="By default, the current one.")


class FileQuery(VersionQuery):
    path = serializers.CharField(max_length=4096, trim_whitespace=False)
    original = serializers.BooleanField(default=False, help_text="SKILL.md as it was imported.")


class ExportQuery(VersionQuery):
    layout = Choice(["folder", "root"], default="folder")


class ImportQuery(Input):
    namespace = serializers.CharField(max_length=64, required=False)
    filename = serializers.CharField(max_length=1000, default="upload")


class RatingInput(VersionQuery):
    score = Count(min_value=1, max_value=5)
    comment = serializers.CharField(required=False, allow_blank=True, max_length=10_000)


class NamespaceChange(Input):
    description = serializers.CharField(max_length=500, required=False, allow_blank=True)
    readers = Texts(required=False, max_length=1000, help_text="person:NAME, group:NAME, agent:ID")
    writers = Texts(required=False, max_length=1000)
    is_public = serializers.BooleanField(required=False, help_text="Admins only.")
    required_reviews = serializers.ListField(
        child=Choice(ReviewLevel.values), required=False, max_length=100
    )
    peer_reviews = Count(min_value=1, max_value=100, required=False, help_text="Votes for L2.")


class NamespaceInput(NamespaceChange):
    name = serializers.CharField(max_length=64)


class Following(Input):
    direction = Choice(["out", "in", "both"], default="both")
    type = serializers.CharField(required=False, help_text="Only edges of this type.")


class NeighbourQuery(Following, PageQuery):
    pass


class PathQuery(Following):
    source_id = serializers.CharField()
    target_id = serializers.CharField()


class GraphQuery(Filters):
    format = Choice(list(graph_export.CONTENT_TYPES), default="graphml")


class RelationInput(Input):
    source_id = serializers.CharField(max_length=140)
    target_id = serializers.CharField(max_length=140)
    association_type = serializers.RegexField(
        documents.RELATION_TYPE, help_text="Such as related_to, prerequisite_of or semantic."
    )
    weight = Number(min_value=0, max_value=10**6, default=1)


class IntegrityInput(VersionQuery):
    wisunit_id = serializers.CharField(max_length=140)
    verify_types = serializers.ListField(
        child=Choice([*integrity.CODES, "blockchain"]),
        default=["content", "signature"],
        allow_empty=False,
        max_length=10,
    )

    def validate_verify_types(self, types: list[str]) -> list[str]:
        if "blockchain" in types:
            raise serializers.ValidationError("This hub records nothing on a blockchain.")
        return types


class SigningInput(Input):
    earlier_key = serializers.RegexField(
        rf"^{signatures.KEY}\Z",
        required=False,
        help_text="The hub's public key before its secret key changed.",
        error_messages={"invalid": "A public key is 64 lower-case hex digits."},
    )
