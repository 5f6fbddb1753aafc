import uuid
from datetime import datetime

import pytest
from django.db import transaction
from django.utils import timezone

from apps.approvals import decisions, services
from apps.approvals.handlers import Terms
from apps.approvals.models import Approval
from apps.core.access import SYSTEM
from apps.notifications import leases, sending
from apps.notifications.outbox import announce
from tests.support.clock import later


def person(admin, role, name, **fields):
    return admin.new_person(role, name=name, email=f"{name}@example.org", **fields)


def in_stages(approval_id, *stages):
    chain = [{"group": group, "quorum": n, "exclude_owner": False} for group, n in stages]
    terms = Terms("delete_file", "approver", stages=chain)
    services.revise(Approval.objects.get(pk=approval_id), terms, actor=SYSTEM)


def test_the_hook_costs_one_query_when_nothing_is_set_up(ask, django_assert_num_queries):
    approval = Approval.objects.get(pk=ask())
    with django_assert_num_queries(1):
        announce(approval, "opened")


def test_each_person_who_may_answer_gets_one_mail(admin, outbox, mailbox, ask):
    for role in "operator", "approver", "viewer":
        person(admin, role, role)
    admin.new_person("operator")
    outbox.add("email")
    outbox.add("email")
    approval_id = ask("/private/plans.txt")
    assert mailbox.mails == []
    outbox.send()
    outbox.send()
    sent_to = sorted(mail.recipients for mail in mailbox.mails)
    assert sent_to == [["admin@example.org"], ["operator@example.org"]]
    body = mailbox.mails[0].get_content()
    assert f"https://hub.example/inbox/{approval_id}" in body
    assert "delete_file" in body
    assert "plans" not in body


def test_a_request_that_is_rolled_back_leaves_no_message(outbox, ask):
    outbox.add("email")
    with transaction.atomic():
        ask()
        assert len(outbox.rows()) == 1
        transaction.set_rollback(True)
    assert outbox.rows() == []


def test_a_deadline_handled_twice_makes_one_record_with_the_first_link(
    outbox, receiver, ask, settings
):
    outbox.add("email")
    outbox.add("webhook", url=f"http://{receiver.host}")
    approval_id = ask(priority="urgent")
    settings.WISHUB_BASE_URL = ""
    with later(minutes=16):
        decisions.enforce_deadlines()
        decisions.enforce_deadlines()
        announce(Approval.objects.get(pk=approval_id), "escalated")
        outbox.send()
    assert sorted(outbox.rows("reason")) == [("escalated",)] * 2 + [("opened",)] * 2
    assert [(post.json["type"], post.json["data"]["url"]) for post in receiver.posts] == [
        (f"approval.{why}", f"https://hub.example/inbox/{approval_id}")
        for why in ("opened", "escalated")
    ]


def test_without_an_address_the_message_says_what_to_set(outbox, mailbox, ask, settings):
    settings.WISHUB_BASE_URL = ""
    outbox.add("email")
    ask()
    outbox.send()
    assert "WISHUB_PUBLIC_URL" in mailbox.mails[0].get_content()


def test_a_channel_ignores_lower_priorities(outbox, ask):
    outbox.add("email", least_priority="high")
    ids = [ask(priority=priority) for priority in ("low", "normal", "high", "urgent")]
    assert outbox.rows("approval_id") == [(ids[2],), (ids[3],)]


def test_each_stage_tells_its_own_group(admin, outbox, mailbox, receiver, ask):
    first = person(admin, "approver", "first", groups=["legal"])
    person(admin, "approver", "second", groups=["finance"])
    outbox.add("email")
    outbox.add("webhook", url=f"http://{receiver.host}", group="finance")
    approval_id = ask()
    in_stages(approval_id, ("legal", 1), ("finance", 1))
    outbox.send()
    first.decide(approval_id, revision=2)
    outbox.send()
    assert [mail["To"] for mail in mailbox.mails] == ["first@example.org", "second@example.org"]
    assert [post.json["type"] for post in receiver.posts] == ["approval.next_stage"]
    assert outbox.rows("status", "cause")[0] == ("skipped", "superseded")


def test_admins_hear_of_a_dead_end(outbox, mailbox, ask):
    approval_id = ask()
    outbox.add("email")
    in_stages(approval_id, ("legal", 2))
    outbox.send()
    assert outbox.rows("recipient", "reason", "status") == [("admin", "dead_end", "sent")]
    assert "needs 2 from the group legal" in mailbox.mails[0].get_content()


def test_a_message_that_nobody_needs_any_more_is_skipped(admin, outbox, mailbox, ask):
    outbox.add("email")
    admin.decide(ask())
    person(admin, "operator", "leaver")
    ask()
    admin.patch("/people/leaver", roles=["viewer"])
    outbox.send()
    assert sorted(outbox.rows("recipient", "status", "cause")) == [
        ("admin", "sent", ""),
        ("admin", "skipped", "settled"),
        ("leaver", "skipped", "not_theirs"),
    ]
    assert len(mailbox.mails) == 1


def test_a_burst_is_two_mails_and_a_webhook_for_each(admin, outbox, mailbox, receiver, ask):
    outbox.add("email")
    outbox.add("webhook", url=f"http://{receiver.host}")
    ids = []
    for number in range(12):
        ids.append(ask(f"/{number}"))
        outbox.send()
    assert (len(mailbox.mails), len(receiver.posts)) == (1, 12)
    ask(priority="urgent")
    outbox.send()
    assert len(mailbox.mails) == 2
    admin.decide(ids[5])
    with later(seconds=61):
        outbox.send()
    assert len(mailbox.mails) == 3
    assert mailbox.mails[2]["Subject"].endswith("(and 9 more)")
    assert outbox.rows("status").count(("merged",)) == 9
    assert ("pending",) not in outbox.rows("status")


def test_retries_back_off_to_a_cap_and_never_give_up(outbox, stopped_mailbox, ask):
    outbox.add("email")
    ask()
    pauses = []
    for hour in range(11):
        with later(hours=hour):
            outbox.send()
            outbox.send()
            [row] = outbox.rows()
            pauses.append((datetime.fromisoformat(row["due_at"]) - timezone.now()).total_seconds())
    assert pauses == [2, 4, 8, 16, 32, 64, 128, 256, 300, 300, 300]
    assert (row["status"], row["cause"]) == ("pending", "unreachable")
    stopped_mailbox.start()
    with later(hours=12):
        outbox.send()
    assert outbox.rows("status", "attempts", "last_error") == [("sent", 12, "")]


def test_a_lease_keeps_a_second_sender_out_until_it_lapses(outbox, mailbox, ask):
    channel_id = uuid.UUID(outbox.add("email")["channel_id"])
    ask()
    lease = leases.take(channel_id)
    sending.send_due(channel_id)
    assert mailbox.mails == []
    with later(seconds=61):
        outbox.send()
    assert len(mailbox.mails) == 1
    assert not leases.renew(lease)


@pytest.mark.parametrize("removed", [False, True])
def test_a_channel_that_is_off_holds_its_messages(admin, outbox, mailbox, ask, removed):
    path = f"/notifications/channels/{outbox.add('email')['channel_id']}"
    ask()
    admin.patch(path, is_enabled=False)
    ask()
    outbox.send()
    assert outbox.rows("status") == [("pending",)]
    assert admin.request("POST", f"{path}/test").refusal == (409, "channel_off")
    admin.delete(path) if removed else admin.patch(path, is_enabled=True)
    outbox.send()
    assert outbox.rows("status", "cause") == [("skipped", "removed") if removed else ("sent", "")]
