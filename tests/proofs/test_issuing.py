import re
import sys
import uuid

import pytest
from django.db import connection

from apps.audit.models import Event
from apps.core.api import operations
from apps.proofs import api, library, scheme, tasks
from apps.proofs.errors import NotIssued
from apps.proofs.models import Credential, Issuer
from apps.proofs.services import keys, pruning
from tests.support.clock import later
from tests.support.fuzzing import fuzz
from tests.support.proofs import ISSUER_ID, KEY, blind, ready_made_key


def take(agent, offer, request):
    path = f"/proofs/offers/{offer['offer_id']}/credential"
    return agent.request("POST", path, {"request": request})


def test_a_worker_makes_the_key_outside_a_transaction(
    admin, agent, monkeypatch, django_capture_on_commit_callbacks
):
    queued = []
    monkeypatch.setattr(tasks.generate_key, "delay", lambda: queued.append(1))
    assert agent.request("POST", "/proofs/offers", {}).refusal == (409, "ZKP_001")
    with django_capture_on_commit_callbacks(execute=True):
        for _twice in range(2):
            assert admin.post("/proofs/issuer")["status"] == "generating"
    assert queued == [1]
    assert "still being" in agent.request("POST", "/proofs/offers", {}).error["message"]

    depth = len(connection.atomic_blocks)
    with ready_made_key() as generate:

        def slowly():
            assert len(connection.atomic_blocks) == depth
            keys.generate()
            return generate.return_value

        generate.side_effect = slowly
        keys.generate()
    assert generate.call_count == 1
    assert agent.get("/proofs/issuer")["issuer_id"] == ISSUER_ID
    stored = str([*Issuer.objects.values(), *Event.objects.values()])
    assert KEY["private_key"]["value"]["p_key"]["p"] not in stored


def test_a_dead_workers_key_is_made_again(admin):
    admin.post("/proofs/issuer")
    with ready_made_key() as generate:
        generate.side_effect = SystemExit
        with pytest.raises(SystemExit):
            keys.generate()
    with later(minutes=6), ready_made_key():
        keys.generate()
    assert admin.get("/proofs/issuer")["status"] == "ready"


def test_a_key_deleted_while_it_is_made_stays_deleted(admin):
    admin.post("/proofs/issuer")
    with ready_made_key() as generate:
        generate.side_effect = lambda: admin.delete("/proofs/issuer") and generate.return_value
        keys.generate()
    assert admin.get("/proofs/issuer")["status"] == "off"


def test_a_worker_without_the_extra_says_so(admin, monkeypatch):
    admin.post("/proofs/issuer")
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "anoncreds", None)
        keys.generate()
    found = admin.get("/proofs/issuer")
    assert (found["status"], library.INSTALL in found["error"]) == ("failed", True)
    assert admin.post("/proofs/issuer")["status"] == "generating"


def test_an_offer_is_taken_once_by_its_agent(admin, agent, issuer, settings):
    settings.WISHUB_CREDENTIAL_DAYS = 2
    offer, second = agent.post("/proofs/offers"), agent.post("/proofs/offers")
    request = blind(offer["offer"])[1]
    assert take(admin.new_agent(), offer, request).status == 404
    assert "another offer" in take(agent, second, request).error["message"]

    issued = take(agent, offer, request).data
    assert (issued["trust"], issued["credential"]["values"]["trust"]["raw"]) == (0, "0")
    assert take(agent, offer, request).refusal == (400, "ZKP_001")
    row = Credential.objects.get(pk=offer["offer_id"])
    assert scheme.minutes(row.expires_at) - scheme.minutes(row.issued_at) == 2 * 24 * 60
    assert [each.get("/proofs/credentials")["total"] for each in (admin, admin.new_agent())] == [
        1,
        0,
    ]
    with later(minutes=5):
        assert "lapsed" in take(agent, second, request).error["message"]
        pruning.prune()
    assert Credential.objects.get() == row


def test_a_request_may_blind_only_the_link_secret(agent, issuer):
    offer = agent.post("/proofs/offers")
    request = blind(offer["offer"])[1]
    request["blinded_ms"]["hidden_attributes"].append("trust")
    request["blinded_ms_correctness_proof"]["m_caps"]["trust"] = "1"
    assert "nothing else" in take(agent, offer, request).error["message"]


def test_damaged_requests_are_refused_with_a_cause():
    offer = library.offer(ISSUER_ID, KEY["key_proof"])
    request, values = blind(offer)[1], dict.fromkeys(scheme.ATTRIBUTES, "1")
    pair = {name: KEY[name] for name in ("public_key", "private_key")}

    def sign(given):
        if isinstance(given, dict):
            library.sign(offer=offer, request=given, values=values, **pair)

    fuzz(sign, lambda damage: damage.json(request), refusal=NotIssued, count=30)


@pytest.mark.parametrize(("score", "signed"), [(0.749999, 749), (0.29, 290), (1.0, 1000)])
def test_a_score_is_never_rounded_up(score, signed):
    assert scheme.thousandths(score) == signed


@pytest.mark.once
def test_without_the_extra_everything_says_how_to_get_it(admin, agent, signed_in, monkeypatch):
    monkeypatch.setitem(sys.modules, "anoncreds", None)
    bodies = {
        "credentials.issue": {"request": {}},
        "issuer_pins.add": {"name": "a", "public_key": {}},
        "proofs.challenge": {"issuer_id": ISSUER_ID, "type": "identity"},
        "proofs.verify": {"proof": {}},
    }
    for verb, pattern, operation in operations(api.urlpatterns):
        path = re.sub("<.*>", str(uuid.uuid4()), f"/{pattern.pattern}")
        caller = agent if operation.roles == ("agent",) else admin
        reply = caller.request(verb, path, bodies.get(operation.name))
        assert reply.refusal == (404, "ZKP_003"), operation.name
        assert library.INSTALL in reply.error["message"]
    assert "wishub[proofs]" in signed_in.get("/proofs").text
