import socket
import threading
import time
from contextlib import suppress
from unittest import mock

import pytest
from kombu.exceptions import OperationalError

from apps.notifications import tasks
from tests.support.api import eventually
from tests.support.tools import TOOLS


def stall(listener):
    """Takes a call and never ends its reply, which keeps the caller's timeout from firing."""
    connection = listener.accept()[0]

    def trickle():
        with connection, suppress(OSError):
            connection.sendall(b"HTTP/1.1 200 OK\r\nServer: ")
            while True:
                connection.sendall(b"x")
                time.sleep(0.5)

    threading.Thread(target=trickle, daemon=True).start()


def test_a_dead_mail_server_delays_no_decision_and_loses_no_message(
    make_hub, stopped_mailbox, receiver
):
    hub = make_hub(WISHUB_SMTP_URL=stopped_mailbox.url)
    hub.add_admin()
    hub.start()
    admin = hub.admin
    admin.patch("/people/admin", email="admin@example.org")
    run = admin.new_agent(TOOLS, level="confirm").start_run()

    def add(kind, **fields):
        return admin.post("/notifications/channels", name=kind, kind=kind, **fields)["channel_id"]

    def rows(channel_id, *names):
        items = admin.get(f"/notifications/deliveries?channel_id={channel_id}")["items"]
        return [tuple(row[name] for name in names) for row in reversed(items)]

    mail = add("email")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        # More servers that never answer than Celery has threads.
        hung = [add("webhook", url=f"http://127.0.0.1:{silent.getsockname()[1]}") for _ in range(5)]
        decided = run.propose("delete_file", {"path": "/a"})
        silent.settimeout(30)
        for _ in hung:
            stall(silent)
        eventually(lambda: rows(mail, "cause") == [("unreachable",)])
        admin.decide(decided["approval_id"])
        assert run.repeat(decided)["execute"]
        add("webhook", url=f"http://{receiver.host}")
        waiting = run.propose("refund", {"amount": 5})["approval_id"]
        eventually(lambda: receiver.posts)
        assert [rows(channel, "attempts") for channel in hung] == [[(0,), (0,)]] * 5
        eventually(lambda: rows(mail, "cause")[1] == ("unreachable",))
        hub.kill()
        if hub.worker:
            hub.worker.kill()
            hub.worker.wait()
            hub.worker = None

    # Spares the test the minute that the dead senders' leases would take to lapse.
    hub.sql("UPDATE notifications_channel SET leased_until = created_at")
    stopped_mailbox.start()
    hub.start()
    expected = [("skipped", "settled"), ("sent", "")]
    eventually(lambda: rows(mail, "status", "cause") == expected)
    [message] = stopped_mailbox.mails
    assert f"{hub.url}/inbox/{waiting}" in message.get_content()
    eventually(lambda: rows(hung[0], "cause") == [("settled",), ("unreachable",)])
    assert "Traceback" not in hub.log.read_text()


@pytest.mark.django_db(transaction=True)
def test_messages_go_while_the_broker_is_down(outbox, mailbox, ask):
    outbox.add("email")
    with mock.patch.object(tasks.deliver, "delay", side_effect=OperationalError):
        for priority in "low", "high":
            ask(priority=priority)
            tasks.send_due()
            for thread in threading.enumerate():
                if thread.name.startswith("wishub-channel-"):
                    thread.join()
    assert len(mailbox.mails) == 2
