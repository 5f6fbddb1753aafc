import smtplib
import ssl
from contextlib import closing, suppress
from email.headerregistry import Address
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import format_datetime
from urllib.parse import unquote, urlsplit

from django.conf import settings
from django.utils.encoding import punycode

from apps.notifications.messages import Message
from apps.notifications.models import Cause
from apps.notifications.transports import TIMEOUT_SECONDS, NotSent

_PORTS = {"smtp": 25, "smtps": 465, "smtp+starttls": 587}


def send(message: Message) -> None:
    if not settings.WISHUB_SMTP_URL:
        raise NotSent(Cause.NO_SERVER)
    try:
        _hand_over(_compose(message))
    except smtplib.SMTPRecipientsRefused as error:
        raise _refusal(next(iter(error.recipients.values()))[0]) from None
    except smtplib.SMTPDataError as error:
        raise _refusal(error.smtp_code) from None
    except (smtplib.SMTPAuthenticationError, smtplib.SMTPSenderRefused) as error:
        # The fault is in the settings, so every message waits for them to be put right.
        raise NotSent(Cause.SIGN_IN, error.smtp_code) from None
    except smtplib.SMTPResponseException as error:
        raise NotSent(Cause.NOT_TAKEN, error.smtp_code) from None
    except smtplib.SMTPNotSupportedError:
        raise NotSent(Cause.NOT_TAKEN, "STARTTLS, AUTH or SMTPUTF8 is not offered") from None
    except ssl.SSLError as error:
        raise NotSent(Cause.TLS, type(error).__name__) from None
    except OSError as error:
        raise NotSent(Cause.UNREACHABLE, type(error).__name__) from None


def _compose(message: Message) -> EmailMessage:
    subject, body = message.as_text()
    mail = EmailMessage(SMTP.clone(cte_type="7bit"))
    sender = _sender()
    mailbox, _at, domain = message.address.rpartition("@")
    mail["From"] = sender
    mail["To"] = f"{mailbox}@{punycode(domain)}"
    mail["Subject"] = subject
    mail["Date"] = format_datetime(message.delivery.created_at)
    # The same on every attempt, so that a mailbox can drop a repeat.
    mail["Message-ID"] = f"<{message.delivery.pk.hex}@{sender.domain}>"
    mail["Auto-Submitted"] = "auto-generated"
    mail.set_content(body)
    return mail


def _sender() -> Address:
    default = f"WisHub <wishub@{urlsplit(settings.WISHUB_PUBLIC_URL).hostname or 'localhost'}>"
    header = SMTP.header_factory("From", settings.WISHUB_EMAIL_FROM or default)
    found: tuple[Address, ...] = getattr(header, "addresses", ())
    if len(found) != 1 or not found[0].domain:
        raise NotSent(Cause.BAD_SETTINGS)
    return found[0]


def _hand_over(mail: EmailMessage) -> None:
    url = urlsplit(settings.WISHUB_SMTP_URL)
    try:
        port = url.port or _PORTS[url.scheme]
    except ValueError:
        raise NotSent(Cause.BAD_SETTINGS) from None
    if not url.hostname:
        raise NotSent(Cause.BAD_SETTINGS)
    # smtplib checks no certificate unless it is given a context.
    server = (
        smtplib.SMTP_SSL(
            url.hostname, port, timeout=TIMEOUT_SECONDS, context=ssl.create_default_context()
        )
        if url.scheme == "smtps"
        else smtplib.SMTP(url.hostname, port, timeout=TIMEOUT_SECONDS)
    )
    with closing(server):
        if url.scheme == "smtp+starttls":
            server.starttls(context=ssl.create_default_context())
        if url.username:
            server.login(unquote(url.username), unquote(url.password or ""))
        server.send_message(mail)
        # The message is taken, and a bad goodbye must not send it again.
        with suppress(OSError):
            server.quit()


def _refusal(code: int) -> NotSent:
    if code >= 500:
        return NotSent(Cause.REFUSED, code, for_good=True)
    return NotSent(Cause.NOT_TAKEN, code)
