from concurrent.futures import ThreadPoolExecutor

import pytest

from apps.core.errors import TooMany
from apps.executions import holding
from tests.executions.units import call, unit
from tests.support.api import eventually


def test_waiting_callers_hold_no_request_thread(hub):
    """More of them wait than the server has threads, behind code that fills every slot."""
    agent = hub.admin.new_agent()
    slow, quick = unit(hub.admin, "import time\ntime.sleep(60)"), unit(hub.admin)
    blockers = [call(agent, slow, timeout=4, **{"async": True}).data for _ in range(4)]
    assert [each["status"] for each in blockers] == ["running"] * 4
    with ThreadPoolExecutor(12) as threads:
        replies = [threads.submit(call, agent, quick, {"n": n}) for n in range(12)]
        eventually(lambda: agent.get("/executions?status=pending")["total"] > 8)
    assert [reply.result().data["outputs"]["n"] for reply in replies] == list(range(0, 24, 2))
    for each in blockers:
        assert agent.get(f"/executions/{each['execution_id']}?wait=30")["error_code"] == "SKILL_004"
    assert agent.get("/executions")["total"] == 16


def test_a_full_queue_refuses_until_a_place_is_free(settings):
    settings.WISHUB_SANDBOX_SLOTS = 1
    places = [holding.Place() for _ in range(17)]
    try:
        assert [place.is_first_in_line for place in places[:2]] == [True, False]
        with pytest.raises(TooMany, match="16 executions"):
            holding.Place()
        places.pop().leave()
        places.append(holding.Place())
    finally:
        for place in places:
            place.leave()
