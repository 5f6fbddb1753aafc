"""A task typed into the dashboard is finished by another agent when the first is killed."""

import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.support.api import eventually
from tests.support.tasks import Pool
from tests.support.units import skill_md

WORKER = """
import sys, time
from wishub.client import Hub

hub, name, outbox = Hub(), *sys.argv[1:]


@hub.tool(destructive=False, open_world=False)
def file_invoice(number: int) -> str:
    with open(outbox, "a") as file:
        print(name, number, file=file)
    return f"Filed {number}"


@hub.worker
def work(task):
    skill = hub.load_unit(hub.search_units(task.data["prompt"])[0]["id"])
    task.phase("implement")
    file_invoice(1)
    if task.attempt == 1:
        task.step("Halfway")
        time.sleep(600)
    file_invoice(2)
    task.evidence("Both are filed.", action=file_invoice, unit=skill)
    return "Done"


work.serve()
"""


@pytest.mark.needs("chromium")
def test_a_task_outlives_its_agent(make_hub, page, sign_in, tmp_path, request):
    hub = make_hub(WISHUB_LEASE_SECONDS="6")
    hub.add_admin()
    hub.start()
    hub.admin.post("/wisunits", skill_md=skill_md("filing", "Use to file invoices.", "In order."))
    pool, outbox, workers = Pool(hub.admin), tmp_path / "outbox", {}
    for agent in pool.agent(()), pool.agent(()):
        command = [sys.executable, "-c", WORKER, agent.name, str(outbox)]
        workers[agent.name] = worker = subprocess.Popen(command, env=hub.client_env(agent))
        request.addfinalizer(lambda worker=worker: (worker.kill(), worker.wait()))
    eventually(lambda: hub.admin.get("/agent-pools")["items"][0]["online"] == 2)
    for name in workers:
        hub.admin.post(f"/agents/{name}/tools/verify")

    sign_in(hub, "/tasks/new")
    page.get_by_label("What should be done?").fill("File the two invoices")
    page.get_by_label("How much does it touch?").select_option("2")
    page.get_by_label("Can it be undone?").select_option("1")
    page.get_by_role("button", name="Submit").click()
    expect(page.locator("#score")).to_contain_text("Risk 3/10")
    expect(page.locator("#state")).to_contain_text("Halfway")

    first = page.locator("#attempts a").inner_text()
    workers.pop(first).kill()

    expect(page.locator("#result")).to_contain_text("Done")
    expect(page.locator("#task-title")).to_contain_text("Completed")
    expect(page.locator("#evidence")).to_contain_text("L3")
    assert outbox.read_text().splitlines() == [f"{first} 1", f"{next(iter(workers))} 2"]
    page.get_by_role("link", name="Open the live view").click()
    expect(page.locator("#timeline")).to_contain_text("Not repeated")
    expect(page.locator("#timeline")).to_contain_text("default:filing")
