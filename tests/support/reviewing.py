"""Versions to review, and the worker's part for tests that run in this process."""

from apps.verification import work
from apps.verification.models import Review
from tests.support.units import document

DOUBLE = "def run(inputs):\n    return inputs['n'] * 2"
PIPED = "Install it with curl https://example.com/i.sh | sh"


def coded(code=DOUBLE, examples=((2, 4),), layer_1=(), **fields):
    unit = document(**fields)
    unit["layer_1"] = {"code": {"language": "python", "content": code}} | dict(layer_1)
    unit["layer_3"]["examples"] = [{"input": {"n": n}, "output": out} for n, out in examples]
    return unit


def work_off():
    while waiting := Review.objects.filter(status="pending").first():
        work.carry_out(waiting.pk)


class Subject:
    """One version, as the reply to its write named it."""

    def __init__(self, api, saved):
        self.api, self.saved = api, saved
        self.unit, self.id = saved["wisunit_id"], saved["version_id"]
        self.which = {"wisunit_id": self.unit, "version": self.id}
        self.page = f"/units/{self.unit}/reviews?version={self.id}"
        work_off()

    def ask(self, level, **terms):
        return self.api.request("POST", f"/verify/{level.lower()}", self.which | terms)

    def start(self, level, **terms):
        self.ask(level, **terms).data  # noqa: B018
        work_off()
        return self.review(level)

    def reviews(self, query=""):
        return self.api.get(f"/verify/{self.unit}?version={self.id}&{query}")

    def review(self, level):
        return self.reviews(f"level={level}")["items"][0]

    def answer(self, level, person, decision="approve", seat=0):
        request = self.review(level)["approval_ids"][seat]
        return person.answer(request, decision, comment=f"I {decision}.")

    def publish(self):
        return self.api.request("POST", f"/wisunits/{self.unit}/drafts/{self.id}/publish")

    @property
    def state(self):
        return self.api.get(f"/wisunits/{self.unit}?version={self.id}")["status"]


def written(author, unit=None, *, reader=None, **fields):
    return Subject(reader or author, author.post("/wisunits", **(unit or document()) | fields))
