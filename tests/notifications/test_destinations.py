import socket

import pytest

from apps.notifications import destinations
from apps.notifications.models import Channel

pytestmark = pytest.mark.once

# Only ever given to the pure function.
PUBLIC = "93.184.215.14"


@pytest.mark.parametrize(
    ("entries", "host", "address", "allowed"),
    [
        ("*", "a.example", PUBLIC, True),
        ("", "a.example", PUBLIC, False),
        ("*.example", "a.example", PUBLIC, True),
        ("*.example", "a.example.org", PUBLIC, False),
        ("a.example:8443", "a.example", PUBLIC, False),
        ("* a.example", "a.example", "10.0.0.1", False),
        ("*", "a.example", "127.0.0.1", False),
        ("*", "a.example", "::ffff:127.0.0.1", False),
        ("*", "a.example", "fe80::1", False),
        ("*", "a.example", "a.example", False),
        ("10.0.0.0/8", "a.example", "10.0.0.1", True),
        ("10.0.0.1:443", "a.example", "10.0.0.1", True),
        ("10.0.0.1:80", "a.example", "10.0.0.1", False),
    ],
)
def test_a_name_opens_public_addresses_alone(entries, host, address, allowed):
    assert destinations.allows(entries.split(), host, address, 443) is allowed


@pytest.mark.parametrize(("kind", "scheme"), [("webhook", "http"), ("chat", "json")])
def test_the_list_is_checked_on_saving_and_on_sending(
    admin, outbox, receiver, settings, kind, scheme
):
    def add(host):
        url = f"{scheme}://{host}:{receiver.server_port}/hush"
        return admin.request(
            "POST", "/notifications/channels", {"name": "n", "kind": kind, "url": url}
        )

    settings.WISHUB_WEBHOOK_HOSTS = ["*", "localhost"]
    for reply in (add("127.0.0.1"), add("localhost")):
        assert reply.refusal == (400, "address_not_allowed")
        assert "127.0.0.1" in reply.error["message"]
        assert "hush" not in reply.error["message"]
    assert not Channel.objects.exists()

    settings.WISHUB_WEBHOOK_HOSTS = [receiver.host]
    path = f"/notifications/channels/{add('127.0.0.1').data['channel_id']}"
    moved = admin.request(
        "PATCH", path, {"url": f"{scheme}://127.0.0.1:{receiver.server_port - 1}"}
    )
    assert moved.refusal == (400, "address_not_allowed")

    settings.WISHUB_WEBHOOK_HOSTS = ["*"]
    test = admin.post(f"{path}/test")
    outbox.send()
    (row,) = outbox.rows()
    assert (row["status"], row["cause"], receiver.posts) == ("failed", "not_allowed", [])
    assert "webhook_hosts" in row["last_error"]

    settings.WISHUB_WEBHOOK_HOSTS = ["127.0.0.0/8"]
    outbox.retry(test)
    outbox.send()
    assert [post.path for post in receiver.posts] == ["/hush"]


@pytest.mark.parametrize(("kind", "scheme"), [("webhook", "http"), ("chat", "json")])
def test_a_name_that_comes_to_point_elsewhere_is_not_followed(
    outbox, receiver, ask, settings, monkeypatch, kind, scheme
):
    resolve, leads_to = socket.getaddrinfo, ["127.0.0.2"]
    monkeypatch.setattr(socket, "getaddrinfo", lambda _host, *a, **k: resolve(leads_to[0], *a, **k))
    settings.WISHUB_WEBHOOK_HOSTS = ["moving.test", "127.0.0.2"]
    outbox.add(kind, url=f"{scheme}://moving.test:{receiver.server_port}")
    leads_to[0] = "127.0.0.1"
    ask()
    outbox.send()

    assert (outbox.rows("status", "cause"), receiver.posts) == ([("pending", "not_allowed")], [])
    # The guard holds for the sender alone.
    socket.create_connection(("127.0.0.1", receiver.server_port)).close()


def test_chat_follows_no_redirect(outbox, receiver, ask):
    outbox.add("chat", url=f"json://{receiver.host}/room")
    receiver.status = 307
    ask()
    outbox.send()

    assert [post.path for post in receiver.posts] == ["/room"]
