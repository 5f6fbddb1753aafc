"""What a browser may do with the hub's pages."""

from django.http import HttpRequest, HttpResponseBase

from apps.core.middleware import Handler

_POLICY = {
    "default-src": "'none'",
    "script-src": "'self'",
    "style-src": "'self'",
    "img-src": "'self'",
    "font-src": "'self'",
    "connect-src": "'self'",
    "form-action": "'self'",
    "base-uri": "'none'",
    "frame-ancestors": "'none'",
}
# The admin's theme is built on Alpine, which compiles its attributes and writes styles into
# them, and its stylesheet draws icons from data: URLs. Inline scripts stay forbidden.
_ADMIN_THEME = {
    "script-src": "'self' 'unsafe-eval'",
    "style-src": "'self' 'unsafe-inline'",
    "img-src": "'self' data:",
}
_STRICT, _ADMIN = (
    "; ".join(f"{name} {sources}" for name, sources in policy.items())
    for policy in (_POLICY, _POLICY | _ADMIN_THEME)
)


def restrict_browsers(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        match = request.resolver_match
        is_admin = match and match.app_name == "admin" and response.status_code == 200
        response.setdefault("Content-Security-Policy", _ADMIN if is_admin else _STRICT)
        response.setdefault("Cross-Origin-Resource-Policy", "same-origin")
        response.setdefault("Permissions-Policy", "camera=(), geolocation=(), microphone=()")
        return response

    return middleware
