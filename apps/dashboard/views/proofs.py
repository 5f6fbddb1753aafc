import json
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponseBase
from django.urls import path, reverse
from django.utils.translation import gettext as _

from apps.core import downloads
from apps.core.access import Caller, Role
from apps.core.errors import Invalid
from apps.core.serializers import parse
from apps.dashboard.pages import done, filled, page, paged, render
from apps.proofs import library, selectors
from apps.proofs.serializers import PinInput
from apps.proofs.services import keys, verifying

_CREDENTIALS_SHOWN = 10
_KEY_FILE_BYTES = 64 * 1024


@page()
def proofs(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    if not library.is_installed():
        return render(request, caller, "policy/proofs.html", install=library.INSTALL)
    issuer = selectors.issuer(caller)
    if "public-key" in request.GET and issuer["status"] == "ready":
        content = json.dumps({name: issuer[name] for name in ("issuer_id", "public_key")})
        return downloads.attachment("issuer.json", content.encode(), "application/json")
    return render(
        request,
        caller,
        "policy/proofs.html",
        issuer=issuer,
        pins=selectors.pins(caller),
        credentials=selectors.credentials(caller)[:_CREDENTIALS_SHOWN],
        rows=paged(request, selectors.proofs(caller)),
    )


@page(Role.ADMIN, methods="POST")
def create_key(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    keys.request(actor=caller)
    return done(request, reverse("proofs"))


@page(Role.ADMIN, methods="POST")
def delete_key(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    keys.delete(actor=caller)
    return done(request, reverse("proofs"), _("The issuer key is deleted."))


@page(Role.ADMIN, methods="POST")
def pin(request: HttpRequest, caller: Caller) -> HttpResponseBase:
    given = filled(request.POST, "name", "issuer_id") | {"public_key": _uploaded_key(request)}
    verifying.pin(actor=caller, **parse(PinInput, given))
    return done(request, reverse("proofs"), _("The issuer is pinned."))


@page(Role.ADMIN, methods="POST")
def unpin(request: HttpRequest, caller: Caller, pin_id: UUID) -> HttpResponseBase:
    verifying.unpin(actor=caller, pin_id=pin_id)
    return done(request, reverse("proofs"), _("The issuer is unpinned."))


def _uploaded_key(request: HttpRequest) -> Any:
    """From the file that the page gives, or from a saved reply of the API."""
    try:
        document = json.loads(request.FILES.getlist("file")[0].read(_KEY_FILE_BYTES))
        return document.get("data", document)["public_key"]
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
        raise Invalid(_("Choose the issuer.json that the other hub's Proofs page gives.")) from None


urlpatterns = [
    path("proofs", proofs, name="proofs"),
    path("proofs/issuer", create_key, name="issuer-create"),
    path("proofs/issuer/delete", delete_key, name="issuer-delete"),
    path("proofs/pins", pin, name="issuer-pin"),
    path("proofs/pins/<uuid:pin_id>/delete", unpin, name="issuer-unpin"),
]
