"""Who is at the other end of a request that Django's middleware does not see."""

from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import auth
from django.contrib.sessions.backends.db import SessionStore
from django.http import HttpRequest, parse_cookie
from django.http.request import split_domain_port, validate_host

from apps.accounts.models import User
from apps.core import access
from apps.core.errors import NotAuthenticated


@dataclass(frozen=True)
class Credentials:
    key: str = field(repr=False)
    session_key: str = field(repr=False)

    @classmethod
    def of(cls, scope: Any) -> Self:
        headers = headers_of(scope)
        # Browsers send cookies from any site's page, so the cookie counts only from ours.
        cookies = parse_cookie(headers.get("cookie", "")) if from_our_page(headers) else {}
        return cls(key_in(headers), cookies.get(settings.SESSION_COOKIE_NAME, ""))

    def caller(self) -> access.Caller:
        """Checked against the database each time, so that it notices a revocation."""
        if self.key or not self.session_key.isalnum():
            return access.authenticate(self.key)
        request = HttpRequest()
        request.session = SessionStore(self.session_key)
        user = auth.get_user(request)
        if not isinstance(user, User):
            raise NotAuthenticated("Sign in again.")
        return user.as_caller()


def headers_of(scope: Any) -> dict[str, str]:
    return {name.decode("latin1"): value.decode("latin1") for name, value in scope["headers"]}


def key_in(headers: dict[str, str]) -> str:
    return access.key_in(headers.get("authorization", ""), headers.get("x-wishub-api-key", ""))


def is_our_host(headers: dict[str, str]) -> bool:
    return validate_host(split_domain_port(headers.get("host", ""))[0], settings.ALLOWED_HOSTS)


def from_our_page(headers: dict[str, str]) -> bool:
    origin, host = headers.get("origin", ""), headers.get("host", "")
    if origin and origin == settings.WISHUB_PUBLIC_URL:
        return True
    if settings.WISHUB_PUBLIC_URL.startswith("https:") and not origin.startswith("https:"):
        # Whoever is on the network can serve a page under the hub's name without TLS.
        return False
    try:
        same_host = urlsplit(origin).netloc == host
    except ValueError:
        return False
    return same_host and is_our_host(headers)
