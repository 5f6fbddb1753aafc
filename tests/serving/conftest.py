import uuid

import pytest

from tests.support.units import skill_md, upload

SCRIPT, PICTURE = b"#!/bin/sh\r\necho tidy\r\n", b"\x89PNG\0\xff"


class Shelf:
    """A namespace with one skill, which only `agent` and admins may read."""

    def __init__(self, admin, agent=None, **settings):
        self.admin, self.agent = admin, agent or admin.new_agent()
        # Also a word that nothing else on a shared hub says.
        self.name = f"shelf{uuid.uuid4().hex[:8]}"
        admin.post("/namespaces", name=self.name, readers=[f"agent:{self.agent.name}"], **settings)
        self.ref = f"{self.name}:tidy-logs"
        self.id = self.add("tidy-logs", {"scripts/run.sh": SCRIPT, "图 #1%.png": PICTURE})

    def add(self, name, files=(), **text):
        text = {"description": f"Use when logs pile up in {self.name}."} | text
        files = {"SKILL.md": skill_md(name, **text)} | dict(files)
        (result,) = upload(self.admin, {f"{name}/{p}": c for p, c in files.items()}, self.name)
        assert result["status"] == "imported", result
        return result["wisunit_id"]

    def revise(self, body="Burn them.", name="tidy-logs"):
        updates = {"skill_md": skill_md(name, body=body)}
        return self.admin.put(f"/wisunits/{self.id}", updates=updates)["version"]

    def set(self, **settings):
        self.admin.patch(f"/namespaces/{self.name}", **settings)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def shelf(admin):
    return Shelf(admin)


@pytest.fixture
def live(hub):
    """A shelf on the running hub."""
    return Shelf(hub.admin)
