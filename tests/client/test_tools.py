"""Definitions and conversions, which need no hub."""

import dataclasses
import json
import subprocess
import sys
from datetime import date
from pathlib import Path
from typing import Annotated, Literal

import jsonschema
import pytest
from pydantic import BaseModel, Field

from wishub.client import BadKey, Hub, HubError
from wishub.client._paths import resolve_links
from wishub.client._values import MAX_BODY_BYTES, encode, reportable


class Address(BaseModel):
    city: str


def test_importing_the_client_and_the_proxy_loads_no_server_code():
    program = (
        "import sys, wishub.client, wishub.client._proxy.main, wishub.cli.proxy, wishub.demo.agent;"
        "import wishub.demo.archivist;"
        "print(*{name.split('.')[0] for name in sys.modules})"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()

    assert "wishub" in loaded
    assert not {"django", "apps", "celery", "channels", "rest_framework"} & set(loaded)


def test_the_definition_comes_from_the_function():
    hub = Hub()

    @hub.tool(name="ship", destructive=False, open_world=True)
    def ship_parcel(
        to: "Address",
        weight: Annotated[float, Field(gt=0, description="In kg")],
        speed: Literal["slow", "fast"] = "slow",
        on: date = None,  # noqa: RUF013
    ) -> "OnlyKnownToTypeCheckers":  # noqa: F821
        """Ship a parcel."""

    [definition] = hub.definitions()
    schema = definition["inputSchema"]
    valid = jsonschema.Draft202012Validator(schema).is_valid

    assert (definition["name"], definition["description"]) == ("ship", "Ship a parcel.")
    assert definition["annotations"] == {"destructiveHint": False, "openWorldHint": True}
    assert schema["required"] == ["to", "weight"]
    assert schema["properties"]["weight"]["description"] == "In kg"
    assert "default" not in schema["properties"]["speed"]
    assert "default" not in schema["properties"]["on"]
    assert valid({"to": {"city": "Oslo"}, "weight": 1})
    assert not valid({"to": {}, "weight": 1})
    assert not valid({"to": {"city": "Oslo"}, "weight": 1, "other": 1})
    assert ship_parcel.__name__ == "ship_parcel"


class Login(BaseModel):
    default: str = "nested-secret"
    port: int = 22


def test_no_default_that_holds_text_is_announced():
    hub = Hub()

    @hub.tool
    def fetch(
        login: Login,
        token: str = "plain-secret",
        headers: dict[str, list[str]] = {"Cookie": ["listed-secret"]},  # noqa: B006
        force: bool = True,
    ): ...

    schema = hub.definitions()[0]["inputSchema"]
    nested = schema["$defs"]["Login"]["properties"]
    assert "secret" not in json.dumps(schema)
    assert schema["properties"]["force"]["default"] is True
    assert (nested["port"]["default"], nested["default"]["type"]) == (22, "string")


async def later_undo(result, path): ...


@pytest.mark.parametrize("undo", [lambda path: None, lambda result, file: None, later_undo])
def test_an_undo_that_could_not_be_called_is_refused_when_decorated(undo):
    with pytest.raises(TypeError, match="The undo of touch"):
        Hub().tool(lambda path: None, name="touch", undo=undo)


def opaque(process: subprocess.Popen): ...
def method(self, path: str): ...
def generator(path: str):
    yield path


@pytest.mark.parametrize(
    ("function", "reason"),
    [(opaque, "'process'"), (method, "bound method"), (generator, "generator")],
)
def test_what_cannot_be_gated_is_refused_when_decorated(function, reason):
    with pytest.raises(TypeError, match=reason):
        Hub().tool(function)


def test_a_misspelt_hint_is_an_error():
    with pytest.raises(TypeError, match="readonly"):
        Hub().tool(readonly=True)


def test_a_missing_key_or_a_bad_address_is_named_before_anything_runs(monkeypatch):
    monkeypatch.delenv("WISHUB_KEY", raising=False)

    with pytest.raises(BadKey, match="WISHUB_KEY"):
        Hub().tool(lambda: pytest.fail("ran"), name="anything")()
    with pytest.raises(HubError, match="must look like"):
        Hub("no scheme", "key").tool(lambda: pytest.fail("ran"), name="anything")()


def test_any_output_becomes_storable_json():
    @dataclasses.dataclass
    class Page:
        rows: object

    class Hostile:
        def __repr__(self):
            raise RuntimeError

    rows, loop = iter([1, 2]), []
    loop.append(loop)

    plain = reportable(
        {
            1: (Path("/a"), date(2026, 1, 2), Address(city="Oslo")),
            "odd": [float("nan"), "a\0\ud800", b"\xff"],
            "loop": loop,
            "page": Page(rows),
        }
    )

    assert json.loads(encode(plain)) == plain
    assert plain["1"] == ["/a", "2026-01-02", {"city": "Oslo"}]
    assert plain["odd"] == ["nan", "a\ufffd\ufffd", "\ufffd"]
    assert plain["loop"] == ["…"]
    assert list(rows) == [1, 2]
    assert reportable(Hostile()) == "<Hostile>"


@pytest.mark.parametrize("kind", ["control characters", "rows"])
def test_a_huge_output_is_cut_but_stays_above_what_the_hub_keeps(kind):
    output = [{"id": "语" * 10}] * 1_000_000 if kind == "rows" else "\x01" * 9_000_000

    assert 256 * 1024 < len(encode(reportable(output)).encode()) < MAX_BODY_BYTES


def test_only_paths_through_links_are_resolved(tmp_path, monkeypatch):
    (tmp_path / "real" / "deep").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "real" / "deep")
    monkeypatch.chdir(tmp_path)
    new, back = f"{tmp_path}/link/new.txt", f"{tmp_path}/link/../x"
    arguments = {"a": [{"b": new}, back], "c": f"{tmp_path}/real/../y", "d": "link", "e": "/\0"}

    absolute = {new: f"{tmp_path}/real/deep/new.txt", back: f"{tmp_path}/real/x"}
    assert resolve_links(arguments, relative=False) == absolute
    assert resolve_links(arguments, relative=True) == absolute | {"link": f"{tmp_path}/real/deep"}
