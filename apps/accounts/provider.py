"""Talks to the OpenID Connect provider: the code flow, with state, nonce and PKCE.

Import it when it is needed, since its libraries take long to load.
"""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import MismatchingStateError
from authlib.integrations.django_client import OAuth
from cachetools.func import ttl_cache
from django.conf import settings
from django.http import HttpRequest
from django.utils.translation import gettext as _
from joserfc.errors import JoseError

from apps.accounts import single_sign_on
from apps.core import payloads
from apps.core.errors import HubError, NotAuthenticated, Unavailable

logger = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 5
# Anyone can start a sign-in, and a provider that hangs must not take the gate's threads.
_slots = threading.BoundedSemaphore(max(1, settings.WISHUB_THREADS // 2))


def address(request: HttpRequest, *, callback: str, to: str) -> str:
    """Where the browser goes. What its return is checked against is kept in the session."""
    with _talking() as client:
        made = client.create_authorization_url(callback)
        client.save_authorize_data(request, redirect_uri=callback, to=to, **made)
    return str(made["url"])


def claims(request: HttpRequest) -> tuple[dict[str, Any], str]:
    """What the provider vouches for, and where the person was going."""
    noted = None
    try:
        with _talking() as client:
            noted = _noted(client, request)
            return _claims(client, request), noted["to"]
    except HubError as error:
        if noted:
            single_sign_on.note_failure(error, request.META.get("REMOTE_ADDR", ""))
        raise


def _noted(client: Any, request: HttpRequest) -> dict[str, Any]:
    """Anyone can write a link that ends here, so without our state none of its text is shown."""
    if noted := client.framework.get_state_data(request.session, request.GET.get("state")):
        return dict(noted)
    raise MismatchingStateError


def _claims(client: Any, request: HttpRequest) -> dict[str, Any]:
    try:
        if request.GET.get("error") == "access_denied":
            raise NotAuthenticated(_("The sign-on provider did not let you in."))
        token = client.authorize_access_token(request)
    finally:
        client.framework.clear_state_data(request.session, request.GET["state"])
    if not (found := dict(token.get("userinfo") or {})):
        raise NotAuthenticated(_("The sign-on provider sent no ID token."))
    # Some providers keep groups out of the ID token.
    if single_sign_on.groups_in(found) is None and "userinfo_endpoint" in client.server_metadata:
        return dict(client.userinfo(token=token)) | found
    return found


@contextmanager
def _talking() -> Iterator[Any]:
    if not _slots.acquire(blocking=False):
        raise Unavailable(_("The sign-on provider is slow to answer. Try again shortly."))
    try:
        yield _client(
            settings.WISHUB_OIDC_ISSUER,
            settings.WISHUB_OIDC_CLIENT_ID,
            settings.WISHUB_OIDC_CLIENT_SECRET,
            " ".join(dict.fromkeys(["openid", *settings.WISHUB_OIDC_SCOPES])),
        )
    except MismatchingStateError:
        message = _("This sign-in is out of date, or began in another browser. Start again.")
        raise NotAuthenticated(message) from None
    except (AuthlibBaseError, JoseError) as error:
        cause = payloads.shorten(payloads.storable(str(error)), 300).rstrip(":. ")
        message = _("Single sign-on failed: %(cause)s.") % {"cause": cause}
        raise NotAuthenticated(message) from None
    except requests.RequestException as error:
        logger.error("The sign-on provider failed: %s", error)
        message = _("The sign-on provider cannot be reached, or failed. The hub's log has more.")
        raise Unavailable(message) from None
    except (RuntimeError, ValueError, KeyError, TypeError, AttributeError) as error:
        # What the library raises when a document of the provider's lacks a part.
        logger.error("The sign-on provider's answer is not OpenID Connect: %r", error)
        message = _("The sign-on provider's answer is not OpenID Connect. The hub's log has more.")
        raise Unavailable(message) from None
    finally:
        _slots.release()


@ttl_cache(maxsize=1, ttl=300)
def _client(issuer: str, client_id: str, secret: str, scope: str) -> Any:
    """It keeps the provider's addresses and keys once it has read them."""
    return OAuth().register(
        "provider",
        client_id=client_id,
        client_secret=secret or None,
        server_metadata_url=f"{issuer}/.well-known/openid-configuration",
        client_kwargs={
            "scope": scope,
            "code_challenge_method": "S256",
            "default_timeout": _TIMEOUT_SECONDS,
        },
    )
