"""Every app keeps the same things in the same places."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# `core` defines the base classes, and the other two have pages and protocols of their own.
APPS = [
    path.parent
    for path in sorted(ROOT.glob("apps/*/apps.py"))
    if path.parent.name not in ("core", "dashboard", "gateway")
]
PLACES = {
    r"^class \w+\(models\.Model\)": r"models",
    r"^@admin\.register": r"admin",
    r"^ +@route\(": r"\w*api|api/\w+",
    r"^class \w+\((Input|Output|PageQuery)\)": r"serializers|\w+/serializers|api/inputs",
    r"^@shared_task": r"tasks",
    r"\b(sweeps|handlers)\.register": r"apps",
}
ELSEWHERE = {
    # The task and the moves that queue it call each other.
    "workflows/services/advancing",
}


@pytest.mark.parametrize("app", APPS, ids=lambda app: app.name)
def test_things_are_where_the_other_apps_have_them(app):
    for path in app.rglob("*.py"):
        module, source = path.relative_to(app).with_suffix("").as_posix(), path.read_text("utf-8")
        for thing, place in PLACES.items():
            if f"{app.name}/{module}" not in ELSEWHERE and re.search(thing, source, re.MULTILINE):
                assert re.fullmatch(place, module), f"{path} has {thing}"
    wiring = ast.parse((app / "apps.py").read_text("utf-8")).body
    assert not [node.name for node in wiring if isinstance(node, ast.FunctionDef)]
    assert (app / "admin.py").exists() == (app / "models.py").exists()
    assert any((ROOT / "tests" / app.name).glob("test_*.py"))
