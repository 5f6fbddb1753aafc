"""The answer to a migration, with all that its author should know."""

from typing import Any

from apps.core.serializers import present
from apps.wisunits.migrating.serializers import MigrationPlanOutput
from apps.wisunits.migrating.services import Outcome
from apps.wisunits.models import Migration


def planned(outcome: Outcome) -> dict[str, Any]:
    plan = outcome.plan
    facts = {
        "wisunit_id": plan.source.unit_id,
        "migration_type": plan.wish.type,
        "direction": plan.wish.direction,
        "previous_version": plan.source.number,
        "new_version": plan.number,
        "changes": outcome.changes,
        "patch": plan.patch,
        "inverse": plan.inverse,
        "compatibility": plan.compatibility,
        "data_migrated": plan.wish.type == Migration.Type.DATA,
        "schema_migrated": plan.wish.type == Migration.Type.SCHEMA,
        "findings": plan.content.findings,
        "warnings": list(plan.warnings()),
    }
    return present(MigrationPlanOutput, facts)
