"""The connect screen's worker, pasted as it is."""

import os
import shlex
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.support.api import eventually


@pytest.mark.needs("chromium")
@pytest.mark.once
def test_it_does_a_first_task(make_hub, page, sign_in):
    hub = make_hub(production=False)
    hub.add_admin()
    hub.start()
    sign_in(hub, "/connect")
    page.get_by_label("Name").fill("Counter")
    page.get_by_label("Task worker").check()
    page.get_by_role("button", name="Create the agent").click()
    shown = page.locator(".snippet pre:visible")
    expect(shown).to_have_count(2)
    export, code = shown.all_inner_texts()
    variables = dict(word.split("=", 1) for word in shlex.split(export)[1:])

    with subprocess.Popen([sys.executable, "-c", code], env=os.environ | variables) as worker:
        try:
            page.locator(".review [name=tool]").check()
            page.get_by_role("button", name="Verify ticked tools and save").click()
            expect(page.get_by_text("Saved.")).to_be_visible()
            task = hub.admin.post("/tasks", agent_type="worker", task_data={"prompt": "Say hello"})
            path = f"/tasks/{task['task_id']}"
            eventually(lambda: hub.admin.get(path)["status"] == "completed")
            assert hub.admin.get(path)["result"] == {"words": 2}
        finally:
            worker.terminate()
