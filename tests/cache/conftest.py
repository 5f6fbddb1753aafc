import uuid
from collections import Counter

import pytest
import redis

from apps.cache import stats, stores, upkeep, write_back
from apps.cache.stores.remote import Link
from tests.support import parts


@pytest.fixture(autouse=True)
def servers(monkeypatch, tmp_path):
    """Empty cache levels. `servers(n)` makes this process server n, with an L1 of its own."""
    if parts.PRODUCTION:
        first = stores.production(Link(redis.Redis.from_url(parts.REDIS), uuid.uuid4().hex))
    else:
        first = stores.embedded(tmp_path / "cache")
    made = {0: first}

    def act_as(number):
        if number not in made:
            own = {"L1": stores.embedded(tmp_path).at["L1"]}
            made[number] = stores.Stores(first.at | own, first.link)
        monkeypatch.setattr(stores, "current", lambda: made[number])
        return made[number]

    act_as(0)
    monkeypatch.setattr(stats, "_counts", Counter())
    monkeypatch.setattr(write_back, "_held", {})
    # The thread that an earlier test started cannot see this one's transaction.
    monkeypatch.setattr(upkeep, "tick", lambda: None)
    return act_as
