import threading

import pytest

from apps.core import draining
from apps.runner import loop, turns
from tests.support.chat import Says, calls


@pytest.mark.once
def test_a_stopping_worker_leaves_the_task_to_another_between_steps(
    hosted, admin, model, monkeypatch
):
    monkeypatch.setattr(draining, "begun", threading.Event())

    def told_to_stop(body):
        draining.begun.set()
        return calls("search_registry", query="logs")

    model.will(told_to_stop, Says("Done."))
    task = admin.post("/tasks", agent_type="hosted", task_data={"prompt": "Look."})
    hosted.task_id = task["task_id"]
    turns.claim()
    loop.work_on(turns.due().get().pk)
    assert (len(model.requests), turns.due().get().status) == (1, "due")

    draining.begun.clear()
    done = hosted.work()
    assert (done["result"], done["attempts"]) == ({"answer": "Done."}, 1)
    assert (len(model.requests), len(hosted.actions())) == (2, 1)
