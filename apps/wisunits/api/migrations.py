from typing import Any

from django.urls import path

from apps.cache.errors import unexpected_as
from apps.core.access import AGENT, Caller, Role
from apps.core.api import Success, View, route
from apps.core.serializers import page_of, present, present_page
from apps.wisunits.migrating import history, replies, services
from apps.wisunits.migrating import serializers as shapes

_READERS = (Role.VIEWER, AGENT)
_WRITERS: dict[str, Any] = {"who": Role.OPERATOR, "forbidden": "CRUD_002"}
_UNKNOWN = "MIG_999"


class MigrationsView(View):
    @route(
        "migrations.list",
        who=_READERS,
        query=shapes.MigrationsQuery,
        returns=page_of(shapes.MigrationOutput),
    )
    @unexpected_as(_UNKNOWN)
    def get(self, caller: Caller, wisunit_id: str = "", **page: int) -> Any:
        """Migrations, newest first."""
        unit = services.readable(caller, wisunit_id) if wisunit_id else None
        return present_page(shapes.MigrationOutput, history.listed(caller, unit), **page)

    @route("migrations.run", body=shapes.MigrateInput, returns=shapes.MigratedOutput, **_WRITERS)
    @unexpected_as(_UNKNOWN)
    def post(self, caller: Caller, backup: bool, dry_run: bool, **wish: Any) -> Any:
        """Migrate a unit, or plan it. `migration_id` stands beside `data`."""
        outcome = services.migrate(actor=caller, dry_run=dry_run, **wish)
        plan = replies.planned(outcome)
        return Success(
            {"dry_run": dry_run} | ({"migration_plan": plan} if dry_run else plan),
            migration_id=str(outcome.migration_id),
            message="This is the plan. Nothing was changed."
            if dry_run
            else "The unit was migrated.",
        )


class CheckView(View):
    @route(
        "migrations.check",
        who=_READERS,
        body=shapes.CompatibilityInput,
        returns=shapes.CompatibilityOutput,
    )
    @unexpected_as(_UNKNOWN)
    def post(self, caller: Caller, **pair: str) -> Any:
        """Whether two version numbers are compatible."""
        return services.check(**pair)


class RollbackView(View):
    @route(
        "migrations.roll_back",
        body=shapes.MigrationRollbackInput,
        returns=shapes.MigrationRolledBackOutput,
        **_WRITERS,
    )
    @unexpected_as(_UNKNOWN)
    def post(self, caller: Caller, **which: Any) -> Any:
        """Serve the version from before a migration again."""
        migration = services.roll_back(actor=caller, **which)
        return Success(
            present(shapes.MigrationRolledBackOutput, migration),
            migration_id=str(migration.pk),
            message="The migration was rolled back.",
        )


urlpatterns = [
    path("migrations", MigrationsView.as_view()),
    path("migrations/check", CheckView.as_view()),
    path("migrations/rollback", RollbackView.as_view()),
]
