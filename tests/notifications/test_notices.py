"""Messages about what waits for a person outside the inbox."""

import pytest

from apps.configuration import in_force
from tests.support.clock import later
from tests.support.syncing import PaperHub
from tests.support.units import publish


@pytest.fixture
def claim(admin):
    admin.put("/settings/credits", value=True)
    in_force.refresh()
    poster, author = admin.new_person("operator"), admin.new_person("operator")
    admin.patch(f"/people/{poster.name}", email="poster@example.org")
    admin.post("/credits/issue", key="k", account=poster.name, amount="5")
    poster.post("/bounties", bounty_id="b", title="Parse invoices", description="PDF", reward="5")
    unit = publish(author)
    return lambda: author.post("/bounties/b/claim", wisunit_id=unit)["claim_id"]


@pytest.fixture
def diverge(admin):
    peer = PaperHub(admin)

    def diverge(*names):
        for name in names:
            publish(admin, name, name=name, namespace="team")
        assert peer.give(*map(peer.change, names)) == {"diverged": len(names)}
        return peer

    return diverge


def test_a_claim_is_told_once_to_the_bountys_poster(outbox, mailbox, receiver, claim):
    outbox.add("email"), outbox.add("email"), outbox.add("webhook", url=f"http://{receiver.host}")
    claim_id = claim()
    outbox.send()
    claim()
    outbox.send()

    [mail], [post] = mailbox.mails, receiver.posts
    assert mail.recipients == ["poster@example.org"]
    assert "Parse invoices" in mail["Subject"]
    assert "https://hub.example/bounties/b" in mail.get_content()
    assert (post.json["type"], post.json["data"]["claim_id"]) == ("bounty.claimed", claim_id)


def test_a_notice_is_retried_for_as_long_as_its_subject_waits(
    admin, outbox, stopped_mailbox, claim
):
    outbox.add("email")
    claim_id = claim()
    outbox.send()
    assert outbox.rows("status", "cause") == [("pending", "unreachable")]
    admin.post("/bounties/b/reject", claim_id=claim_id, comment="No")
    with later(minutes=1):
        outbox.send()
    assert outbox.rows("status", "cause") == [("skipped", "settled")]


def test_conflicts_are_told_to_admins_together_and_name_no_unit(admin, outbox, mailbox, diverge):
    admin.patch(f"/people/{admin.new_person('operator').name}", email="other@example.org")
    outbox.add("email")
    peer = diverge("hush-one", "hush-two")
    outbox.send()
    diverge("hush-three")
    outbox.send()

    [mail] = mailbox.mails
    assert (mail.recipients, peer.name in mail["Subject"]) == (["admin@example.org"], True)
    assert "hush" not in mail.as_string()
    with later(minutes=2):
        outbox.send()
    assert len(mailbox.mails) == 2


def test_a_notice_has_normal_priority(outbox, diverge):
    outbox.add("email", least_priority="high")
    diverge("a")
    assert outbox.rows() == []
