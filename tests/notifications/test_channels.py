import re

import pytest
from django.test import Client
from standardwebhooks import Webhook

from apps.audit.models import Event
from apps.notifications.models import Channel


@pytest.mark.parametrize(
    "fields",
    [
        {"kind": "webhook"},
        {"kind": "webhook", "url": "ftp://127.0.0.1/hush"},
        {"kind": "webhook", "url": "http://[hush"},
        {"kind": "webhook", "url": "http://127.0.0.1:99999/hush"},
        {"kind": "chat"},
        {"kind": "chat", "url": "nothing://hush"},
        {"kind": "chat", "url": "slack://hush"},
        {"kind": "chat", "url": "syslog://hush"},
        {"kind": "email", "url": "smtp://hush"},
        {"kind": "email", "group": "misspelt"},
    ],
    ids=str,
)
def test_a_bad_channel_is_refused_without_quoting_its_url(admin, fields, log):
    reply = admin.request("POST", "/notifications/channels", {"name": "n"} | fields)
    assert reply.refusal == (400, "invalid_request")
    assert "hush" not in reply.content.decode() + log.getvalue()
    assert not Channel.objects.exists()


def test_a_new_url_keeps_the_secret_and_every_change_is_audited(admin, outbox, receiver):
    made = outbox.add("webhook", url=f"http://{receiver.host}/old")
    path = f"/notifications/channels/{made['channel_id']}"
    receiver.status = 500
    test = admin.post(f"{path}/test")
    outbox.send()
    receiver.status = 200
    admin.patch(path, url=f"http://{receiver.host}/new")
    outbox.retry(test)
    outbox.send()
    post = receiver.posts[1]
    assert post.path == "/new"
    assert Webhook(made["secret"]).verify(post.body, post.headers)["type"] == "channel.test"
    admin.delete(path)
    assert Channel.objects.get().sealed == ""
    assert admin.get("/notifications/channels")["items"] == []
    events = Event.objects.filter(subject_type__in=["channel", "notification"]).order_by("id")
    kinds = [event.kind.partition(".")[2] for event in events]
    assert kinds == ["added", "tested", "failed", "changed", "retried", "sent", "removed"]


def test_a_test_mail_goes_to_whoever_asks(admin, outbox, mailbox):
    path = f"/notifications/channels/{outbox.add('email')['channel_id']}/test"
    assert admin.new_person("admin").request("POST", path).status == 400
    admin.post(path)
    outbox.send()
    assert [mail.recipients for mail in mailbox.mails] == [["admin@example.org"]]


def test_opening_a_link_decides_nothing(admin, signed_in, outbox, mailbox, ask):
    outbox.add("email")
    approval_id = ask()
    outbox.send()
    [path] = re.findall(r"https://hub\.example(\S+)", mailbox.mails[0].get_content())
    assert Client().get(path).url.startswith("/sign-in")
    assert signed_in.get(path).status_code == 200
    assert signed_in.get(f"{path}?decision=approve&revision=1").status_code == 200
    assert signed_in.get(f"{path}/decision?decision=approve&revision=1").status_code == 405
    assert admin.get(f"/approvals/{approval_id}")["status"] == "pending"


def test_the_page_says_when_no_mail_server_is_set(signed_in, settings):
    assert "WISHUB_SMTP_URL" in signed_in.get("/notifications").text
    settings.WISHUB_SMTP_URL = "smtp://127.0.0.1"
    assert "WISHUB_SMTP_URL" not in signed_in.get("/notifications").text


def test_a_channel_is_managed_on_the_page(signed_in, outbox, receiver):
    form = {"name": "Pager", "kind": "webhook", "url": f"http://{receiver.host}"}
    assert "whsec_" in signed_in.post("/notifications", form).text
    path = f"/notifications/channels/{Channel.objects.get().pk}"
    receiver.status = 404
    signed_in.post(f"{path}/test")
    outbox.send()
    page = signed_in.get("/notifications?status=failed").text
    assert "The server refused the message. (404)" in page
    signed_in.post(re.search(r'action="(\S+/retry)"', page)[1])
    assert outbox.rows("status") == [("pending",)]
    assert (
        "Switched off"
        in signed_in.post(f"{path}/change", {"is_enabled": "false"}, follow=True).text
    )
    assert "No channels yet" in signed_in.post(f"{path}/remove", follow=True).text
