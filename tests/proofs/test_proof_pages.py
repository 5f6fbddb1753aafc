import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from apps.proofs import selectors
from tests.support.clock import later
from tests.support.proofs import ISSUER_ID, answer, challenge

HTML = "<img src=x>"


def test_a_proof_is_evidence_and_a_person_decides(admin, signed_in, pin, holder, earn):
    agent, other = admin.new_agent(), admin.new_agent()
    asked = challenge(agent)
    assert answer(agent, asked, holder.prove(asked["request"])).data["valid"]
    assert answer(agent, challenge(agent, threshold=1), {}).status == 400
    assert admin.pending(agent, "promotion") == []
    assert selectors.evidence([other.name]) == {}
    with later(days=31):
        assert selectors.evidence([agent.name]) == {}

    earn(agent)
    (offer,) = admin.pending(agent, "promotion")
    (proof,) = offer["details"]["proofs"]
    assert (proof["issuer"], proof["threshold"]) == ("Acme", 0.75)
    assert admin.get(f"/trust/{agent.name}")["level"] == "approve"
    card = f"/inbox/{offer['approval_id']}"
    said = "At Acme, its trust for <code>general</code> was at least 0.75."
    assert said in signed_in.get(card).text
    assert said in signed_in.get("/proofs").text

    admin.decide(offer["approval_id"], revision=offer["revision"])
    admin.delete(f"/proofs/pins/{pin['pin_id']}")
    assert selectors.evidence([agent.name]) == {}
    assert said in signed_in.get(card).text


@pytest.mark.once
def test_one_hubs_download_is_anothers_pin(admin, agent, signed_in, issuer, holder):
    def upload(content):
        form = {"name": HTML, "file": SimpleUploadedFile("issuer.json", content)}
        return signed_in.post("/proofs/pins", form).status_code

    for wrong in b"", b"\xff", b"[]", b'{"data": 1}', b'{"public_key": 1}', b"[" * 50_000:
        assert upload(wrong) == 400, wrong[:20]
    file = signed_in.get("/proofs?public-key").content
    assert upload(file.decode().encode("utf-16")) == 302
    assert upload(json.dumps({"data": admin.get("/proofs/issuer")}).encode()) == 409
    (pin,) = admin.get("/proofs/pins")["items"]
    assert pin["issuer_id"] == ISSUER_ID

    asked = challenge(agent, "identity")
    answer(agent, asked, holder.prove(asked["request"]))
    answer(agent, challenge(agent), {})
    text = signed_in.get("/proofs").text
    assert "At &lt;img src=x&gt;, it is the agent <code>007</code>." in text
    assert HTML not in text

    signed_in.post(f"/proofs/pins/{pin['pin_id']}/delete")
    signed_in.post("/proofs/issuer/delete")
    assert (admin.get("/proofs/pins")["total"], admin.get("/proofs/issuer")["status"]) == (0, "off")
    signed_in.post("/proofs/issuer")
    assert "generating the key" in signed_in.get("/proofs").text
