"""Writing, uploading and managing units."""

import base64
import copy
from typing import Any
from uuid import UUID

from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponseBase, QueryDict
from django.urls import path, reverse
from django.utils.translation import gettext as _

from apps.core import limits, payloads
from apps.core.access import Caller, Role
from apps.core.errors import HubError, Invalid
from apps.core.serializers import parse
from apps.dashboard.arguments import pretty
from apps.dashboard.pages import base_url, done, filled, lines, page, render
from apps.wisunits import (
    documents,
    drafts,
    exporting,
    importing,
    namespaces,
    replies,
    selectors,
    services,
    skill_form,
)
from apps.wisunits.api.inputs import CreateInput, NamespaceChange
from apps.wisunits.documents import Document
from apps.wisunits.models import ReviewLevel, State

_BLANK_SKILL = "---\nname: \ndescription: \n---\n\n"
_WORDS = ("title", "description", "explanation")


@page(Role.OPERATOR, methods="GET POST")
def new(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    blank: Document = {"layer_1": {}, "layer_2": {"metadata": {}, "schema": {}}, "layer_3": {}}
    if request.method != "POST":
        text = None if request.GET.get("kind") == "unit" else _BLANK_SKILL
        return _editor(request, caller, blank, skill_md=text)
    given = _edited(request.POST, blank) | filled(request.POST, "namespace")
    return _saved(request, services.create(actor=caller, given=given, **_options(request.POST)))


@page(Role.OPERATOR, methods="GET POST")
def edit(request: HttpRequest, caller: Caller, ref: str) -> HttpResponseBase:
    unit, form = services.writable(caller, ref), request.POST
    start = selectors.version(caller, unit, request.GET.get("version"))
    document = start.document
    if request.method != "POST":
        text = skill_form.text_of(document) if "skill" in document else None
        return _editor(request, caller, document, skill_md=text, unit=unit, version=start)
    # A key that the person removed must be sent as null, or it would be kept.
    updates = dict.fromkeys(document) | _edited(form, document)
    # A move makes no version, so a page from before one would otherwise move the unit back.
    if form.get("namespace") != form.get("base_namespace"):
        updates |= filled(form, "namespace")
    base = form.get("base_version", "")
    saved = services.update(
        actor=caller, ref=unit.pk, updates=updates, base_version=base, start=start, **_options(form)
    )
    return _saved(request, saved)


@page(Role.OPERATOR, methods="POST")
def edit_file(request: HttpRequest, caller: Caller, ref: str) -> HttpResponseBase:
    unit, form = services.writable(caller, ref), request.POST
    sent = request.FILES.get("file")
    name = form.get("path", "") or (sent.name or "" if isinstance(sent, UploadedFile) else "")
    file: dict[str, Any] | None
    if "remove" in form:
        file = None
    elif isinstance(sent, UploadedFile):
        file = {
            "base64": base64.b64encode(sent.read()).decode(),
            "executable": "executable" in form,
        }
    else:
        # Browsers send every line end as CRLF, so the file's own kind is put back.
        had_crlf = name in unit.head.files and b"\r\n" in exporting.file(unit.head, name)
        text = form.get("text", "").replace("\r\n", "\r\n" if had_crlf else "\n")
        file = {"text": text, "executable": "executable" in form}
    updates, base = {"files": {name: file}}, form.get("base_version", "")
    saved = services.update(actor=caller, ref=unit.pk, updates=updates, base_version=base)
    return _saved(request, saved)


@page(Role.OPERATOR, methods="POST")
def manage(request: HttpRequest, caller: Caller, ref: str) -> HttpResponseBase:
    command, which = request.POST.get("command"), request.POST.get("version", "")
    if command == "delete":
        services.delete(actor=caller, ref=ref)
    elif command == "restore":
        services.restore(actor=caller, ref=ref)
    elif command == "roll_back":
        services.roll_back(actor=caller, ref=ref, version=which)
    elif command in ("publish", "discard"):
        draft_id: UUID = selectors.version(caller, selectors.unit(caller, ref), which).pk
        settle = drafts.publish if command == "publish" else drafts.discard
        if settle(actor=caller, ref=ref, draft_id=draft_id).state == State.DRAFT:
            return done(request, f"{reverse('unit-reviews', args=[ref])}?version={draft_id}")
    else:
        raise Invalid(_("The request could not be read."))
    return done(request, reverse("unit", args=[ref]))


@page(Role.OPERATOR, methods="GET POST")
def upload(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    if request.method != "POST":
        return render(request, caller, "units/upload.html", namespaces=_writable(caller))
    place, results = request.POST.get("namespace", "").strip() or None, []
    namespaces.for_new_unit(caller, place)
    for file in request.FILES.getlist("files"):
        name = payloads.storable(file.name or "")
        try:
            if name.lower().endswith(".json"):
                results.append({"path": name} | _upload_unit(caller, file, place))
            else:
                sent = {"upload": file.file, "filename": name, "namespace": place}
                results += importing.import_upload(actor=caller, **sent)["results"]
        except HubError as error:
            results.append({"path": name, "status": "failed", "error": error.message})
    # What needs a look comes first.
    results.sort(
        key=lambda r: (r["status"] != "failed", not (r.get("warnings") or r.get("duplicates")))
    )
    return render(request, caller, "units/_imported.html", **importing.summary(results))


@page(methods="GET POST")
def access(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    form, rights = request.POST, namespaces.Rights(caller)
    if request.method != "POST":
        rows = [(each, rights.may_manage(each)) for each in namespaces.listed(caller)]
        facts = {"rows": rows, "base_url": base_url(request), "review_levels": ReviewLevel.choices}
        return render(request, caller, "units/namespaces.html", **facts)
    caller.require(Role.OPERATOR)
    if "new" in form:
        namespaces.create(actor=caller, name=form.get("new", "").strip())
    else:
        given: dict[str, Any] = {name: lines(form.get(name, "")) for name in ("readers", "writers")}
        given |= {"description": form.get("description", "")} | filled(form, "is_public")
        # A page from before these fields existed must not switch the reviews off.
        if "peer_reviews" in form:
            given |= filled(form, "peer_reviews")
            given["required_reviews"] = form.getlist("required_reviews")
        namespaces.change(actor=caller, name=form.get("name", ""), **parse(NamespaceChange, given))
    return done(request, reverse("namespaces"), _("Saved."))


def _editor(
    request: HttpRequest, caller: Caller, document: Document, **context: Any
) -> HttpResponseBase:
    return render(
        request,
        caller,
        "units/edit.html",
        document=document,
        code=document["layer_1"].get("code", {}).get("content", ""),
        rest=pretty(_rest_of(document, is_skill=context["skill_md"] is not None)),
        domains=documents.DOMAINS,
        namespaces=_writable(caller),
        **context,
    )


def _rest_of(document: Document, *, is_skill: bool) -> Document:
    """What has no field of its own in the editor."""
    rest = copy.deepcopy(document)
    own = {"": ["tags", "domain"], "layer_2": ["dependencies"], "layer_3": list(_WORDS)}
    if is_skill:
        own[""] += ["name", "skill"]
        own["layer_2"].append("metadata")
    for layer, names in own.items():
        for name in names:
            rest.get(layer, rest).pop(name, None)
    rest["layer_1"].get("code", {}).pop("content", None)
    return rest


def _edited(form: QueryDict, earlier: Document) -> Document:
    document = payloads.loads(form.get("rest") or "{}")
    if not isinstance(document, dict):
        raise Invalid(_("A unit is a JSON object."))
    layers = [document.setdefault(f"layer_{number}", {}) for number in (1, 2, 3)]
    if not all(isinstance(part, dict) for part in (*layers, layers[0].get("code", {}))):
        raise Invalid(_("Each layer is a JSON object."))
    if code := filled(form, "code").get("code"):
        layers[0]["code"] = {"language": "python"} | layers[0].get("code", {}) | {"content": code}
    if (needed := lines(form.get("dependencies", ""))) or "dependencies" in earlier["layer_2"]:
        layers[1]["dependencies"] = needed
    tags = [
        tag.strip() for tag in form.get("tags", "").replace("，", ",").split(",") if tag.strip()
    ]
    # A tag may hold a comma itself.
    if form.get("tags") == ", ".join(earlier.get("tags", ())):
        tags = earlier.get("tags", [])
    document |= {
        "tags": tags if tags or "tags" in earlier else None,
        "domain": form.get("domain") or None,
    }
    if "skill_md" not in form:
        layers[2] |= filled(form, *_WORDS)
        return dict(document)
    # SKILL.md replaces these. They only tell it what they were.
    layers[1]["metadata"] = earlier["layer_2"]["metadata"]
    return dict(document) | {
        "name": earlier.get("name"),
        "skill_md": form.get("skill_md", "").replace("\r\n", "\n"),
    }


def _options(form: QueryDict) -> dict[str, Any]:
    return {"note": form.get("note", "")[:2000], "draft": "draft" in form}


def _saved(request: HttpRequest, saved: services.Saved) -> HttpResponseBase:
    address = reverse("unit", args=[saved.unit.pk])
    if saved.unchanged and saved.version.state != State.DRAFT:
        return done(request, address, _("Nothing changed, so there is no new version."))
    if saved.version.state == State.DRAFT:
        return done(request, f"{address}?version={saved.version.pk}")
    message = _("Published version %(number)s.") % {"number": saved.version.number}
    return done(request, address, message)


def _upload_unit(
    caller: Caller, file: "UploadedFile[bytes]", namespace: str | None
) -> dict[str, Any]:
    if (file.size or 0) > limits.BODY_BYTES:
        raise limits.body_too_large()
    sent = parse(CreateInput, payloads.loads(file.read()))
    given = sent["wisunit"] | ({"namespace": namespace} if namespace else {})
    options = {"draft": sent["draft"], "note": sent.get("version_note", "")}
    options["verify"] = sent["auto_verify"]
    reply = replies.saved(caller, services.create(actor=caller, given=given, **options))
    draft_id = reply["version_id"] if reply["status"] == State.DRAFT else None
    status = "unchanged" if reply["unchanged"] else "imported"
    return reply | {"status": status, "draft_id": draft_id}


def _writable(caller: Caller) -> list[str]:
    rights = namespaces.Rights(caller)
    return [each.name for each in namespaces.listed(caller) if rights.may_write(each)]


urlpatterns = [
    path("namespaces", access, name="namespaces"),
    path("units/new", new, name="unit-new"),
    path("units/upload", upload, name="unit-upload"),
    path("units/<ref>/edit", edit, name="unit-edit"),
    path("units/<ref>/edit-file", edit_file, name="unit-edit-file"),
    path("units/<ref>/manage", manage, name="unit-manage"),
]
