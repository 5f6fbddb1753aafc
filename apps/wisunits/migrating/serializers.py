from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from apps.core.errors import Invalid
from apps.core.serializers import Anything, Choice, Input, Output, PageQuery, Texts
from apps.wisunits.migrating.compatibility import Compatibility
from apps.wisunits.migrating.plans import BAD_FORM
from apps.wisunits.models import Migration
from apps.wisunits.serializers import DifferenceOutput, FindingOutput


@extend_schema_field({"type": "array", "items": {"type": "object"}})
class PatchField(Anything):
    """The services check it, and name the operation that is wrong."""


class TypeField(Choice):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(Migration.Type.values, **kwargs)

    def to_internal_value(self, data: Any) -> Any:
        if data not in Migration.Type.values:
            raise Invalid("migration_type: Must be one of: version, data, schema.", code=BAD_FORM)
        return data


def _number(**kwargs: Any) -> serializers.CharField:
    return serializers.CharField(allow_blank=True, **kwargs)


class MigrateInput(Input):
    wisunit_id = serializers.CharField(max_length=140)
    migration_type = TypeField()
    direction = Choice(Migration.Direction.values)
    target_version = _number(required=False)
    patch = PatchField(required=False, help_text="RFC 6902. Paths start at the unit's root.")
    dry_run = serializers.BooleanField(default=False)
    backup = serializers.BooleanField(default=True, help_text="The earlier version is always kept.")
    base_version = _number(required=False, help_text="Refused unless it is the current one.")
    version_note = serializers.CharField(required=False, allow_blank=True, max_length=2000)


class CompatibilityInput(Input):
    source_version = _number()
    target_version = _number()


class MigrationRollbackInput(Input):
    wisunit_id = serializers.CharField(max_length=140)
    migration_id = serializers.CharField(max_length=140)
    force = serializers.BooleanField(default=False, help_text="Leave later versions behind too.")


class MigrationsQuery(PageQuery):
    wisunit_id = serializers.CharField(max_length=140, required=False)


class CompatibilityField(serializers.ChoiceField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(Compatibility.values, **kwargs)

    def to_representation(self, value: Any) -> Any:
        return value or None


class CompatibilityOutput(Output):
    source_version = serializers.CharField()
    target_version = serializers.CharField()
    compatibility = CompatibilityField()
    migration_safe = serializers.BooleanField()


class MigrationPlanOutput(Output):
    wisunit_id = serializers.CharField(required=False)
    migration_type = TypeField(required=False)
    direction = serializers.ChoiceField(Migration.Direction.values, required=False)
    previous_version = serializers.CharField(required=False)
    new_version = serializers.CharField(required=False)
    changes = DifferenceOutput(many=True, required=False)
    patch = PatchField(required=False)
    inverse = PatchField(required=False)
    compatibility = CompatibilityField(required=False, allow_null=True)
    data_migrated = serializers.BooleanField(required=False)
    schema_migrated = serializers.BooleanField(required=False)
    findings = FindingOutput(many=True, required=False)
    warnings = Texts(required=False)


class MigratedOutput(MigrationPlanOutput):
    """A dry run has the other fields inside `migration_plan`."""

    dry_run = serializers.BooleanField()
    migration_plan = MigrationPlanOutput(required=False)


class MigrationOutput(Output):
    migration_id = serializers.UUIDField(source="pk")
    wisunit_id = serializers.CharField(source="unit_id")
    migration_type = TypeField(source="type")
    direction = serializers.ChoiceField(Migration.Direction.values)
    previous_version = serializers.CharField(source="source.number")
    new_version = serializers.CharField(source="target.number")
    patch = PatchField()
    inverse = PatchField()
    compatibility = CompatibilityField(allow_null=True)
    undoes = serializers.UUIDField(source="undoes_id", allow_null=True)
    migrated_by = serializers.CharField(source="created_by")
    migrated_at = serializers.DateTimeField(source="created_at")
    rolled_back_by = serializers.CharField()
    rolled_back_at = serializers.DateTimeField(allow_null=True)


class MigrationRolledBackOutput(MigrationOutput):
    version = serializers.CharField(source="unit.version", help_text="The one now served.")
