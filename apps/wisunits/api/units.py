from typing import Any
from uuid import UUID

from apps.audit.models import Event
from apps.core.access import AGENT, Caller, Role
from apps.core.api import View, route
from apps.core.serializers import PageQuery, page_of, present, present_page
from apps.wisunits import cached, comparing, drafts, ratings, replies, selectors, services
from apps.wisunits import serializers as shapes
from apps.wisunits.api import inputs
from apps.wisunits.models import DEPENDS_ON, Rating

READERS = (Role.VIEWER, AGENT)
AUTHORS = (Role.OPERATOR, AGENT)
_CHANGES = [
    f"unit.{what}"
    for what in ("published", "rolled_back", "migrated", "moved", "deleted", "merged", "restored")
]
_WRITE: dict[str, Any] = {"forbidden": "CRUD_002", "returns": shapes.SavedOutput}


class UnitsView(View):
    @route("units.list", who=READERS, query=inputs.ListQuery, returns=page_of(shapes.UnitSummary))
    def get(
        self, caller: Caller, limit: int, offset: int, sort_by: str, sort_order: str, **filters: Any
    ) -> Any:
        """Units, without their documents."""
        sign = "-" if sort_order == "desc" else ""
        rows = selectors.units(caller, **filters).order_by(sign + sort_by, sign + "pk")
        return present_page(shapes.UnitSummary, rows, limit=limit, offset=offset)

    @route("units.create", who=AUTHORS, body=inputs.CreateInput, status=201, **_WRITE)
    def post(
        self, caller: Caller, wisunit: Any, auto_verify: bool, version_note: str = "", **how: Any
    ) -> Any:
        """Publish a unit. An agent's is a draft until it is verified and a person approves it."""
        saved = services.create(
            actor=caller, given=wisunit, note=version_note, verify=auto_verify, **how
        )
        return replies.saved(caller, saved)


class UnitView(View):
    @route("units.get", who=READERS, query=inputs.ReadQuery, returns=shapes.UnitOutput)
    def get(
        self,
        caller: Caller,
        ref: str,
        include_dependencies: bool,
        include_audit_log: bool,
        version: str | None = None,
    ) -> Any:
        """One unit, by id, by name or by `namespace:name`."""
        unit = selectors.unit(caller, ref)
        if version or unit.trial_id:
            found = cached.whole(unit, selectors.version(caller, unit, version))
        else:
            found = dict(cached.current(unit))
        if ref not in (unit.pk, unit.name, str(unit), f"{unit.namespace_id}/{unit.name}"):
            found["redirected_from"] = ref
        if include_dependencies:
            needed = unit.edges.filter(type=DEPENDS_ON).values("target")
            rows = selectors.units(caller).filter(pk__in=needed).order_by("pk")
            found["dependencies"] = [present(shapes.UnitSummary, row) for row in rows]
        if include_audit_log:
            events = Event.objects.filter(kind__in=_CHANGES, subject_id=unit.pk).order_by("-id")
            latest = list(events.values("kind", "actor", "created_at", "data")[:100])
            entries = [e | {"created_at": e["created_at"].isoformat()} for e in latest]
            found["audit_log"] = found.get("audit_log", {}) | {"entries": entries}
        return found

    @route("units.update", who=AUTHORS, body=inputs.UpdateInput, **_WRITE)
    def put(self, caller: Caller, version_note: str = "", **change: Any) -> Any:
        """Add a version. An agent's is a draft until it is verified and a person approves it."""
        return replies.saved(caller, services.update(actor=caller, note=version_note, **change))

    @route(
        "units.delete",
        who=Role.OPERATOR,
        query=inputs.DeleteInput,
        body=inputs.DeleteInput,
        forbidden="CRUD_002",
        returns=shapes.UnitSummary,
    )
    def delete(self, caller: Caller, ref: str, **_: Any) -> Any:
        """Stop serving a unit that no other depends on. It can be restored."""
        return present(shapes.UnitSummary, services.delete(actor=caller, ref=ref))


class RestoreView(View):
    @route("units.restore", who=Role.OPERATOR, **_WRITE)
    def post(self, caller: Caller, ref: str) -> Any:
        """Bring back a unit that was deleted or merged."""
        return replies.saved(caller, services.restore(actor=caller, ref=ref))


class RollbackView(View):
    @route("units.roll_back", who=Role.OPERATOR, body=inputs.RollbackInput, **_WRITE)
    def post(self, caller: Caller, **which: Any) -> Any:
        """Make a stored version current again."""
        return replies.saved(caller, services.roll_back(actor=caller, **which))


class MergeView(View):
    @route("units.merge", who=Role.OPERATOR, body=inputs.MergeInput, returns=shapes.UnitSummary)
    def post(self, caller: Caller, **pair: Any) -> Any:
        """Retire this unit in favour of another, and leave a redirect."""
        return present(shapes.UnitSummary, services.merge(actor=caller, **pair))


class VersionsView(View):
    @route("units.versions", who=READERS, query=PageQuery, returns=page_of(shapes.VersionOutput))
    def get(self, caller: Caller, ref: str, **page: int) -> Any:
        """A unit's versions and drafts, newest first."""
        unit = selectors.proposed_by(caller, ref) or selectors.unit(caller, ref)
        rows = selectors.versions(caller, unit).defer("document", "files")
        return present_page(shapes.VersionOutput, rows, **page)


class CompareView(View):
    @route("units.compare", who=READERS, query=inputs.CompareQuery, returns=shapes.ComparisonOutput)
    def get(self, caller: Caller, ref: str, old: str = "", new: str = "") -> Any:
        """What differs between two versions."""
        unit = selectors.unit(caller, ref)
        after = selectors.version(caller, unit, new)
        before = selectors.version(caller, unit, old) if old else after.base
        return present(shapes.ComparisonOutput, {"changes": comparing.compare(before, after)})


class DraftView(View):
    @route("units.discard_draft", who=AUTHORS, forbidden="CRUD_002", returns=shapes.VersionOutput)
    def delete(self, caller: Caller, ref: str, draft_id: UUID) -> Any:
        """Discard a draft. An agent may discard its own."""
        return present(
            shapes.VersionOutput, drafts.discard(actor=caller, ref=ref, draft_id=draft_id)
        )


class PublishView(View):
    @route("units.publish_draft", who=Role.OPERATOR, **_WRITE)
    def post(self, caller: Caller, ref: str, draft_id: UUID) -> Any:
        """Publish a draft. A person's that lacks reviews is published once it has passed them."""
        version = drafts.publish(actor=caller, ref=ref, draft_id=draft_id)
        return replies.saved(caller, services.Saved(version.unit, version))


class RatingsView(View):
    @route("units.ratings", who=Role.VIEWER, query=PageQuery, returns=page_of(shapes.RatingOutput))
    def get(self, caller: Caller, ref: str, **page: int) -> Any:
        """The ratings of all of a unit's versions, newest first."""
        rows = Rating.objects.filter(version__unit=selectors.unit(caller, ref))
        rows = rows.select_related("version").defer("version__document")
        return present_page(shapes.RatingOutput, rows, **page)

    @route("units.rate", who=READERS, body=inputs.RatingInput, returns=shapes.RatingOutput)
    def post(self, caller: Caller, **rating: Any) -> Any:
        """Rate a version from 1 to 5. It replaces the caller's earlier rating of that version."""
        return present(shapes.RatingOutput, ratings.rate(actor=caller, **rating))
