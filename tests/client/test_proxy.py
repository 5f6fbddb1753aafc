"""The proxy between the real MCP client and real servers, in both protocol generations."""

import asyncio
import json
import threading

import mcp_types as types
import pytest
from mcp import MCPError

from tests.cli.wire import Wire, without_websockets
from tests.client.proxied import connect, text_of, verify
from tests.support.api import eventually

pytestmark = [pytest.mark.anyio, pytest.mark.once]
generations = pytest.mark.parametrize("mode", ["legacy", "auto"], ids=["handshake", "2026"])


async def waiting(desk, call):
    task = asyncio.ensure_future(call)
    return task, await asyncio.to_thread(desk.pending)


@pytest.mark.needs("node")
async def test_the_filesystem_server_asks_only_outside_the_workspace(
    desk, filesystem_server, tmp_path
):
    note, outside = desk.workspace / "note.txt", tmp_path / "outside.txt"
    note.write_text("version 0")
    (desk.workspace / "link").symlink_to(tmp_path)
    async with connect(desk, [*filesystem_server, str(tmp_path)]) as client:
        await verify(desk, 14)

        for number in range(10):
            edits = [{"oldText": f"version {number}", "newText": f"version {number + 1}"}]
            await client.call_tool("edit_file", {"path": str(note), "edits": edits})
            await client.call_tool("list_directory", {"path": str(desk.workspace)})
            read = await client.call_tool("read_text_file", {"path": str(note)})
            assert text_of(read) == f"version {number + 1}"
        assert [each["approval_id"] for each in desk.actions()] == [None] * 30

        for path in (outside, desk.workspace / "link" / outside.name):
            write = client.call_tool("write_file", {"path": str(path), "content": "x"})
            call, approval = await waiting(desk, write)
            desk.decide(approval, "reject", comment="Stay inside")
            result = await call
            assert result.is_error
            assert "Stay inside" in text_of(result)
        assert not outside.exists()

        move = {"source": str(note), "destination": str(outside)}
        edited = move | {"destination": str(tmp_path / "edited.txt")}
        call, approval = await waiting(desk, client.call_tool("move_file", move))
        desk.decide(approval, "modify", arguments=edited)
        result = await call

    assert not result.is_error
    assert "edited the call to move_file" in text_of(result)
    assert (tmp_path / "edited.txt").read_text() == "version 10"
    assert not outside.exists()
    assert desk.run()["status"] == "succeeded"


@generations
async def test_edit_rejection_feedback_and_progress(desk, server, mode):
    async with connect(desk, server.command, mode=mode) as client:
        await verify(desk)
        assert (client.protocol_version >= "2026") == (mode == "auto")

        call, approval = await waiting(desk, client.call_tool("erase", {"what": "all"}))
        desk.decide(approval, "reject", comment="Too much")
        result = await call
        assert result.is_error
        assert "Too much" in text_of(result)

        seen = []

        async def on_progress(progress, total, message):
            seen.append((progress, total))

        slowly = client.call_tool("erase_slowly", {"what": "some"}, progress_callback=on_progress)
        call, approval = await waiting(desk, slowly)
        desk.control("feedback", message="Go gently")
        desk.decide(approval, "modify", arguments={"what": "one"})
        result = await call
        assert "Go gently" in text_of(result)
        assert 'It ran with {"what": "one"}' in text_of(result)
        await asyncio.to_thread(eventually, lambda: seen and seen[-1][0] == seen[-1][1])
        assert len(seen) >= 4
        assert [value for value, _ in seen] == list(range(len(seen)))

        assert text_of(await client.call_tool("fail")) == "It broke."

    assert server.calls() == [["erase_slowly", {"what": "one"}], ["fail", {}]]
    assert [each["status"] for each in desk.actions()] == ["rejected", "succeeded", "failed"]


@generations
async def test_a_redefined_tool_asks_again(desk, server, mode):
    async with connect(desk, server.command, mode=mode) as client:
        await verify(desk)
        big = {"text": "word " * 40_000}
        assert json.loads(text_of(await client.call_tool("echo", big))) == big
        await client.call_tool("redefine_echo")

        call = asyncio.ensure_future(client.call_tool("echo"))
        approval = await asyncio.to_thread(desk.pending)
        assert "new_tool" in desk.actions()[-1]["risk"]["triggers"]
        desk.decide(approval, "approve")

        assert not (await call).is_error


async def test_a_continuation_keeps_its_approval_and_a_forged_one_does_not(desk, server):
    async def sure(context, params):
        return types.ElicitResult(action="accept", content={})

    async with connect(desk, server.command, hold=1, elicitation_callback=sure) as client:
        await verify(desk)
        arguments = {"what": "all"}
        await client.call_tool("erase_if_sure", arguments)
        desk.decide(desk.pending(), "modify", arguments={"what": "one"})
        first = await client.session.call_tool(
            "erase_if_sure", arguments, allow_input_required=True
        )
        answers = {"sure": types.ElicitResult(action="accept", content={})}

        async def proceed(arguments, state):
            return await client.call_tool(
                "erase_if_sure", arguments, input_responses=answers, request_state=state
            )

        forged = await asyncio.gather(
            proceed({"what": "other"}, first.request_state), proceed(arguments, "invented")
        )
        real = await proceed(arguments, first.request_state)
        replayed = await proceed(arguments, first.request_state)

    assert all("has not run" in text_of(each) for each in [*forged, replayed])
    assert "edited the call" in text_of(real)
    assert server.calls() == [["erase_if_sure", {"what": "one"}]]
    assert desk.actions()[0]["status"] == "succeeded"


async def test_a_client_that_gives_up_after_five_seconds_joins_by_retrying(desk, server):
    async with connect(desk, server.command, hold=4) as client:
        await verify(desk)

        first = await client.call_tool("erase", {"a": 1, "b": 2}, read_timeout_seconds=5)
        approval = desk.pending()
        assert first.is_error
        assert "has not run" in text_of(first)
        assert approval["approval_id"] in text_of(first)

        desk.decide(approval, "approve")
        assert server.calls() == []
        retry = await client.call_tool("erase", {"b": 2, "a": 1}, read_timeout_seconds=5)
        assert not retry.is_error

        # The approval is used up, so the same call asks again.
        call, approval = await waiting(desk, client.call_tool("erase", {"a": 1, "b": 2}))
        desk.decide(approval, "reject", comment="Once was enough")
        assert (await call).is_error

    assert server.calls() == [["erase", {"a": 1, "b": 2}]]


@generations
async def test_a_cancelled_call_is_withdrawn_or_passed_on(desk, server, mode):
    async with connect(desk, server.command, mode=mode) as client:
        await verify(desk)

        held, _ = await waiting(desk, client.call_tool("erase"))
        held.cancel()
        await asyncio.to_thread(desk.wait_for_actions, "cancelled")

        running = asyncio.ensure_future(client.call_tool("hang"))
        await asyncio.to_thread(eventually, server.calls)
        running.cancel()
        await asyncio.to_thread(desk.wait_for_actions, "cancelled", "failed")
        await asyncio.to_thread(eventually, lambda: len(server.calls()) == 2)

    assert server.calls() == [["hang", {}], ["hang ended", {}]]


@generations
async def test_a_person_takes_over_an_idle_client_and_then_stops_it(desk, server, mode):
    async with connect(desk, server.command, mode=mode) as client:
        await verify(desk)
        names = {"names": ["WISHUB_KEY", "SERVER_SETTING"]}
        environment = json.loads(text_of(await client.call_tool("environment", names)))
        assert environment == {"WISHUB_KEY": None, "SERVER_SETTING": "kept"}

        desk.control("take_over", message="My turn")
        desk.control("call", tool="erase", arguments={"what": "by hand"})
        await asyncio.to_thread(desk.wait_for_actions, "succeeded", "succeeded")
        desk.control("hand_back", message="Erased it myself")
        told = text_of(await client.call_tool("echo"))
        assert "Erased it myself" in told
        assert "by hand" in told

        desk.control("stop")
        for _ in range(2):
            assert "stopped" in text_of(await client.call_tool("echo"))

    assert [name for name, _ in server.calls()] == ["environment", "erase", "echo"]
    assert desk.run()["status"] == "stopped"


async def test_a_slow_report_holds_up_the_next_call_but_not_its_own_result(hub, desk, server):
    released = threading.Event()

    def hold_results(data):
        if b"/result HTTP" in data:
            released.wait()
        return without_websockets(data)

    with Wire(hub, hold_results) as wire:
        desk.environment["WISHUB_URL"] = wire.url
        async with connect(desk, server.command) as client:
            await verify(desk)
            await client.call_tool("echo")
            asyncio.get_running_loop().call_later(0.5, released.set)
            await client.call_tool("echo")

    kinds = [event["kind"] for event in desk.events()]
    steps = [kind for kind in kinds if kind in ("action.proposed", "action.succeeded")]
    assert steps == ["action.proposed", "action.succeeded"] * 2


async def test_a_server_that_dies_fails_the_run_and_leaves_its_call_unknown(desk, server):
    async with connect(desk, server.command) as client:
        await verify(desk)
        held, _ = await waiting(desk, client.call_tool("erase"))

        with pytest.raises(MCPError, match="server exited"):
            await client.call_tool("crash")
        with pytest.raises(MCPError, match="has not run"):
            await held

    desk.wait_for_actions("cancelled", "unknown")
    assert desk.run()["status"] == "failed"


def undoable(name):
    return {"undo": {"tool": "erase", "arguments": {"what": name}}}


def erased(server):
    return [arguments["what"] for name, arguments in server.calls() if name == "erase"]


@generations
async def test_a_rollback_after_a_stop_reaches_an_idle_server(desk, server, mode):
    async with connect(desk, server.command, mode=mode) as client:
        await verify(desk)
        for name in "ab":
            await client.call_tool("echo", undoable(name))
        desk.control("stop", message="Not today")
        assert "Not today" in text_of(await client.call_tool("echo"))

        desk.control("rollback")
        await asyncio.to_thread(eventually, lambda: len(erased(server)) == 2)

    assert erased(server) == ["b", "a"]


async def test_the_next_proxy_serves_the_undos_of_an_earlier_one(desk, server):
    async with connect(desk, server.command) as client:
        await verify(desk)
        await client.call_tool("echo", undoable("a"))
    await asyncio.to_thread(eventually, lambda: desk.run()["status"] == "succeeded")
    desk.control("rollback")

    async with connect(desk, server.command) as client:
        await client.call_tool("echo")
        assert await asyncio.to_thread(eventually, lambda: erased(server)) == ["a"]


async def test_a_stop_switch_holds_every_call_until_it_is_released(desk, server):
    async with connect(desk, server.command) as client:
        await verify(desk)
        # First with no run to stop, then with one.
        for number, reason in enumerate(["Incident", "Another incident"]):
            desk.halt(reason)
            for _ in range(2):
                refused = await client.call_tool("echo", {"halted": True})
                assert refused.is_error
                assert reason in text_of(refused)
            desk.release()
            assert not (await client.call_tool("echo", {"number": number})).is_error

    assert server.calls() == [["echo", {"number": 0}], ["echo", {"number": 1}]]
