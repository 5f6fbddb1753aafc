"""Requests in "may X do Y". To write one is to answer it."""

from django.utils.translation import gettext as _

from apps.accounts import permissions
from apps.approvals import eligibility, selectors
from apps.approvals.models import Approval
from apps.core import db
from apps.core.access import Caller
from apps.core.errors import Conflict


def register() -> None:
    permissions.register("approval", "read", "approvals.get", _read)
    permissions.register("approval", "write", "approvals.decide", _answer)


def _read(caller: Caller, name: str) -> Approval:
    return db.find(selectors.approvals(caller), pk=permissions.as_id(name))


def _answer(caller: Caller, name: str) -> None:
    approval = _read(caller, name)
    if not approval.is_pending:
        raise Conflict(_("This request is no longer open."))
    if refusal := eligibility.refusal(caller, approval):
        raise refusal
