"""From the demo's link to an edited call, and the same through a real MCP server."""

import asyncio
import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from mcp import Client, StdioServerParameters
from playwright.sync_api import expect

from tests.support.api import eventually

pytestmark = pytest.mark.needs("chromium", "node")


def call_tools(server, calls):
    async def session():
        async with Client(StdioServerParameters(**server)) as client:
            await client.list_tools()
            return [await client.call_tool(name, arguments) for name, arguments in calls]

    return asyncio.run(session())


@pytest.mark.once
def test_the_story(make_hub, page, filesystem_server, tmp_path):
    hub = make_hub(production=False)
    demo = hub.serve(hub.port, "demo")
    page.goto(eventually(lambda: re.search(r"http://\S+/sign-in/\S+", hub.log.read_text()))[0])

    # The demo agent's delete waits; its reads did not.
    page.locator("#needs-you").get_by_text("delete_files").click()
    page.get_by_role("button", name="Edit").click()
    paths = page.get_by_role("textbox", name="paths")
    spared, *doomed = paths.input_value().split("\n")
    paths.fill("\n".join(doomed))
    page.get_by_role("button", name="Approve edited").click()
    delete = page.locator(".call", has_text="delete_files")
    expect(delete).to_contain_text("Succeeded")
    expect(delete).to_contain_text("Edited")
    expect(page.locator(".call", has_text="list_files").last).to_contain_text("ran alone")
    folder = hub.folder / "data" / "demo" / "shared-folder"
    on_disk = {str(path.resolve()) for path in folder.rglob("*")}
    assert spared in on_disk
    assert len(doomed) == 2
    assert on_disk.isdisjoint(doomed)
    page.get_by_role("button", name="Run the demo again").click()
    expect(page.locator("#running")).to_contain_text("Tidy the shared folder")

    # The connect screen, with its snippet pasted into an MCP client.
    workspace = tmp_path.resolve() / "workspace"
    workspace.mkdir()
    notes = workspace / "notes.txt"
    notes.write_text("0")
    page.get_by_role("link", name="Connect an agent").click()
    page.get_by_label("Name").fill("Files")
    page.get_by_label("Workspace").fill(str(workspace))
    page.get_by_role("button", name="Create the agent").click()
    server = json.loads(page.locator("[data-kind=mcp] pre").inner_text())["mcpServers"]["files"]
    assert server["args"][:2] == ["mcp-proxy", "--"]
    server["args"][2:] = [*filesystem_server, str(tmp_path.resolve())]
    with ThreadPoolExecutor(1) as client:
        try:
            client.submit(call_tools, server, []).result(60)
            expect(page.locator(".review")).to_have_count(14)
            expect(page.locator("[name=level][value=confirm]")).to_be_checked()
            page.get_by_role("button", name="Verify ticked tools and save").click()
            expect(page.get_by_text("Saved.")).to_be_visible()

            reads = [("read_text_file", {"path": str(notes)})] * 20
            edits = [
                (
                    "edit_file",
                    {"path": str(notes), "edits": [{"oldText": f"{n}", "newText": f"{n + 1}"}]},
                )
                for n in range(10)
            ]
            results = client.submit(call_tools, server, reads + edits).result(60)
            assert not any(result.is_error for result in results)
            assert notes.read_text() == "10"

            outside, chosen = tmp_path.resolve() / "outside.txt", workspace / "chosen.txt"
            move = [("move_file", {"source": str(notes), "destination": str(outside)})]
            moving = client.submit(call_tools, server, move)
            page.goto(f"{hub.url}/inbox")
            page.locator("#queue").get_by_text("move_file").click()
            expect(page.locator("form.request")).to_contain_text("outside the workspace")
            page.get_by_role("button", name="Edit").click()
            page.get_by_role("textbox", name="destination").fill(str(chosen))
            page.get_by_role("button", name="Approve edited").click()
            assert not moving.result(60)[0].is_error
        finally:
            demo.terminate()
    assert (chosen.read_text(), outside.exists(), notes.exists()) == ("10", False, False)
