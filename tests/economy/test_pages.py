from datetime import timedelta

from django.utils import timezone

from tests.support.units import publish

HTML = "<blink>x</blink>"


def test_pages_say_how_to_turn_credits_on(signed_in):
    for path in "/credits", "/bounties", "/bounties/b", "/credits/tiers", "/credits/rates":
        assert "/system/settings/credits" in signed_in.get(path).text


def test_the_forms_from_issuing_to_paying(bank, admin, agent, signed_in):
    def send(path, **form):
        response = signed_in.post(path, form)
        assert response.status_code in (200, 302), response.text
        return response.text

    for _twice in range(2):
        send("/credits/adjust", do="issue", key="k", account="admin", amount="9", reason=HTML)
    send("/credits/adjust", do="withdraw", key="l", account="admin", amount="1")
    send("/credits/transfer", key="m", to_account=f"agent:{agent.name}", amount="1")
    day = (timezone.now() + timedelta(days=1)).date()
    send("/credits/bounty", bounty_id="b", title=HTML, description=HTML, reward="5", last_day=day)
    assert bank.balance("admin") == "2"

    unit = publish(admin)
    admin.get(f"/wisunits/search?query={HTML}")
    for answer in {"do": "reject", "comment": HTML}, {"do": "accept"}:
        for path in "/bounties", "/bounties/b", "/credits/accounts/admin":
            html = signed_in.get(path).text
            assert ("&lt;blink" in html, "<blink" in html) == (True, False), path
        send("/bounties/b/act", do="claim", wisunit_id=unit)
        send("/bounties/b/act", claim_id=admin.get("/bounties/b")["claim_id"], **answer)
    assert bank.balance("admin") == "7"
    assert "sum to zero" in send("/credits/check")

    send("/credits/rates/set", currency="usd", per_credit="0.1")
    converted = send(
        "/credits/rates/convert", from_currency="CREDIT", to_currency="USD", amount="7"
    )
    assert "7 CREDIT = 0.7 USD" in converted
    assert "Runs: 0 of 10" in signed_in.get("/credits/tiers").text
