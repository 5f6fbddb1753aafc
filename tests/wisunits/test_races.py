import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.units import publish, skill_md, upload


@pytest.fixture
def namespace():
    return f"race-{uuid.uuid4().hex[:8]}"


def together(call, items):
    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(call, items))


def test_of_many_updates_to_one_version_one_wins(hub, namespace):
    unit = publish(hub.admin, namespace=namespace)

    def update(number):
        body = {"updates": {"tags": [str(number)]}, "base_version": "1.0.0"}
        return hub.admin.request("PUT", f"/wisunits/{unit}", body).status

    assert Counter(together(update, range(10))) == {200: 1, 409: 9}


def test_updates_without_a_base_lose_nothing(hub, namespace):
    unit = publish(hub.admin, namespace=namespace)
    together(lambda n: hub.admin.put(f"/wisunits/{unit}", updates={"files": {n: n}}), "abcdef")
    assert len(hub.admin.get(f"/wisunits/{unit}")["stored_files"]) == 6


def test_writes_at_the_same_time_cannot_close_a_cycle(hub, namespace):
    ring = [publish(hub.admin, namespace=namespace) for _ in range(6)]

    def link(at):
        body = {"updates": {"layer_2": {"dependencies": [ring[at - 1]]}}}
        return hub.admin.request("PUT", f"/wisunits/{ring[at]}", body).status

    assert Counter(together(link, range(6))) == {200: 5, 400: 1}


def test_imports_at_the_same_time_make_one_unit(hub, namespace):
    results = together(lambda _: upload(hub.admin, {"SKILL.md": skill_md()}, namespace), range(6))
    assert Counter(result["status"] for (result,) in results) == {"imported": 1, "unchanged": 5}
