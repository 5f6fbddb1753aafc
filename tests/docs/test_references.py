"""What the manual names is there: pages, headings, routes, commands, settings and files."""

import re
from itertools import chain

import pytest
from django.conf import settings
from django.urls import URLResolver, get_resolver

from apps.approvals import handlers
from apps.gateway import probes
from tests.docs import checks, manual
from tests.docs.manual import PAGES, ROOT

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
# Answered before Django's routing.
OUTSIDE = ["/mcp", "/ws/v1", "/api/v1", *probes.PROBES]
NOT_ROUTES = re.compile(r"/($|\*|(bin|sbin|usr|opt|dev|tmp|w)\b)")
# Values that the manual puts in a route's place for an id.
EXAMPLES = {"medical", "finance", "legal", "education"}
PROTOCOLS = {1: 4, 2: 6, 3: 4, 4: 5, 5: 2, 6: 3, 7: 4, 8: 6, 9: 3, 10: 3}


def check_all(check, cases):
    """Reports every failure, so that one run shows what a change has made untrue."""
    found = []
    for page, case in cases:
        try:
            check(page, case)
        except Exception as error:
            found.append(f"{page}: {case}: {error!r:.200}")
    if found:
        pytest.fail("\n".join(found), pytrace=False)


def everywhere(find):
    return [(page, found) for page in PAGES for found in find(page)]


def test_links_lead_to_files_and_headings():
    def check(page, link):
        path, _, anchor = link.partition("#")
        target = ((ROOT / page).parent / path).resolve() if path else ROOT / page
        assert target.exists()
        assert not anchor or anchor in manual.anchors(str(target.relative_to(ROOT)))

    own = [(page, link) for page, link in everywhere(manual.links) if "://" not in link]

    check_all(check, own)


def test_the_index_lists_every_page():
    listed = {f"docs/{link.partition('#')[0]}" for link in manual.links("docs/README.md")}

    assert set(PAGES) - listed == {"README.md", "docs/README.md"}


def shape(path):
    path = re.sub(r"<[^>]+>|\{[^}]+\}", "*", path.partition("?")[0]).strip("/")
    return "/".join("*" if part in EXAMPLES else part for part in path.split("/"))


def routes():
    """Pairs of a method and a shape. An empty method stands for any."""
    # One-time links are named by how they start.
    found = {("", shape(path)) for path in (*OUTSIDE, "/set-up/")}

    def walk(patterns, prefix):
        for each in patterns:
            path = shape(prefix + str(each.pattern)).removeprefix("api/v1/")
            found.add(("", path))
            if isinstance(each, URLResolver):
                walk(each.url_patterns, prefix + str(each.pattern))
            elif prefix == "api/v1/":
                found.update((m, path) for m in METHODS if hasattr(each.callback.cls, m.lower()))

    walk(get_resolver().url_patterns, "")
    return found


def routes_named(page):
    """Each as the ways to read it.

    In "`GET`, `POST /a/b`, `/c`", both methods go with the first path. The second may be whole,
    or continue the first, or replace its end.
    """
    for passage in manual.passages(page):
        methods, earlier = [], ""
        for span in passage:
            method, path = re.fullmatch(rf"({'|'.join(METHODS)})? ?(.*)", span).groups("")
            methods += [method] if method else []
            if re.fullmatch(r"/\S*", path) and not NOT_ROUTES.match(path):
                path = shape(path.removeprefix("/api/v1/"))
                readings = [path]
                if earlier and not method:
                    readings += [f"{earlier}/{path}", f"{earlier.rpartition('/')[0]}/{path}"]
                for each in methods if method else [""]:
                    yield [(each, reading) for reading in readings]
                earlier = path if method else earlier
            if path:
                methods = []


def test_routes_exist():
    def check(page, readings):
        assert known & set(readings), "There is no such route."

    known, named = routes(), everywhere(routes_named)

    assert ("docs/protocols.md", [("DELETE", "wisunits/*")]) in named
    check_all(check, named)


def test_every_protocol_has_a_row_that_is_filled_in():
    text = (ROOT / "docs/protocols.md").read_text(encoding="utf-8")
    rows = [line.strip("| ").split(" | ") for line in text.splitlines() if re.match(r"\| \d", line)]

    numbers = [f"{group}.{n + 1}" for group, count in PROTOCOLS.items() for n in range(count)]
    assert [row[0] for row in rows] == numbers
    for number, _name, where, page, limit in rows:
        assert ("`" in where, "](" in page, bool(limit)) == (True, True, True), number


def test_commands_in_sentences_exist():
    def check(page, span):
        checks.command(span.split(), is_whole=False)

    ours = re.compile(r"(wishub|make|pip|python) ")
    named = [(page, span) for page, span in everywhere(manual.spans) if ours.match(span)]

    # That page's commands are an agent's.
    check_all(check, [case for case in named if case[0] != "docs/commands.md"])


def test_variables_exist():
    known = {setting.variable for setting in settings.WISHUB_SETTINGS.values()}
    sources = chain((ROOT / "wishub").rglob("*.py"), (ROOT / "tests/support").glob("*.py"))
    for source in *sources, ROOT / "tests/conftest.py", ROOT / "docker-compose.yml":
        known |= set(re.findall(r"WISHUB_\w+", source.read_text(encoding="utf-8")))

    def variables(page):
        return re.findall(r"WISHUB_\w*[A-Z0-9]\b", (ROOT / page).read_text(encoding="utf-8"))

    assert [(page, name) for page, name in everywhere(variables) if name not in known] == []


def test_numbered_error_codes_exist():
    sources = chain((ROOT / "apps").rglob("*.py"), (ROOT / "wishub").rglob("*.py"))
    code = re.compile(r"\b[A-Z_]+_\d{3}\b")
    known = {name for path in sources for name in code.findall(path.read_text(encoding="utf-8"))}
    named = [(page, span) for page, span in everywhere(manual.spans) if code.fullmatch(span)]

    assert [(page, name) for page, name in named if name not in known] == []


def test_files_of_the_repository_exist():
    ours = re.compile(r"(apps|benchmarks|examples|tests|wishub|\.ci)/[a-z_./0-9-]*")
    named = [(page, span) for page, span in everywhere(manual.spans) if ours.fullmatch(span)]

    assert [(page, path) for page, path in named if not (ROOT / path).exists()] == []


def test_every_app_is_in_the_architecture():
    apps = {path.parent.name for path in (ROOT / "apps").glob("*/__init__.py")}

    assert apps - set(manual.spans("docs/architecture.md")) == set()


def test_every_kind_of_request_is_explained():
    assert set(handlers._handlers) - set(manual.spans("docs/approvals.md")) == set()


@pytest.mark.needs("node")
def test_examples_are_well_formed():
    check_all(lambda page, block: checks.block(block), everywhere(manual.blocks))


@pytest.mark.parametrize(
    "command",
    [
        "wishub skill fetch x",
        "wishub serve --prot 1",
        "wishub backup",
        "wishub sync pin a b --namespace c --mode sideways",
        "WISHUB_THREADS=many wishub serve",
        "make nothing",
        "pip install '.[nothing]'",
        "python -m benchmarks.nothing",
        "python -m benchmarks.backup --nothing",
        "echo 'unclosed",
    ],
)
def test_a_wrong_command_is_noticed(command):
    example = manual.Block("page", 1, "sh", command, "not run")

    with pytest.raises(pytest.fail.Exception):
        check_all(lambda page, block: checks.block(block), [("page", example)])
