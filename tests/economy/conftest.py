import uuid

import pytest

from apps.audit import chain
from apps.configuration import in_force
from apps.economy.services import earning


class Bank:
    def __init__(self, admin):
        self.admin = admin

    def turn(self, on):
        self.admin.put("/settings/credits", value=on)
        in_force.refresh()

    def issue(self, account, amount):
        self.admin.post("/credits/issue", key=uuid.uuid4().hex, account=account, amount=amount)

    def person(self, amount=None):
        person = self.admin.new_person("operator")
        if amount:
            self.issue(person.name, amount)
        return person

    def balance(self, account):
        return self.admin.get(f"/credits/accounts/{account}")["balance"]

    def earned(self, account):
        """The balance, once authors have been paid."""
        chain.seal()
        while earning.step():
            pass
        return self.balance(account)

    def is_sound(self):
        return self.admin.get("/credits/check") == {"ok": True, "total": "0", "problems": []}


@pytest.fixture
def bank(admin):
    bank = Bank(admin)
    bank.turn(True)
    return bank
