"""Units through `wishub.client`."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from tests.serving.conftest import PICTURE, SCRIPT
from tests.support.api import eventually
from tests.support.reviewing import PIPED
from tests.support.units import document, skill_md
from wishub.client import AsyncHub, Hub, HubError, RunEnded, _rest
from wishub.client._socket import Socket


@pytest.fixture(params=["socket", "rest"])
def client(request, hub, live, monkeypatch):
    if request.param == "rest":
        real = Socket.open
        monkeypatch.setattr(Socket, "open", lambda url, key, **options: real(url, "x", **options))
    else:
        monkeypatch.setattr(_rest, "ROUTES", {"units.export": _rest.ROUTES["units.export"]})
    with Hub(hub.url, live.agent.key) as client:
        yield client


def test_search_load_save_and_rate(client, hub, live, tmp_path):
    (match,) = client.search_units("logs", namespace=live.name, kind="skill")
    assert client.search_units("logs", namespace=live.name, tags=["a", "b"]) == []
    with client.run("Tidy") as run:
        unit = run.load_unit(match["id"])
        live.revise()
        assert client.load_unit(live.ref).files == unit.files
    with pytest.raises(RunEnded):
        run.load_unit(live.ref)
    assert "Burn them." in client.load_unit(f"{live.name}/tidy-logs").text
    assert "Zip them." in client.load_unit(live.ref, version="1.0.0").text
    assert [e["version"] for e in hub.admin.get(f"/runs/{run.run_id}/units")["items"]] == ["1.0.0"]

    folder = unit.save(tmp_path)
    for path, content, executable in (
        ("scripts/run.sh", SCRIPT, True),
        ("图 #1%.png", PICTURE, False),
    ):
        assert (folder / path).read_bytes() == content
        assert os.access(folder / path, os.X_OK) == executable
    with pytest.raises(FileExistsError):
        unit.save(tmp_path)
    with pytest.raises(HubError, match="outside the folder"):
        replace(unit, name="other", files={"a": b"", "../../b": b""}).save(tmp_path)
    assert list(tmp_path.iterdir()) == [tmp_path / "tidy-logs"]

    client.rate_unit(unit, 4, "Fine.")
    (rating,) = hub.admin.get(f"/wisunits/{live.id}/ratings")["items"]
    assert (rating["version"], rating["score"], rating["comment"]) == ("1.0.0", 4, "Fine.")
    for missing in f"{live.name}:nothing", "..", "":
        with pytest.raises(HubError, match="There is no unit"):
            client.load_unit(missing)


def test_proposals(client, live, tmp_path):
    (tmp_path / "go").touch(0o755)
    files = {"go": tmp_path / "go", "a.png": PICTURE}
    new = client.propose_unit(skill_md("fresh"), files=files, namespace=live.name)
    own = client.load_unit(new["wisunit_id"])
    assert (new["status"], own.executables, own.files["a.png"]) == ("draft", {"go"}, PICTURE)

    text = {"description": f"Known to {live.name}.", "body": "Move the log to the archive."}
    known = live.add("archive-logs", **text)
    copy = client.propose_unit(skill_md("store-logs", **text), namespace=live.name)
    assert [each["wisunit_id"] for each in copy["duplicates"]] == [known]

    base = client.load_unit(live.ref)
    change = {
        "base": base,
        "files": {"scripts/run.sh": "true", "图 #1%.png": None},
        "note": "Less.",
    }
    live.admin.decide(client.propose_unit(**change)["approval_id"])
    changed = client.load_unit(live.ref)
    assert list(changed.files) == ["SKILL.md", "scripts/run.sh"]
    assert changed.executables == {"scripts/run.sh"}
    with pytest.raises(HubError) as stale:
        client.propose_unit(**change)
    assert stale.value.code == "CRUD_003"
    with pytest.raises(TypeError, match="base_version"):
        client.propose_unit(skill_md(), base_version="1.0.0")


def test_a_proposal_counts_for_its_run(client, hub, live):
    for number in range(3):
        with client.run("Write"):
            text = skill_md(f"piped-{number}", body=PIPED)
            client.propose_unit(text, namespace=live.name)
    path = f"/trust/{live.agent.name}"
    eventually(lambda: hub.admin.get(path)["factors"]["quality_score"] == 0)


def test_a_thread_that_belongs_to_no_run_must_name_one(hub, live):
    client = Hub(hub.url, live.agent.key)
    with client, client.run("One"), client.run("Two") as run, ThreadPoolExecutor() as threads:
        assert "run.load_unit" in str(threads.submit(client.load_unit, live.id).exception())
        assert threads.submit(run.load_unit, live.id).result().id == live.id


@pytest.mark.anyio
async def test_the_async_client_does_the_same(hub, live):
    async with AsyncHub(hub.url, live.agent.key) as client, client.run("Tidy") as run:
        (match,) = await client.search_units("logs", namespace=live.name)
        unit = await client.load_unit(match["id"])
        assert await run.load_unit(live.ref) == unit
        await client.rate_unit(unit, 5)
        proposed = await client.propose_unit(document=document(), namespace=live.name)
    assert proposed["status"] == "draft"
    assert hub.admin.get(f"/runs/{run.run_id}/units")["total"] == 1
    assert hub.admin.get(f"/wisunits/{live.id}/ratings")["total"] == 1
