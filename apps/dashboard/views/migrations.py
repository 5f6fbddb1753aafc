from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from django.http import HttpRequest, HttpResponseBase
from django.urls import path, reverse
from django.utils.translation import gettext as _

from apps.core import payloads
from apps.core.access import Caller, Role
from apps.core.serializers import parse
from apps.dashboard import arguments
from apps.dashboard.pages import done, filled, page, paged, render
from apps.wisunits.migrating import history, services, steps
from apps.wisunits.migrating.compatibility import Compatibility
from apps.wisunits.migrating.patches import Patch
from apps.wisunits.migrating.serializers import MigrateInput, MigrationsQuery
from apps.wisunits.models import Migration, Status, Unit
from apps.wisunits.namespaces import Rights

_TEXTS = ("wisunit_id", "migration_type", "direction", "target_version", "base_version", "patch")
_TONES = {Compatibility.BACKWARD: "good", Compatibility.FORWARD: "warn", Compatibility.NONE: "bad"}
_LONGEST_PATCH = 20_000


@page()
def migrations(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    ref = parse(MigrationsQuery, filled(request.GET, "wisunit_id")).get("wisunit_id")
    unit, rights = services.readable(caller, ref) if ref else None, Rights(caller)
    rows = paged(request, history.listed(caller, unit))
    return render(
        request,
        caller,
        "units/migrations.html",
        unit=unit,
        rows=rows,
        entries=[_entry(row, rights) for row in rows],
        may_migrate=unit and _may_migrate(unit, rights),
        steps=steps.pending(unit.head) if unit else [],
        types=Migration.Type.choices,
        directions=Migration.Direction.choices,
    )


@page(Role.OPERATOR, methods="POST")
def migrate(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    given = filled(request.POST, *_TEXTS)
    if text := given.pop("patch", "").strip():
        given["patch"] = payloads.loads(text)
    wish = parse(MigrateInput, given | {"dry_run": request.POST.get("intent") != "migrate"})
    del wish["backup"]
    outcome = services.migrate(actor=caller, **wish)
    plan = outcome.plan
    if wish["dry_run"]:
        badge = _badge(plan.compatibility)
        return render(request, caller, "units/_migration_plan.html", outcome=outcome, badge=badge)
    told = [_now_at(plan.number), *plan.warnings()]
    return done(request, _page_of(plan.source.unit_id), " ".join(told))


@page(Role.OPERATOR, methods="POST")
def roll_back(request: HttpRequest, caller: Caller, migration_id: UUID) -> HttpResponseBase:
    ref = parse(MigrationsQuery, filled(request.POST, "wisunit_id")).get("wisunit_id", "")
    unit = services.roll_back(actor=caller, wisunit_id=ref, migration_id=str(migration_id)).unit
    return done(request, _page_of(unit.pk), _now_at(unit.version))


def _entry(migration: Migration, rights: Rights) -> dict[str, Any]:
    is_latest = migration.target_id == migration.unit.current_id and not migration.rolled_back_at
    return {
        "migration": migration,
        "badge": _badge(migration.compatibility),
        "patch": _shown(migration.patch),
        "inverse": _shown(migration.inverse),
        "may_roll_back": is_latest and _may_migrate(migration.unit, rights),
    }


def _may_migrate(unit: Unit, rights: Rights) -> bool:
    return unit.status == Status.PUBLISHED and rights.may_write(unit.namespace)


def _badge(compatibility: str) -> dict[str, Any] | None:
    found = Compatibility(compatibility) if compatibility else None
    return {"label": found.label, "tone": _TONES[found]} if found else None


def _shown(patch: Patch) -> str:
    return payloads.shorten(arguments.pretty(patch), _LONGEST_PATCH) if patch else ""


def _now_at(number: str) -> str:
    return _("The unit is now at version %(version)s.") % {"version": number}


def _page_of(unit_id: str) -> str:
    return f"{reverse('migrations')}?{urlencode({'wisunit_id': unit_id})}"


urlpatterns = [
    path("migrations", migrations, name="migrations"),
    path("migrations/run", migrate, name="migration-run"),
    path("migrations/<uuid:migration_id>/rollback", roll_back, name="migration-rollback"),
]
