"""Hold a credential from one hub and prove things to another. The manual is ``docs/proofs.md``."""

import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal, InvalidOperation
from importlib import import_module
from pathlib import Path
from typing import Any

import httpx

from . import _wallet_file
from ._errors import BadKey, HubError, HubUnreachable, Transient, from_reply
from ._link import DEFAULT_URL
from ._records import Json
from ._values import describe

__all__ = ["CannotProve", "Wallet"]

_REVEALS = {"identity": "agent_id", "membership": "agent_type", "range": "task_type"}
# A verifier that could ask about any time would find the expiry, and know the holder again by it.
_MOST_MINUTES_AHEAD = 15


class CannotProve(HubError):
    """The claim is false, the credential has expired, or a document is unusable."""

    def __init__(self, message: str) -> None:
        super().__init__(message, code="ZKP_001")


class Wallet:
    """A file with one credential and its link secret, neither of which is ever sent.

    ``url`` and ``key`` name a hub and the agent's key there. They default to ``WISHUB_URL`` and
    ``WISHUB_KEY``. Every method blocks, and none retries.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()

    def obtain(
        self, *, task_type: str = "general", url: str | None = None, key: str | None = None
    ) -> dict[str, Any]:
        """Get a credential from the agent's own hub, in place of any that the wallet holds."""
        with _library("The hub's offer or credential is unusable") as anoncreds:
            if self.path.exists():
                # Never write over a file that is something else.
                _wallet_file.read(self.path)
            secret = anoncreds.create_link_secret()
            offer = _post(url, key, "/offers", {"task_type": task_type})
            request, blinding = anoncreds.CredentialRequest.create(
                uuid.uuid4().hex, None, offer["definition"], secret, "wallet", offer["offer"]
            )
            path = f"/offers/{uuid.UUID(offer['offer_id'])}/credential"
            about = _post(url, key, path, {"request": request.to_dict()})
            signed = anoncreds.Credential.load(about.pop("credential"))
            content = {
                "link_secret": secret,
                "credential": signed.process(blinding, secret, offer["definition"]).to_dict(),
                "schema": offer["schema"],
                "definition": offer["definition"],
                "about": about,
            }
        _wallet_file.write(self.path, content)
        return about

    def describe(self) -> dict[str, Any]:
        """What the credential says: ``agent_id``, ``task_type``, ``trust``, ``expires_at``…"""
        return dict(_wallet_file.read(self.path)["about"])

    def prove_identity(self, *, url: str | None = None, key: str | None = None) -> dict[str, Any]:
        """Reveal the agent's id at the issuer. Returns the verifier's verdict."""
        return self._prove("identity", None, url, key)

    def prove_membership(self, *, url: str | None = None, key: str | None = None) -> dict[str, Any]:
        """Reveal the agent's type at the issuer, and not which agent it is."""
        return self._prove("membership", None, url, key)

    def prove_threshold(
        self, threshold: float, *, url: str | None = None, key: str | None = None
    ) -> dict[str, Any]:
        """Prove that trust is at least ``threshold``. Reveals the task type, and not the score."""
        return self._prove("range", _thousandths(threshold), url, key)

    def _prove(self, kind: str, least: int | None, url: str | None, key: str | None) -> Json:
        with _library("The wallet or the hub's challenge is unusable") as anoncreds:
            held = _wallet_file.read(self.path)
            about, values = held["about"], held["credential"]["values"]
            now, expires = int(time.time()) // 60, int(values["expires"]["raw"])
            expired = f"The credential lasts until {about['expires_at']}. Obtain a new one."
            # Before the verifier is asked, so that it does not learn of a claim that is false.
            if expires <= now:
                raise CannotProve(expired)
            claim, bounds = {"issuer_id": about["issuer_id"], "type": kind}, {}
            if least is not None:
                if int(values["trust"]["raw"]) < least:
                    raise CannotProve(f"The trust is {about['trust']}, below {least / 1000}.")
                claim["threshold"], bounds["trust"] = least / 1000, least
            challenge = _post(url, key, "/challenges", claim)
            # Nothing else is taken from the verifier's request, so it cannot ask for more.
            nonce = challenge["request"]["nonce"]
            until = challenge["request"]["requested_predicates"]["expires"]["p_value"]
            if until > now + _MOST_MINUTES_AHEAD:
                raise CannotProve("The hub asks about a time too far ahead. Check both clocks.")
            if until > expires:
                raise CannotProve(expired)
            proof = _present(anoncreds, held, _REVEALS[kind], bounds | {"expires": until}, nonce)
            path = f"/challenges/{uuid.UUID(challenge['challenge_id'])}/verify"
        return _post(url, key, path, {"proof": proof})


def _present(anoncreds: Any, held: Json, reveal: str, bounds: dict[str, int], nonce: str) -> Json:
    request = {
        "name": "wishub",
        "version": "1",
        "nonce": nonce,
        "requested_attributes": {reveal: {"name": reveal}},
        "requested_predicates": {
            name: {"name": name, "p_type": ">=", "p_value": bound} for name, bound in bounds.items()
        },
    }
    credential, use = anoncreds.Credential.load(held["credential"]), anoncreds.PresentCredentials()
    use.add_attributes(credential, reveal)
    use.add_predicates(credential, *bounds)
    schemas = {credential.schema_id: held["schema"]}
    definitions = {credential.cred_def_id: held["definition"]}
    made = anoncreds.Presentation.create(
        request, use, {}, held["link_secret"], schemas, definitions
    )
    return dict(made.to_dict())


def _thousandths(threshold: float) -> int:
    try:
        exact = Decimal(str(threshold)) * 1000
        if 1 <= exact <= 1000 and exact == int(exact):
            return int(exact)
    except InvalidOperation:
        pass
    raise CannotProve("A threshold is from 0.001 to 1, with three decimals at most.")


@contextmanager
def _library(problem: str) -> Iterator[Any]:
    try:
        anoncreds = import_module("anoncreds")
    except ImportError:
        message = "Proofs need an extra: pip install 'wishub[proofs]'"
        raise HubError(message, code="ZKP_003") from None
    try:
        yield anoncreds
    except (anoncreds.AnoncredsError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise CannotProve(f"{problem} ({describe(error)}).") from error


def _post(url: str | None, key: str | None, path: str, body: Json) -> Json:
    """One try, since an offer and a challenge each take one answer."""
    url = (url or os.environ.get("WISHUB_URL") or DEFAULT_URL).rstrip("/")
    key = (key or os.environ.get("WISHUB_KEY") or "").strip()
    if not (key and key.isascii() and key.isprintable()):
        raise BadKey("Give the agent's key, or set WISHUB_KEY.", code="no_key")
    try:
        response = httpx.post(
            f"{url}/api/v1/proofs{path}",
            json=body,
            headers={"Authorization": f"Bearer {key}"},
            timeout=30,
            # A proxy cannot reach our loopback, and should not see the key.
            trust_env=httpx.URL(url).host not in ("localhost", "127.0.0.1", "::1"),
        )
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        message = f"No hub answered at {url}: {describe(error)}"
        raise HubUnreachable(message, code="unreachable") from error
    try:
        data = dict(response.json()["data" if response.is_success else "error"])
    except (ValueError, KeyError, TypeError):
        message = f"{url} did not answer like a hub (HTTP {response.status_code})."
        raise HubError(message, code="not_a_hub") from None
    if response.is_success:
        return data
    refusal = from_reply(response.status_code, data)
    if isinstance(refusal, Transient):
        raise HubError(str(refusal), code=str(data.get("code", "")))
    raise refusal
