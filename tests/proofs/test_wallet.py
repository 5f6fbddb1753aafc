import json
import sys
import time

import pytest
from click.testing import CliRunner

from apps.proofs import scheme
from tests.support.clock import later
from tests.support.fuzzing import fuzz
from tests.support.proofs import KEY
from wishub.cli.proof import proof
from wishub.client import HubError
from wishub.client.proofs import CannotProve

pytestmark = pytest.mark.once


def command(*arguments):
    return CliRunner().invoke(proof, list(map(str, arguments)))


def test_an_agent_proves_its_trust_and_keeps_its_score(
    admin, agent, issuer, pin, wallet, sent, earn
):
    earn(agent)
    about = wallet.obtain()
    assert about["trust"] == admin.get(f"/trust/{agent.name}")["score"] == 0.82
    assert wallet.path.stat().st_mode & 0o777 == 0o600
    assert list(wallet.path.parent.iterdir()) == [wallet.path]
    held = json.loads(wallet.path.read_text())
    assert held["link_secret"] not in str(sent)

    sent.clear()
    elsewhere = admin.new_agent()
    verdict = wallet.prove_threshold(0.75, key=elsewhere.key)
    assert (verdict["valid"], verdict["agent_id"]) == (True, elsewhere.name)
    values = held["credential"]["values"]
    hidden = [values[name][form] for name in values.keys() - {"task_type"} for form in values[name]]
    for secret in *hidden, held["link_secret"]:
        assert f'"{secret}"' not in json.dumps(sent)

    sent.clear()
    with pytest.raises(CannotProve, match=r"0\.82, below 0\.821"):
        wallet.prove_threshold(0.821)
    assert sent == []
    said = command("threshold", wallet.path, 0.82).output
    assert said == "Verified: at Acme, task_type is general and trust is at least 0.82.\n"


def test_the_commands(agent, issuer, pin, wallet):
    assert agent.name in command("obtain", wallet.path, "--task-type", "a b").output
    assert json.loads(command("show", wallet.path, "--json").output)["task_type"] == "a b"
    for kind, shown in (
        ("identity", {"agent_id": agent.name}),
        ("membership", {"agent_type": "test"}),
    ):
        assert json.loads(command(kind, wallet.path, "--json").output)["revealed"] == shown
    for least in 0.75, 75, 0.7505, "nan":
        failed = command("threshold", wallet.path, least, "--json")
        assert (failed.exit_code, json.loads(failed.output)["error"]["code"]) == (1, "ZKP_001")


def test_the_wallet_shows_no_more_than_it_was_told_to(issuer, pin, wallet, sent, monkeypatch):
    wallet.obtain()
    honest = scheme.request

    def nosy(**terms):
        request = honest(**terms)
        request["requested_attributes"] = {"trust": {"name": "trust"}}
        return request

    with monkeypatch.context() as patch:
        patch.setattr(scheme, "request", nosy)
        with pytest.raises(HubError, match="must reveal trust"):
            wallet.prove_membership()
    assert sent[-1]["proof"]["requested_proof"]["revealed_attrs"].keys() == {"agent_type"}

    with later(days=3), pytest.raises(CannotProve, match="too far ahead"):
        wallet.prove_membership()
    next_week = time.time() + 8 * 86400
    monkeypatch.setattr(time, "time", lambda: next_week)
    with pytest.raises(CannotProve, match="Obtain a new one"):
        wallet.prove_membership()


def test_mistakes_with_the_file(issuer, wallet, monkeypatch):
    with pytest.raises(HubError, match="no wallet"):
        wallet.prove_identity()
    wallet.path.write_text(notes := json.dumps(KEY))
    with pytest.raises(HubError, match="not a wallet"):
        wallet.obtain()
    assert wallet.path.read_text() == notes

    wallet.path.unlink()
    wallet.obtain()
    with pytest.raises(HubError, match="pinned") as refused:
        wallet.prove_identity()
    assert refused.value.code == "ZKP_002"
    wallet.path.chmod(0o640)
    with pytest.raises(HubError, match="chmod 600"):
        wallet.prove_identity()
    wallet.path.chmod(0o600)

    def use(content):
        wallet.path.write_text(json.dumps(content))
        wallet.describe()
        with pytest.raises(CannotProve):
            wallet.prove_threshold(1)

    held = json.loads(wallet.path.read_text())
    fuzz(use, lambda damage: damage.json(held), refusal=HubError, count=100)

    monkeypatch.setitem(sys.modules, "anoncreds", None)
    assert "pip install 'wishub[proofs]'" in command("obtain", wallet.path).output
