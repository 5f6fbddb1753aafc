import ipaddress
import json
import ssl
from datetime import UTC, datetime, timedelta

import pytest
from aiosmtpd.smtp import AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from standardwebhooks import Webhook, WebhookVerificationError

from apps.notifications.models import Channel
from tests.support.clock import later
from tests.support.hub import free_port


@pytest.fixture
def certificate(tmp_path):
    """A file with a key and a self-signed certificate for 127.0.0.1."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=test")
    host = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(days=1))
    signed = draft.add_extension(host, critical=False).sign(key, hashes.SHA256())
    pem, path = serialization.Encoding.PEM, tmp_path / "server.pem"
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path.write_bytes(private + signed.public_bytes(pem))
    return path


def question(run, text):
    run.agent.post(f"/runs/{run.id}/questions", key="k", question=text)


@pytest.mark.filterwarnings("ignore:Session.login_data")
@pytest.mark.parametrize("scheme", ["smtps", "smtp+starttls"])
def test_mail_checks_the_certificate_and_signs_in(
    outbox, stopped_mailbox, ask, settings, certificate, monkeypatch, scheme
):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate)
    stopped_mailbox.start(
        authenticator=lambda *given: AuthResult(
            success=given[-1].password == b"p@ss", handled=False
        ),
        auth_require_tls=False,
        **{"ssl_context" if scheme == "smtps" else "tls_context": context},
    )
    outbox.add("email")
    ask()
    causes = []
    for minutes, password in enumerate(["p%40ss", "wrong", "p%40ss"]):
        settings.WISHUB_SMTP_URL = f"{scheme}://hub:{password}@127.0.0.1:{stopped_mailbox.port}"
        with later(minutes=minutes):
            outbox.send()
        causes += outbox.rows("status", "cause")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert causes == [("pending", "tls"), ("pending", "sign_in"), ("sent", "")]


@pytest.mark.parametrize(
    ("url", "sender", "cause"),
    [
        ("", "", "no_server"),
        ("smtp://127.0.0.1:port", "", "bad_settings"),
        ("smtp://127.0.0.1:{}", "nobody", "bad_settings"),
        ("smtp+starttls://127.0.0.1:{}", "", "not_taken"),
    ],
)
def test_mail_waits_for_good_settings(outbox, mailbox, ask, settings, url, sender, cause):
    settings.WISHUB_SMTP_URL, settings.WISHUB_EMAIL_FROM = url.format(mailbox.port), sender
    outbox.add("email")
    ask()
    outbox.send()
    assert outbox.rows("status", "cause") == [("pending", cause)]
    assert mailbox.mails == []


def test_a_refused_mail_fails_and_a_retry_takes_the_corrected_address(admin, outbox, mailbox, ask):
    outbox.add("email")
    ask()
    mailbox.reply = "451 Later"
    outbox.send()
    assert outbox.rows("status") == [("pending",)]
    mailbox.reply = "550 No such mailbox"
    with later(minutes=1):
        outbox.send()
    [row] = outbox.rows()
    assert (row["status"], row["last_error"]) == ("failed", "The server refused the message. (550)")
    mailbox.reply = "250 OK"
    admin.patch("/people/admin", email="right@example.org")
    assert outbox.retry(row).data["status"] == "pending"
    with later(minutes=2):
        outbox.send()
    assert mailbox.mails[0].recipients == ["right@example.org"]
    assert outbox.retry(row).refusal == (409, "not_retryable")


@pytest.mark.parametrize(
    "text",
    ["好\r\nBcc: x@example.org\r\n\r\nhttps://x.example", "=?utf-8?q?a=0D=0ABcc:_x@example.org?="],
)
def test_agent_text_adds_no_header_line_or_link(outbox, mailbox, run, text):
    outbox.add("email")
    question(run, text)
    outbox.send()
    [mail] = mailbox.mails
    assert (mail.recipients, mail["Bcc"]) == (["admin@example.org"], None)
    assert "Bcc:" in mail["Subject"]
    assert "\n" not in mail["Subject"]
    assert mail.get_content().splitlines()[1].startswith("Agent: ")
    assert mail.get_content().count("://") == 1


def test_chat_gets_no_markup_mention_or_secret(outbox, receiver, run):
    token = "ghp_" + "Zk3vQ9xT1bLm7RcW5yHn2JdF8sPa4UeG6oXi"
    outbox.add("chat", url=f"json://{receiver.host}/room")
    outbox.add("webhook", url=f"http://{receiver.host}/hook")
    question(run, f"@everyone <!channel> *now* _so_ [here](https://x.example) my_tool {token}")
    outbox.send()
    posts = {post.path: post for post in receiver.posts}
    said = posts["/room"].json["message"]
    assert not set("@<>*[]") & set(said)
    assert "＠everyone ＜!channel＞ ＊now＊ ＿so＿" in said
    assert "my_tool" in said
    assert said.count("://") == said.count("https://hub.example/inbox/") == 1
    assert token.encode() not in posts["/room"].body + posts["/hook"].body


def test_a_webhook_is_signed_and_keeps_its_id_across_attempts(outbox, receiver, ask):
    secret = outbox.add("webhook", url=f"http://{receiver.host}")["secret"]
    approval_id = ask("/private/plans.txt")
    receiver.status = 503
    outbox.send()
    receiver.status = 200
    with later(minutes=1):
        outbox.send()
    first, second = receiver.posts
    assert first.headers["webhook-id"] == second.headers["webhook-id"]
    assert Webhook(secret).verify(second.body, second.headers)["data"]["approval_id"] == approval_id
    assert b"plans" not in second.body
    with pytest.raises(WebhookVerificationError):
        Webhook(secret).verify(second.body + b" ", second.headers)


@pytest.mark.parametrize(
    ("kind", "status", "outcome"),
    [
        ("webhook", 307, ("failed", "redirected")),
        ("webhook", 410, ("failed", "refused")),
        ("webhook", 429, ("pending", "not_taken")),
        ("chat", 307, ("pending", "not_taken")),
        ("chat", 404, ("failed", "refused")),
        ("chat", 500, ("pending", "not_taken")),
    ],
)
def test_what_a_status_leads_to(outbox, receiver, ask, kind, status, outcome):
    outbox.add(kind, url=f"{'json' if kind == 'chat' else 'http'}://{receiver.host}")
    ask()
    receiver.status = status
    outbox.send()
    assert outbox.rows("status", "cause") == [outcome]
    assert len(receiver.posts) == 1


def test_urls_and_secrets_appear_nowhere(admin, signed_in, outbox, receiver, ask, log):
    receiver.status = 500
    made = [
        outbox.add(kind, url=f"{scheme}://{host}/hush-hush")
        for kind, scheme in (("webhook", "http"), ("chat", "json"))
        for host in (receiver.host, f"127.0.0.1:{free_port()}")
    ]
    ask()
    outbox.send()
    assert outbox.rows("attempts") == [(1,)] * 4
    pages = ["/notifications", "/audit"]
    pages += [f"/admin/notifications/channel/{c['channel_id']}/change/" for c in made]
    replies = [signed_in.get(page) for page in pages]
    assert {reply.status_code for reply in replies} == {200}
    seen = log.getvalue() + json.dumps([outbox.rows(), admin.get("/notifications/channels")])
    seen += str(list(Channel.objects.values())) + "".join(reply.text for reply in replies)
    assert "hush-hush" not in seen
    assert made[0]["secret"] not in seen


def test_a_changed_secret_key_loses_no_message(outbox, receiver, ask, settings):
    outbox.add("webhook", url=f"http://{receiver.host}")
    ask()
    settings.SECRET_KEY = "another-key-altogether"
    outbox.send()
    assert outbox.rows("status", "cause") == [("pending", "wrong_key")]
