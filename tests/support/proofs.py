"""An issuer whose key is already made, and a holder that follows no rules."""

import json
from datetime import timedelta
from pathlib import Path
from unittest import mock

from django.utils import timezone

from apps.core.access import SYSTEM
from apps.proofs import library, scheme
from apps.proofs.services import keys

KEY = json.loads((Path(__file__).parents[1] / "proofs" / "test_only_issuer_key.json").read_text())
ISSUER_ID = scheme.fingerprint(KEY["public_key"])
DEFINITION = scheme.definition(KEY["public_key"])
# Well formed, though nobody has its private half.
OTHER_KEY = KEY["public_key"] | {"z": KEY["public_key"]["s"]}


def ready_made_key():
    parts = KEY["public_key"], KEY["key_proof"], KEY["private_key"]
    return mock.patch.object(library, "generate_key", return_value=parts)


def start_issuing():
    with mock.patch.object(keys, "send_due"), ready_made_key():
        keys.request(actor=SYSTEM)
        keys.generate()


def blind(offer):
    """A link secret, the request and what unblinds its answer."""
    anoncreds = library.require()
    secret = anoncreds.create_link_secret()
    request, blinding = anoncreds.CredentialRequest.create(
        "e", None, DEFINITION, secret, "s", offer
    )
    return secret, request.to_dict(), blinding


class Holder:
    def __init__(self):
        offer = library.offer(ISSUER_ID, KEY["key_proof"])
        self.secret, request, blinding = blind(offer)
        texts = {"agent_id": "007", "agent_type": "coder", "task_type": "general"}
        self.expires = scheme.minutes(timezone.now() + timedelta(days=7))
        signed = library.sign(
            public_key=KEY["public_key"],
            private_key=KEY["private_key"],
            offer=offer,
            request=request,
            values={name: scheme.raw(name, text) for name, text in texts.items()}
            | {"trust": "800", "expires": str(self.expires)},
        )
        credential = library.require().Credential.load(signed)
        self.credential = credential.process(blinding, self.secret, DEFINITION)

    def prove(self, request, **bounds):
        """`bounds` replace those that were asked."""
        anoncreds = library.require()
        predicates = {
            name: asked | {"p_value": bounds.get(name, asked["p_value"])}
            for name, asked in request["requested_predicates"].items()
        }
        use = anoncreds.PresentCredentials()
        use.add_attributes(self.credential, *request["requested_attributes"])
        use.add_predicates(self.credential, *predicates)
        return anoncreds.Presentation.create(
            request | {"requested_predicates": predicates},
            use,
            {},
            self.secret,
            {scheme.SCHEMA_ID: scheme.SCHEMA},
            {scheme.key_id(ISSUER_ID): DEFINITION},
        ).to_dict()


def challenge(agent, kind="range", **fields):
    fields = ({"threshold": 0.75} if kind == "range" else {}) | fields
    return agent.post("/proofs/challenges", **{"issuer_id": ISSUER_ID, "type": kind} | fields)


def answer(agent, asked, proof):
    path = f"/proofs/challenges/{asked['challenge_id']}/verify"
    return agent.request("POST", path, {"proof": proof})
