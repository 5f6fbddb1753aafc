"""A framework's agent as a worker's function."""

import pytest

from tests.adapters.conftest import no_telemetry  # noqa: F401
from tests.adapters.frameworks import ANSWER, FRAMEWORKS, Script
from tests.adapters.shop import Shop, refund

pytestmark = pytest.mark.once


@pytest.mark.parametrize("framework", FRAMEWORKS.values(), ids=FRAMEWORKS)
def test_a_later_attempt_is_told_the_result_and_repeats_nothing(framework, client, desk, serve):
    shop, script = Shop(), Script([refund()])
    agent = framework.gate(framework.agent(script, shop.tools), client)

    async def work(task):
        answer = await framework.awaited(agent, "Refund the order")
        if task.attempt == 1:
            raise OSError("The answer was lost")
        await task.evidence(action=task.last_action("refund"))
        return answer

    serve(client.worker(work))
    task = desk.submit()
    desk.decide(desk.pending(), "approve")
    task = desk.ended(task)

    assert (task["result"], task["attempts"], task["evidence"]["level"]) == (ANSWER, 2, 3)
    assert shop.ran == [("A", 10)]
    assert script.results[0].startswith("Refunded 10 on A.\nWisHub: an earlier attempt")
    assert [run["input_tokens"] for run in desk.runs()] == [40]
