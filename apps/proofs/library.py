"""Every call into anoncreds, which is imported on first use. None belongs in a transaction.

The library checks a document's mathematics, but not that it is the document that was asked for.
That is done here, before it sees one.
"""

import re
from importlib import import_module
from typing import Any

from django.utils.translation import gettext as _

from apps.core import payloads
from apps.proofs import scheme
from apps.proofs.errors import NotIssued, NotProved, Unsupported
from apps.proofs.scheme import Json

INSTALL = "pip install 'wishub[proofs]'"

# Three times a threshold proof. Longer numbers would only cost time.
_MOST_CHARACTERS = 100_000
# A CL proof is sound only if these responses are short, and an honest one has at most 457 and
# 593 bits. A longer one could answer for a value that was never signed.
_RESPONSE_E = re.compile(r"[0-9]{1,140}")
_RESPONSE_M = re.compile(r"[0-9]{1,180}")
_MALFORMED = (AttributeError, KeyError, TypeError, ValueError)


def is_installed() -> bool:
    try:
        require()
    except Unsupported:
        return False
    return True


def require() -> Any:
    try:
        return import_module("anoncreds")
    except ImportError:
        message = _("Proofs need an extra on every server and worker: %(command)s")
        raise Unsupported(message % {"command": INSTALL}) from None


def nonce() -> str:
    return str(require().generate_nonce())


def generate_key() -> tuple[Json, Json, Json]:
    """The public key, the proof that it is well formed, and the private key. Takes seconds."""
    public, private, proof = require().CredentialDefinition.create(
        scheme.SCHEMA_ID, scheme.SCHEMA, scheme.SCHEMA["issuerId"], "1", "CL"
    )
    return public.to_dict()["value"]["primary"], proof.to_dict(), private.to_dict()


def offer(issuer_id: str, key_proof: Json) -> Json:
    made = require().CredentialOffer.create(scheme.SCHEMA_ID, scheme.key_id(issuer_id), key_proof)
    return dict(made.to_dict())


def sign(
    *, public_key: Json, private_key: Json, offer: Json, request: Json, values: dict[str, str]
) -> Json:
    anoncreds = require()
    if not _blinds_only_the_link_secret(request):
        raise NotIssued(_("A credential request must blind the link secret and nothing else."))
    try:
        definition = scheme.definition(public_key)
        made = anoncreds.Credential.create(definition, private_key, offer, request, values)
    except anoncreds.AnoncredsError:
        raise NotIssued(_("The request is damaged, or was made for another offer.")) from None
    return dict(made.to_dict())


def verify(proof: Json, *, request: Json, issuer_id: str, public_key: Json) -> str:
    """The text that a valid proof reveals. `request` is the verifier's own."""
    anoncreds = require()
    try:
        revealed = _answer(proof, request, issuer_id)
    except _MALFORMED:
        raise NotProved(_("This is not an AnonCreds presentation of one credential.")) from None
    definitions = {scheme.key_id(issuer_id): scheme.definition(public_key)}
    try:
        presentation = anoncreds.Presentation.load(proof)
        holds = presentation.verify(request, {scheme.SCHEMA_ID: scheme.SCHEMA}, definitions)
    except anoncreds.AnoncredsError:
        holds = False
    if not holds:
        raise NotProved(_("The proof was altered, or made for another challenge or another key."))
    return revealed


def _blinds_only_the_link_secret(request: Json) -> bool:
    """Whatever else it blinded would be added to the value that the hub signs."""
    try:
        blinded, proof = request["blinded_ms"], request["blinded_ms_correctness_proof"]
        return bool(
            len(payloads.dumps(request)) <= _MOST_CHARACTERS
            and blinded["hidden_attributes"] == list(proof["m_caps"]) == [scheme.LINK_SECRET]
            and blinded["committed_attributes"] == proof["r_caps"] == {}
        )
    except _MALFORMED:
        return False


def _answer(proof: Json, request: Json, issuer_id: str) -> str:
    """What the proof says it reveals, if all that it says is what the request asks."""
    if len(payloads.dumps(proof)) > _MOST_CHARACTERS:
        raise NotProved(_("The proof is too large."))
    # With two credentials, one could show the trust and the other that it has not expired.
    (source,), (part,) = proof["identifiers"], proof["proof"]["proofs"]
    if (source["schema_id"], source["cred_def_id"]) != (scheme.SCHEMA_ID, scheme.key_id(issuer_id)):
        raise NotProved(_("The proof is not from the issuer that the challenge names."))
    signed, comparisons = part["primary_proof"]["eq_proof"], part["primary_proof"]["ge_proofs"]
    if not (
        _RESPONSE_E.fullmatch(signed["e"]) and all(map(_RESPONSE_M.fullmatch, signed["m"].values()))
    ):
        raise NotProved(_("A number in the proof is out of range."))
    _check_comparisons(comparisons, signed, request)
    (attribute,) = request["requested_attributes"]
    return _revealed(proof["requested_proof"]["revealed_attrs"], signed, attribute)


def _check_comparisons(comparisons: list[Json], signed: Json, request: Json) -> None:
    """The library takes the bounds from the proof, and so passes 0.4 where 0.75 was asked."""
    asked = [
        {"attr_name": name, "p_type": "GE", "value": predicate["p_value"]}
        for name, predicate in sorted(request["requested_predicates"].items())
    ]
    shown = sorted((each["predicate"] for each in comparisons), key=lambda p: p["attr_name"])
    if shown != asked:
        raise NotProved(_("The proof is of another threshold or time than the challenge asks."))
    # The shared response is all that ties a comparison to the value in the credential.
    if any(each["mj"] != signed["m"][each["predicate"]["attr_name"]] for each in comparisons):
        raise NotProved(_("The proof compares a value that is not the credential's."))


def _revealed(shown: Json, signed: Json, attribute: str) -> str:
    """Only the encoding is signed. The text beside it is the holder's say until they agree."""
    if not shown.keys() == signed["revealed_attrs"].keys() == {attribute}:
        raise NotProved(_("The proof must reveal %(name)s and nothing else.") % {"name": attribute})
    raw, prefix = shown[attribute]["raw"], scheme.raw(attribute, "")
    # The library would read a text only as far as its first NUL.
    if raw.startswith(prefix) and payloads.is_storable(raw):
        encoded = require().encode_credential_attributes({attribute: raw})[attribute]
        if encoded == signed["revealed_attrs"][attribute]:
            return str(raw.removeprefix(prefix))
    raise NotProved(_("The revealed text is not the one that the issuer signed."))
