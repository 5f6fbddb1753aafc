from typing import Any
from uuid import UUID

from django.urls import path

from apps.core import db
from apps.core.access import Caller, Role
from apps.core.api import View, route
from apps.core.serializers import PageQuery, page_of, present, present_page
from apps.policy import grants, rule_files, rules
from apps.policy import serializers as shapes


class RulesView(View):
    @route("rules.list", who=Role.VIEWER, query=PageQuery, returns=page_of(shapes.RuleOutput))
    def get(self, caller: Caller, **page: int) -> Any:
        """Every rule, by name."""
        return present_page(shapes.RuleOutput, rules.listed(caller), **page)

    @route(
        "rules.create", who=Role.ADMIN, body=shapes.RuleInput, returns=shapes.RuleOutput, status=201
    )
    def post(self, caller: Caller, **rule: Any) -> Any:
        """Create a rule."""
        return present(shapes.RuleOutput, rules.create(actor=caller, **rule))


class RuleView(View):
    @route("rules.get", who=Role.VIEWER, returns=shapes.RuleOutput)
    def get(self, caller: Caller, rule_id: UUID) -> Any:
        """One rule."""
        return present(shapes.RuleOutput, db.find(rules.listed(caller), pk=rule_id))

    @route("rules.change", who=Role.ADMIN, body=shapes.RuleChange, returns=shapes.RuleOutput)
    def patch(self, caller: Caller, **changes: Any) -> Any:
        """Change a rule."""
        return present(shapes.RuleOutput, rules.change(actor=caller, **changes))

    @route("rules.delete", who=Role.ADMIN, returns=shapes.RuleOutput)
    def delete(self, caller: Caller, rule_id: UUID) -> Any:
        """Delete a rule."""
        return present(shapes.RuleOutput, rules.delete(actor=caller, rule_id=rule_id))


class RuleFileView(View):
    @route("rules.export", who=Role.VIEWER, returns=shapes.RuleFile)
    def get(self, caller: Caller) -> Any:
        """Every rule, as YAML."""
        return {"yaml": rule_files.dump(rules.listed(caller))}

    @route("rules.apply", who=Role.ADMIN, body=shapes.ApplyInput, returns=shapes.ApplyOutput)
    def put(self, caller: Caller, yaml: str, dry_run: bool) -> Any:
        """Make the hub's rules exactly those of this YAML. A mistake changes nothing."""
        return rules.replace_all(actor=caller, wanted=rule_files.load(yaml), dry_run=dry_run)


class GrantsView(View):
    @route(
        "grants.list", who=Role.VIEWER, query=shapes.GrantQuery, returns=page_of(shapes.GrantOutput)
    )
    def get(self, caller: Caller, limit: int, offset: int, **filters: Any) -> Any:
        """Grants, newest first."""
        found = grants.listed(caller, **filters)
        return present_page(shapes.GrantOutput, found, limit=limit, offset=offset)


class GrantView(View):
    @route("grants.revoke", who=(Role.OPERATOR, Role.APPROVER), returns=shapes.GrantOutput)
    def delete(self, caller: Caller, grant_id: UUID) -> Any:
        """Revoke a grant."""
        return present(shapes.GrantOutput, grants.revoke(actor=caller, grant_id=grant_id))


urlpatterns = [
    path("rules", RulesView.as_view()),
    path("rules/file", RuleFileView.as_view()),
    path("rules/<uuid:rule_id>", RuleView.as_view()),
    path("grants", GrantsView.as_view()),
    path("grants/<uuid:grant_id>", GrantView.as_view()),
]
