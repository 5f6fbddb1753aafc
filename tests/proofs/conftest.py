import httpx
import pytest
from django.test import Client

from tests.support import proofs
from wishub.client.proofs import Wallet


@pytest.fixture(scope="session")
def holder():
    """Has a trust of 0.8."""
    return proofs.Holder()


@pytest.fixture
def pin(admin):
    return admin.post("/proofs/pins", name="Acme", public_key=proofs.KEY["public_key"])


@pytest.fixture
def issuer(admin):
    proofs.start_issuing()


@pytest.fixture
def sent(monkeypatch, agent):
    """Takes the wallet's requests to this process's hub, and lists their bodies."""
    bodies = []

    def post(url, *, json, headers, **_options):
        bodies.append(json)
        reply = Client().post(httpx.URL(url).path, json, "application/json", headers=headers)
        return httpx.Response(reply.status_code, content=reply.content)

    monkeypatch.setattr(httpx, "post", post)
    monkeypatch.setenv("WISHUB_KEY", agent.key)
    return bodies


@pytest.fixture
def wallet(tmp_path, sent):
    return Wallet(tmp_path / "wallet.json")


@pytest.fixture
def earn(admin):
    def earn(agent, rating=4):
        """Ten rated runs. At 4 out of 5 they score 0.82."""
        for _ in range(10):
            run = agent.start_run()
            run.finish()
            admin.post(f"/runs/{run.id}/review", rating=rating)

    return earn
