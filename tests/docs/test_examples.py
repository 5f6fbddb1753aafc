"""Runs the manual's examples from the Markdown itself. docs/development.md has the rules."""

import pytest

from tests.docs import manual
from tests.docs.reader import Reader, programs
from tests.docs.scenes import SCENES
from tests.support.chat import ChatServer
from tests.support.hub import Hub, free_port
from wishub import client

pytestmark = pytest.mark.once

NEEDS = {"docs/grpc.md": "grpcurl", "docs/mcp-proxy.md": "node", "README.md": "node"}


@pytest.fixture(scope="module")
def model():
    with ChatServer() as server:
        yield server


@pytest.fixture(scope="module")
def manual_hub(tmp_path_factory, model):
    """Not the shared `hub`, since the examples change rules and settings."""
    settings = {"WISHUB_GRPC_PORT": str(free_port()), "WISHUB_EGRESS_HOSTS": "127.0.0.1"}
    hub = Hub(tmp_path_factory.mktemp("hub"), production=False, **settings, **model.env)
    try:
        hub.add_admin()
        hub.start()
        yield hub
        assert "Traceback" not in hub.log.read_text(), hub.log.read_text()
    finally:
        hub.close()


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[pytest.mark.needs(NEEDS[page])] if page in NEEDS else [])
        for page in manual.PAGES
        if any(block.is_to_run for block in manual.blocks(page))
    ],
)
def test_the_examples_of_a_page_work(page, manual_hub, tmp_path, tmp_path_factory, request):
    path = programs(tmp_path_factory.getbasetemp() / "programs")
    reader = Reader(page, manual_hub, tmp_path, path, request.getfixturevalue("monkeypatch"))
    try:
        if scene := SCENES.get(page):
            scene(reader, request.getfixturevalue)
        reader.run_the_rest()
    finally:
        for value in reader.names.values():
            if isinstance(value, client.Hub):
                value.close()


def test_what_is_left_out_says_why():
    for page in manual.PAGES:
        for block in manual.blocks(page):
            leaves_out = block.is_shell and not all(may_run for _, may_run in block.statements)
            due = "not run" if not block.is_to_run else "partly run" if leaves_out else ""
            advice = f"the comment <!-- {due}: REASON -->" if due else "no comment, since it is run"
            assert block.mark == due, f"{block} needs {advice}"


def test_every_scene_has_its_page():
    assert set(SCENES) <= set(manual.PAGES)
