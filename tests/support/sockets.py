import json
from contextlib import contextmanager

from websockets.sync.client import connect


class Socket:
    def __init__(self, connection):
        self.connection, self._sent, self._unread = connection, 0, []

    def send(self, topic, **payload):
        self._sent += 1
        message = {"message_id": self._sent, "type": "request", "topic": topic, "payload": payload}
        self.connection.send(json.dumps(message))
        return self._sent

    def take(self, wanted):
        while not (found := [message for message in self._unread if wanted(message)]):
            self._unread.append(json.loads(self.connection.recv(timeout=30)))
        self._unread.remove(found[0])
        return found[0]

    def reply_to(self, message_id):
        return self.take(lambda message: message["message_id"] == message_id)

    def ask(self, topic, **payload):
        return self.reply_to(self.send(topic, **payload))

    def notification(self, **having):
        def wanted(message):
            return (
                message["type"] == "notification" and having.items() <= message["payload"].items()
            )

        return self.take(wanted)["payload"]


@contextmanager
def open_socket(url, caller=None, **headers):
    if caller:
        headers["Authorization"] = f"Bearer {caller.key}"
    with connect(
        url, additional_headers=headers, proxy=None, max_size=None, max_queue=None
    ) as connection:
        yield Socket(connection)
