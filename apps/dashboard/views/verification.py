"""A version's reviews: its report, and starting, cancelling and overriding them."""

from typing import Any

from django.db.models import Prefetch
from django.http import HttpRequest, HttpResponseBase, QueryDict
from django.urls import path, reverse
from django.utils.translation import gettext as _

from apps.accounts.models import Group, User
from apps.core.access import Caller, Role
from apps.core.errors import Invalid
from apps.core.serializers import Shape, parse
from apps.dashboard.pages import done, filled, lines, page, render
from apps.inference import chat
from apps.verification import asking, clearing, selectors, services, terms
from apps.verification import serializers as shapes
from apps.verification.models import DECIDED, Submission
from apps.wisunits import documents, drafts
from apps.wisunits import selectors as units
from apps.wisunits.models import LIVE, ReviewLevel, State
from apps.wisunits.namespaces import Rights

_SHAPES: dict[str, Shape] = {
    ReviewLevel.AUTOMATIC: shapes.AutomaticReviewInput,
    ReviewLevel.PEERS: shapes.PeerReviewInput,
    ReviewLevel.MODELS: shapes.ModelReviewInput,
    ReviewLevel.EXPERTS: shapes.ExpertReviewInput,
    ReviewLevel.ARBITRATION: shapes.ArbitrationInput,
}
_REVIEWS_SHOWN = 30


@page()
def report(request: HttpRequest, caller: Caller, ref: str) -> HttpResponseBase:
    unit = units.stored(caller, ref)
    version = units.version(caller, unit, request.GET.get("version"))
    reviews = list(selectors.reviews(caller, version=version))
    own = version.document.get("domain")
    domains = [own] if own else documents.DOMAINS
    groups = [terms.experts_group(domain) for domain in domains]
    experts = User.objects.filter(groups__name__in=groups, is_active=True).distinct()
    experts = experts.prefetch_related(Prefetch("groups", Group.objects.filter(name__in=groups)))
    is_open_to_review = unit.status in LIVE and version.state != State.DISCARDED
    positions = clearing.positions(version, reviews=reviews)
    return render(
        request,
        caller,
        "verification/report.html",
        section="units",
        unit=unit,
        version=version,
        clearance=services.clearance(version),
        positions=positions,
        reviews=[
            (
                each,
                terms.counts(each, unit.namespace),
                asking.requests(each) if each.is_with_people else (),
            )
            for each in reviews[:_REVIEWS_SHOWN]
        ],
        submission=Submission.objects.filter(version=version).first(),
        approval=drafts.request_for(version),
        may_start=is_open_to_review and Rights(caller).may_write(unit.namespace),
        may_arbitrate=sum(each.status in DECIDED for each in reviews) >= terms.EARLIER_REVIEWS,
        may_override=any(each.blocks or each.is_refused for each in positions),
        no_model="" if chat.is_set() else chat.advice(),
        models=terms.models(),
        domains=domains,
        experts_group=terms.experts_group(own or "DOMAIN"),
        experts=[each for each in experts[:100] if not version.is_by(each.as_caller())],
    )


@page(Role.OPERATOR, methods="POST")
def act(request: HttpRequest, caller: Caller, ref: str) -> HttpResponseBase:
    form, command = request.POST, request.POST.get("command", "")
    which = {"wisunit_id": ref} | filled(form, "version")
    if command == "override":
        given = parse(shapes.OverrideInput, which | filled(form, "reason"))
        review = services.override(actor=caller, **given)
    elif command == "cancel":
        chosen = parse(shapes.WhichReviewInput, filled(form, "review_id"))
        review = services.cancel(actor=caller, **chosen)
    elif command in _SHAPES:
        given = parse(_SHAPES[command], which | _terms(form))
        review = services.start(actor=caller, level=command, **given)
    else:
        raise Invalid(_("The request could not be read."))
    address = reverse("unit-reviews", args=[review.version.unit_id])
    return done(request, f"{address}?version={review.version_id}")


def _terms(form: QueryDict) -> dict[str, Any]:
    given = filled(form, "min_reviews", "domain", "reason")
    if "domain" in given:
        given["expert_ids"] = form.getlist("expert_ids")
    if evidence := lines(form.get("evidence", "")):
        given["evidence"] = evidence
    return given


urlpatterns = [
    path("units/<ref>/reviews", report, name="unit-reviews"),
    path("units/<ref>/review", act, name="unit-review"),
]
