from math import ceil
from uuid import UUID

from django.http import HttpRequest, HttpResponseBase
from django.urls import path, reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts.models import Group
from apps.core import downloads
from apps.core.access import Caller, Role
from apps.core.errors import Invalid
from apps.core.serializers import parse
from apps.dashboard.pages import done, filled, page, render
from apps.domains import access, files, report, selectors, services, units
from apps.domains.serializers import EnableInput, PackAccessInput, PackReportQuery
from apps.runs import selectors as runs


@page(methods="GET POST")
def packs(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    if request.method == "POST":
        caller.require(Role.ADMIN)
        data, file = _upload(request)
        added = services.add(actor=caller, text=files.text_of(data, file), file=file)
        return done(request, reverse("pack", args=[added.name]), _("Saved."))
    return render(request, caller, "policy/packs.html", packs=selectors.listed(caller))


@page(methods="GET POST")
def one(request: HttpRequest, caller: Caller, pack: str) -> HttpResponseBase:
    if request.method == "POST":
        return _submit(request, caller, pack)
    found = selectors.named(caller, pack)
    terms = found.pack.units
    checked = [*terms.metadata.get("properties", ()), *terms.period, terms.prerequisites]
    return render(
        request,
        caller,
        "policy/pack.html",
        installed=found,
        pack=found.pack,
        row=found.row,
        labels=list(dict.fromkeys(found.pack.labels.values())),
        checked=[key for key in checked if key],
        groups=Group.objects.all(),
        may_report=caller.has(Role.ADMIN) or found.has_member(caller),
    )


@page()
def source(request: HttpRequest, caller: Caller, pack: str) -> HttpResponseBase:
    text = selectors.named(caller, pack).pack.source
    return downloads.attachment(f"{pack}.yaml", text.encode(), "application/yaml; charset=utf-8")


@page()
def download(request: HttpRequest, caller: Caller, pack: str) -> HttpResponseBase:
    period = parse(PackReportQuery, filled(request.GET, "since", "until"))
    return report.download(actor=caller, name=pack, **period)


@page(methods="GET POST")
def unmask(request: HttpRequest, caller: Caller, pack: str, action_id: UUID) -> HttpResponseBase:
    if request.method == "POST":
        given = parse(PackAccessInput, filled(request.POST, "reason") | {"action_id": action_id})
        access.begin(actor=caller, name=pack, **given)
        return done(request, request.path)
    minutes = access.open_to(caller, pack).pack.access_minutes
    held = access.held(caller, pack, action_id)
    seen = access.look(actor=caller, name=pack, access_id=held.pk) if held else None
    facts = {"name": pack, "action": runs.action(caller, action_id), "minutes": minutes}
    response = render(request, caller, "policy/unmask.html", seen=seen, **facts)
    if held:
        # A page that was left open clears itself.
        response["Refresh"] = max(1, ceil((held.expires_at - timezone.now()).total_seconds()))
    return response


@page()
def learning_path(request: HttpRequest, caller: Caller, pack: str, ref: str) -> HttpResponseBase:
    found = units.path(caller, pack, ref)
    return render(request, caller, "units/learning_path.html", path=found, unit=found.steps[-1])


def _submit(request: HttpRequest, caller: Caller, name: str) -> HttpResponseBase:
    caller.require(Role.ADMIN)
    intent, said = request.POST.get("intent"), _("Saved.")
    if intent == "remove":
        services.remove(actor=caller, name=name)
        return done(request, reverse("packs"), _("Deleted “%(name)s”.") % {"name": name})
    if intent == "disable":
        services.disable(actor=caller, name=name)
    elif intent == "clear":
        services.clear_list(actor=caller, name=name)
    elif intent == "list":
        data, file = _upload(request)
        said = " ".join(
            [said, *services.set_list(actor=caller, name=name, data=data, file=file)[1]]
        )
    elif intent == "replace":
        data, file = _upload(request)
        services.replace(actor=caller, name=name, text=files.text_of(data, file), file=file)
    else:
        terms = parse(EnableInput, filled(request.POST, "group", "amount", "retention_days"))
        services.enable(actor=caller, name=name, **terms)
    return done(request, reverse("pack", args=[name]), said)


def _upload(request: HttpRequest) -> tuple[bytes, str]:
    if (file := request.FILES.get("file")) is None:
        raise Invalid(_("Choose a file."))
    return file.read(), file.name or ""


urlpatterns = [
    path("policy/packs", packs, name="packs"),
    path("policy/packs/<pack>", one, name="pack"),
    path("policy/packs/<pack>/file", source, name="pack-file"),
    path("policy/packs/<pack>/report", download, name="pack-report"),
    path("policy/packs/<pack>/unmask/<uuid:action_id>", unmask, name="pack-unmask"),
    path("policy/packs/<pack>/paths/<ref>", learning_path, name="pack-path"),
]
