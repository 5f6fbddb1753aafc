from collections import Counter
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponseBase
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from rest_framework import serializers

from apps.approvals import decisions, eligibility, selectors
from apps.approvals.models import Approval, Status
from apps.approvals.serializers import DecisionInput, DecisionsInput
from apps.core import db
from apps.core.access import Caller
from apps.core.errors import HubError
from apps.core.serializers import Input, parse
from apps.dashboard import arguments, cards
from apps.dashboard.pages import done, filled, lines, page, paged_history, render, stay

_LISTED = 100


class Selection(Input):
    selected = serializers.UUIDField(required=False)


@page()
def inbox(
    request: HttpRequest, caller: Caller, approval_id: UUID | None = None
) -> HttpResponseBase:
    mine = eligibility.waiting_for(caller)
    listed = list(selectors.most_pressing(mine)[:_LISTED])
    others = list(selectors.most_pressing(selectors.pending().exclude(pk__in=mine))[:_LISTED])
    # A refresh names what is on screen, so that another request never takes its place.
    wanted = approval_id or parse(Selection, filled(request.GET, "selected")).get("selected")
    selected = (
        db.find(selectors.approvals(caller), pk=wanted) if wanted else next(iter(listed), None)
    )
    return render(
        request,
        caller,
        "inbox/inbox.html",
        groups=cards.grouped(listed, selected),
        more=len(listed) == _LISTED,
        others=others,
        dead_ends=eligibility.dead_ends([*listed, *others]),
        card=selected and cards.build(caller, selected),
        opened=approval_id is not None,
    )


@page()
def decided(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    rows = selectors.approvals(caller).exclude(status=Status.PENDING)
    return render(request, caller, "inbox/decided.html", rows=paged_history(request, rows))


@page(methods="POST")
def decide(request: HttpRequest, caller: Caller, approval_id: UUID) -> HttpResponseBase:
    form = request.POST
    given = filled(form, "decision", "revision", "comment")
    if (grant := form.get("grant")) and form.get("decision") == "approve":
        given["grant"] = {"scope": grant} if grant == "run" else {"hours": grant}
    answer = parse(DecisionInput, given)
    if option := form.get("option"):
        answer["comment"] = f"{option}\n{answer['comment']}"
    if answer["decision"] == "approve" and form.get("editor") and "steps" in form:
        answer |= {"decision": "modify", "arguments": {"steps": lines(form["steps"])}}
    elif answer["decision"] == "approve" and form.get("editor"):
        approval = db.find(selectors.approvals(caller), pk=approval_id)
        # If this is a later revision than the form's, the decision is refused as stale.
        shown = selectors.details([approval])[approval.pk].get("arguments", {})
        answer |= {"decision": "modify", "arguments": arguments.edited(shown, form)}
    approval = decisions.decide(actor=caller, approval_id=approval_id, **answer)
    if approval.is_pending:
        message = _("Your answer is recorded. The request now waits for others.")
        return done(request, reverse("request", args=[approval.pk]), message)
    if form.get("from") == "run" and approval.run_id:
        return stay(request, reverse("run", args=[approval.run_id]))
    if approval.kind == "outcome":
        return done(request, _next_stop(caller, approval), _("Your answer is recorded."))
    if approval.status == Status.REJECTED:
        message = _("Rejected: %(title)s")
    else:
        message = (
            _("Approved with your edit: %(title)s") if approval.edited else _("Approved: %(title)s")
        )
    return done(
        request,
        _next_stop(caller, approval),
        message
        % {
            "title": approval.title
            if approval.kind in ("action", "question")
            else cards.WORDING[approval.kind].name
        },
    )


@page(methods="POST")
def decide_many(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    ticked = [value.partition(":") for value in request.POST.getlist("approval")]
    seen = [{"approval_id": pk, "revision": revision} for pk, _colon, revision in ticked]
    answer = parse(
        DecisionsInput, filled(request.POST, "decision", "comment") | {"approvals": seen}
    )
    chosen = [(item["approval_id"], item["revision"]) for item in answer.pop("approvals")]
    results = list(decisions.decide_many(actor=caller, approvals=chosen, **answer).values())
    refused = [result for result in results if isinstance(result, HubError)]
    if len(refused) == len(results):
        raise refused[0]
    for text, count in Counter(error.message for error in refused).items():
        messages.warning(request, _("%(count)d left out. %(why)s") % {"count": count, "why": text})
    count = len(results) - len(refused)
    message = ngettext("Answered %(count)d request.", "Answered %(count)d requests.", count)
    return done(request, reverse("inbox"), message % {"count": count})


def _next_stop(caller: Caller, approval: Approval) -> str:
    """The next request or, with none left, the run that this answer set going."""
    if approval.run_id and (
        approval.kind == "hand_over" or not eligibility.waiting_for(caller).exists()
    ):
        return reverse("run", args=[approval.run_id])
    return reverse("inbox")
