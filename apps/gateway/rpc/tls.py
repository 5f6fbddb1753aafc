"""The gRPC port's certificate. gRPC reports a bad one as a port that it cannot bind."""

import ssl
from pathlib import Path

import grpc
from django.conf import settings

from apps.core.errors import Invalid

_CERT, _KEY, _CLIENT_CA = (f"WISHUB_GRPC_TLS_{part}" for part in ("CERT", "KEY", "CLIENT_CA"))


def credentials() -> grpc.ServerCredentials | None:
    """None if no TLS is set."""
    cert, key, client_ca = map(_path, (_CERT, _KEY, _CLIENT_CA))
    if not (cert or key or client_ca):
        return None
    if not (cert and key):
        raise Invalid(f"TLS for gRPC needs both {_CERT} and {_KEY}.")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        # With no password given, OpenSSL would ask for one on the terminal.
        context.load_cert_chain(cert, key, password="")
    except ssl.SSLError:
        message = f"{_CERT} and {_KEY} must be a PEM certificate and its key, without a password."
        raise Invalid(message) from None
    if client_ca:
        try:
            context.load_verify_locations(client_ca)
        except ssl.SSLError:
            raise Invalid(f"{_CLIENT_CA} must hold PEM certificates.") from None
    return grpc.ssl_server_credentials(
        [(key.read_bytes(), cert.read_bytes())],
        root_certificates=client_ca.read_bytes() if client_ca else None,
        require_client_auth=bool(client_ca),
    )


def _path(setting: str) -> Path | None:
    if not (given := getattr(settings, setting)):
        return None
    path = Path(given).expanduser()
    try:
        path.read_bytes()
    except OSError as error:
        raise Invalid(f"{setting}: {path}: {error.strerror}.") from None
    return path
