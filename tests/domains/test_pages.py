import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from apps.accounts.models import User
from tests.domains.test_gate import OWN, RECORD
from tests.support.clock import later

pytestmark = pytest.mark.once


def test_an_admin_sets_packs_up(admin, signed_in):
    def send(at, file="", **fields):
        upload = {"file": SimpleUploadedFile("f", file.encode())} if file else {}
        return signed_in.post(f"/policy/packs{at}", fields | upload, follow=True).text

    assert "Badges" in send("", OWN)
    assert "too few approvers" in send("/finance", intent="enable", group="g", amount="20")
    assert "f, line 2" in send("/finance", "name\n=A1", intent="list")
    send("/finance", "name\nIvan Petrov", intent="list")

    finance = admin.get("/domains/finance")
    assert (finance["enabled"], finance["amount"], finance["listed_names"]) == (True, "20.00", 1)
    assert (
        "domain.list_replaced"
        in signed_in.get("/policy/packs/finance/report?since=2020-01-01").getvalue().decode()
    )


def test_an_approver_unmasks_from_the_request_for_a_while(run, officer, enable, client):
    enable("medical")
    action = run.propose("send", RECORD)
    at = f"/policy/packs/medical/unmask/{action['action_id']}"
    client.force_login(User.objects.get(username="officer"))
    assert at in client.get(f"/inbox/{action['approval_id']}").text
    assert "Okafor" not in client.get(at).text

    shown = client.post(at, {"reason": "Checking consent"}, follow=True)

    assert "Maria Okafor" in shown.text
    assert 0 < int(shown["Refresh"]) <= 900
    with later(minutes=15):
        assert "Okafor" not in client.get(at).text
