import copy
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.utils import timezone

from apps.audit.models import Event
from apps.core.errors import Invalid
from apps.proofs import library, scheme
from apps.proofs.errors import NotProved
from apps.proofs.models import Proof
from apps.proofs.services import pruning
from tests.support.clock import later
from tests.support.fuzzing import fuzz
from tests.support.proofs import ISSUER_ID, KEY, OTHER_KEY, answer, challenge

PRIMARY = ("proof", "proofs", 0, "primary_proof")
SHOWN = ("requested_proof", "revealed_attrs", "task_type")


def refusal(reply):
    assert reply.refusal == (400, "ZKP_002")
    return reply.error["message"]


def check(proof, request):
    return library.verify(proof, request=request, issuer_id=ISSUER_ID, public_key=KEY["public_key"])


def changed(document, path, change):
    part = document = copy.deepcopy(document)
    for step in path[:-1]:
        part = part[step]
    part[path[-1]] = change(part[path[-1]])
    return document


def plus_one(number):
    return str(int(number) + 1)


@pytest.fixture(scope="module")
def sample(holder):
    until = timezone.now() + timedelta(minutes=5)
    request = scheme.request(
        kind="range", issuer_id=ISSUER_ID, nonce=library.nonce(), until=until, least=750
    )
    proof = holder.prove(request)
    assert check(proof, request) == "general"
    return proof, request


def test_a_proof_holds_once_and_for_one_agent(admin, agent, pin, holder):
    asked, other = challenge(agent), admin.new_agent()
    proof = holder.prove(asked["request"])
    assert answer(other, asked, proof).status == 404

    verdict = answer(agent, asked, proof).data
    assert (verdict["valid"], verdict["threshold"], verdict["issuer"]) == (True, 0.75, "Acme")
    assert verdict["revealed"] == {"task_type": "general"}

    assert "answered already" in refusal(answer(agent, asked, proof))
    again = challenge(agent)
    # So that only the nonce differs.
    Proof.objects.filter(pk=again["challenge_id"]).update(expires_at=asked["expires_at"])
    assert "another challenge" in refusal(answer(agent, again, proof))
    assert [each["valid"] for each in admin.get("/proofs")["items"]] == [False, True]
    assert other.get(f"/proofs?agent_id={agent.name}")["total"] == 0
    kinds = Event.objects.filter(subject_type="proof").values_list("kind", flat=True)
    assert sorted(kinds) == ["proof.refused", "proof.verified"]


def test_of_concurrent_answers_one_counts(hub, holder):
    agent = hub.admin.new_agent()
    pin = hub.admin.post("/proofs/pins", name="Acme", public_key=KEY["public_key"])
    asked = challenge(agent, "membership")
    proof = holder.prove(asked["request"])
    with ThreadPoolExecutor(4) as pool:
        statuses = list(pool.map(lambda _: answer(agent, asked, proof).status, range(4)))
    hub.admin.delete(f"/proofs/pins/{pin['pin_id']}")
    assert sorted(statuses) == [200, 400, 400, 400]


def test_an_answer_that_comes_during_the_check_wins(agent, pin, monkeypatch):
    asked = challenge(agent)

    def overtaken(*_args, **_kwargs):
        monkeypatch.undo()
        refusal(answer(agent, asked, {}))
        return "general"

    monkeypatch.setattr(library, "verify", overtaken)
    assert "answered already" in refusal(answer(agent, asked, {}))
    assert not Proof.objects.get().valid


@pytest.mark.once
def test_a_lower_threshold_does_not_pass_for_the_one_asked(agent, pin, holder):
    asked = challenge(agent, threshold=0.801)
    proof = holder.prove(asked["request"], trust=800)
    assert "another threshold" in refusal(answer(agent, asked, proof))

    def relabel(comparisons):
        for each in comparisons:
            if each["predicate"]["attr_name"] == "trust":
                each["predicate"]["value"] = 801
        return comparisons

    with pytest.raises(NotProved, match="altered"):
        check(changed(proof, (*PRIMARY, "ge_proofs"), relabel), asked["request"])


@pytest.mark.once
def test_an_expired_credential_proves_nothing(agent, pin, holder):
    with later(days=7):
        asked = challenge(agent, "identity")
        proof = holder.prove(asked["request"], expires=holder.expires)
        assert "threshold or time" in refusal(answer(agent, asked, proof))


def test_a_lapsed_challenge_takes_no_answer(agent, pin):
    asked = challenge(agent)
    with later(minutes=5):
        assert "lapsed" in refusal(answer(agent, asked, {}))


def test_only_a_pinned_issuer_is_believed(admin, agent, holder):
    body = {"issuer_id": ISSUER_ID, "type": "identity"}
    assert "pinned" in refusal(agent.request("POST", "/proofs/challenges", body))

    other = admin.post("/proofs/pins", name="Other", public_key=OTHER_KEY)["issuer_id"]
    asked = challenge(agent, "identity", issuer_id=other)
    proof = holder.prove(asked["request"])
    with pytest.raises(NotProved, match="not from the issuer"):
        library.verify(proof, request=asked["request"], issuer_id=other, public_key=OTHER_KEY)
    renamed = changed(proof, ("identifiers", 0, "cred_def_id"), lambda _: scheme.key_id(other))
    assert "another key" in refusal(answer(agent, asked, renamed))


def test_unpinning_ends_open_challenges(admin, agent, pin):
    asked = challenge(agent)
    admin.delete(f"/proofs/pins/{pin['pin_id']}")
    assert answer(agent, asked, {}).status == 404


@pytest.mark.parametrize(
    ("path", "change", "cause"),
    [
        ((*SHOWN, "raw"), lambda _: "task_type:surgery", "not the one that the issuer signed"),
        ((*SHOWN, "raw"), lambda raw: f"{raw}\0 and surgery", "not the one that the issuer signed"),
        ((*PRIMARY, "eq_proof", "v"), plus_one, "altered"),
        ((*PRIMARY, "eq_proof", "a_prime"), lambda _: "0", "altered"),
        ((*PRIMARY, "eq_proof", "e"), lambda _: str(2**850), "out of range"),
        ((*PRIMARY, "eq_proof", "m", "trust"), lambda _: str(2**850), "out of range"),
        ((*PRIMARY, "ge_proofs", 0, "mj"), plus_one, "not the credential's"),
        ((*PRIMARY, "ge_proofs"), lambda both: both[:1], "another threshold"),
        (("proof", "proofs"), lambda one: one * 2, "of one credential"),
        (("requested_proof", "revealed_attrs"), lambda _: {}, "must reveal task_type"),
        ((*PRIMARY, "eq_proof", "v"), lambda _: "9" * 100_000, "too large"),
    ],
)
def test_an_altered_proof_fails(sample, path, change, cause):
    proof, request = sample
    with pytest.raises(NotProved, match=cause):
        check(changed(proof, path, change), request)


def test_a_text_cannot_be_swapped_along_with_its_encoding(sample):
    proof, request = sample
    raw = "task_type:surgery"
    encoded = library.require().encode_credential_attributes({"a": raw})["a"]
    proof = changed(proof, SHOWN, lambda shown: shown | {"raw": raw, "encoded": encoded})
    proof = changed(proof, (*PRIMARY, "eq_proof", "revealed_attrs", "task_type"), lambda _: encoded)
    with pytest.raises(NotProved, match="altered"):
        check(proof, request)


def test_digits_are_signed_as_text(holder):
    until = timezone.now()
    request = scheme.request(
        kind="identity", issuer_id=ISSUER_ID, nonce="1", until=until, least=None
    )
    proof = holder.prove(request)
    assert check(proof, request) == "007"
    path = ("requested_proof", "revealed_attrs", "agent_id", "raw")
    with pytest.raises(NotProved, match="issuer signed"):
        check(changed(proof, path, lambda raw: raw.replace("007", "7")), request)


def test_damaged_proofs_and_keys_are_refused_with_a_cause(sample):
    proof, request = sample

    def verify(given):
        assert check(given, request) == "general"

    damaged = iter([proof])
    fuzz(verify, lambda d: next(damaged, None) or d.json(proof), refusal=NotProved, count=30)
    fuzz(scheme.fingerprint, lambda damage: damage.json(KEY["public_key"]), refusal=Invalid)


def test_mistakes_in_a_challenge(agent, pin):
    def ask(**fields):
        return agent.request("POST", "/proofs/challenges", {"issuer_id": ISSUER_ID} | fields)

    assert ask(type="plugin").refusal == (404, "ZKP_003")
    assert ask(type="range").status == ask(type="identity", threshold=0.5).status == 400
    for threshold in 0, 1.5, 0.7505, "nan", True:
        assert ask(type="range", threshold=threshold).status == 400, threshold


def test_challenges_are_paced_and_pruned(admin, agent, pin):
    asked = [challenge(agent) for _ in range(30)]
    body = {"issuer_id": ISSUER_ID, "type": "identity"}
    assert agent.request("POST", "/proofs/challenges", body).status == 429
    answer(agent, asked[0], {})
    for minutes, left in (1, 30), (6, 1), (91 * 24 * 60, 0):
        with later(minutes=minutes):
            pruning.prune()
        assert Proof.objects.count() == left


def test_mistakes_in_a_pin(admin, pin):
    def add(**fields):
        return admin.request(
            "POST", "/proofs/pins", {"name": "B", "public_key": OTHER_KEY} | fields
        )

    assert add(name="Acme").status == add(public_key=KEY["public_key"]).status == 409
    assert scheme.fingerprint(OTHER_KEY) in add(issuer_id=ISSUER_ID).error["message"]
    assert add(public_key=OTHER_KEY | {"n": "3233"}).status == 400
    assert add(public_key=KEY["private_key"]).status == 400
    assert add(issuer_id=scheme.fingerprint(OTHER_KEY)).status == 201
