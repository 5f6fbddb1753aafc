"""The extras and the examples."""

import importlib
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.once

EXAMPLES = Path(__file__).parents[2] / "examples"
PACKAGES = {"openai_agents": "agents", "langchain": "langgraph", "pydantic_ai": "pydantic_ai"}


def test_the_client_loads_no_framework():
    program = "import sys, wishub.client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "wishub.client" in loaded
    assert not {*PACKAGES.values(), "langchain_core"} & set(loaded)


@pytest.mark.parametrize("adapter", PACKAGES)
def test_a_missing_extra_is_named(adapter, monkeypatch):
    for name in list(sys.modules):
        if name.partition(".")[0] == PACKAGES[adapter]:
            monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.delitem(sys.modules, f"wishub.client.{adapter}")
    monkeypatch.delitem(sys.modules, f"wishub.client._adapters.{adapter}")

    with pytest.raises(ImportError, match=rf"^.*'wishub\[{adapter.replace('_', '-')}\]'$"):
        importlib.import_module(f"wishub.client.{adapter}")


@pytest.mark.parametrize("adapter", PACKAGES)
def test_the_example(adapter, environment, desk, later, monkeypatch, capsys):
    # In this process, since importing a framework again takes longer than all its tests.
    monkeypatch.setattr(sys, "argv", ["example"])
    example = later(runpy.run_path, str(EXAMPLES / f"refunds_{adapter}.py"), run_name="__main__")
    desk.decide(desk.pending(), "approve")
    desk.decide(desk.pending(), "modify", arguments={"order": "A-101", "dollars": 25})
    example.result()

    output = capsys.readouterr().out
    assert "scripted" in output
    assert "Refunded 25 dollars on A-101." in output
