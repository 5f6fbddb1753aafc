import json
import re
from html.parser import HTMLParser

import pytest
from django.contrib import admin as django_admin
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from apps.accounts.models import User
from apps.dashboard.urls import urlpatterns
from apps.search.models import Entry, Segment, Vector
from tests.support import areas
from tests.support.routes import World
from tests.support.tools import TOOLS, tool

HTML = "\"'><blink onclick=x>{{ 7|add:1 }}</textarea></title>"
EVERYONE = {"viewer", "operator", "approver", "admin"}
OPEN = "sign-in-sso sign-in-sso-callback sign-in-code sign-in sign-in-link sign-out set-up language"
ALLOWED = [
    (
        EVERYONE,
        "GET",
        "home inbox inbox-decided request runs run action agents agent audit audit-export",
    ),
    ({"operator", "admin"}, "GET", "connect agent-connect"),
    (
        {"operator", "admin"},
        "POST",
        "connect agent-connect agent-change agent-keys agent-revoke demo-start",
    ),
    (
        {"operator", "admin"},
        "POST",
        "request-decide inbox-decide-many run-control run-watch action-resolve",
    ),
    (EVERYONE, "GET", "rules rule rule-new rules-export grants insights"),
    ({"operator", "admin"}, "GET", "run-rollback"),
    ({"operator", "admin"}, "POST", "run-rollback run-review halt"),
    ({"operator", "approver", "admin"}, "POST", "grant-revoke"),
    ({"admin"}, "POST", "rule rule-new agent-level notifications"),
    ({"admin"}, "POST", "channel-change channel-remove channel-test delivery-retry"),
    (EVERYONE, "GET", "units unit unit-compare unit-file unit-export unit-relations graph-export"),
    (EVERYONE, "GET", "namespaces duplicates duplicate migrations cache"),
    ({"operator", "admin"}, "GET", "unit-new unit-edit unit-upload"),
    ({"operator", "admin"}, "POST", "unit-new unit-edit unit-edit-file unit-upload unit-manage"),
    ({"operator", "admin"}, "POST", "unit-relate namespaces duplicate-review"),
    ({"operator", "admin"}, "POST", "migration-run migration-rollback"),
    ({"admin"}, "GET", "people person notifications"),
    (
        {"admin"},
        "POST",
        "people person person-password person-keys person-revoke agent-authorise audit-verify",
    ),
    *(line for area in areas.every() for line in area.PAGES),
]


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.names = set()
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.names |= {tag, *(name for name, _value in attributes)}


def test_every_page_with_every_role(admin, agent):
    world = World(admin, agent)
    ids = world.path_ids("agents.revoke_key") | world.ids | {"name": world.ids["person"]}
    approval = f"{ids['approval_id']}:1"
    form = {"decision": "approve", "revision": 1, "approval": approval, "roles": "viewer"}
    patterns = {pattern.name: pattern.pattern for pattern in urlpatterns}
    listed = {name for _who, _method, names in ALLOWED for name in names.split()}
    assert listed | set(OPEN.split()) == patterns.keys()
    clients = {role: Client() for role in [*EVERYONE, "nobody"]}
    for role in EVERYONE:
        clients[role].force_login(User.objects.get(username=admin.new_person(role).name))
    clients["agent"] = Client(headers={"Authorization": f"Bearer {agent.key}"})

    for who, method, names in ALLOWED:
        for name in names.split():
            own = ids | world.ids_for.get(name, {})
            path = reverse(name, kwargs={key: own[key] for key in patterns[name].converters})
            query = {"path": "SKILL.md"} if name == "unit-file" else {}
            for role, client in clients.items():
                with transaction.atomic():
                    response = (
                        client.get(path, query) if method == "GET" else client.post(path, form)
                    )
                    transaction.set_rollback(True)
                status = response.status_code
                if role not in EVERYONE:
                    assert response.url.startswith("/sign-in"), (name, role)
                elif role not in who:
                    assert status == 403, (name, role)
                else:
                    assert status == 200 if method == "GET" else status not in (403, 500), (
                        name,
                        role,
                    )


def test_a_decision_needs_the_csrf_token(admin, run):
    client = Client(enforce_csrf_checks=True)
    client.force_login(User.objects.get())
    path = f"/inbox/{run.propose('delete_file')['approval_id']}/decision"
    assert client.post(path, {"decision": "approve", "revision": 1}).status_code == 403
    assert client.get(path).status_code == 405


def test_agent_text_stays_text_on_every_page(signed_in, admin):
    hostile = tool(HTML, {HTML: {}}, required=[HTML]) | {"description": HTML}
    agent = admin.new_agent([hostile], level="auto", workspaces=[f"/{HTML}"])
    admin.patch(f"/agents/{agent.name}", agent_name=HTML)
    agent.put(f"/agents/{agent.name}/tools", tools=[hostile | {"title": HTML}])
    run = agent.start_run(title=HTML, task_type=HTML)
    for kind in "step", "plan", "reasoning", "log":
        run.note(kind, text=HTML, data={HTML: HTML})
    arguments = {HTML: HTML, "paths": [f"/x/{HTML}"], "edits": [{"oldText": HTML, "newText": ""}]}
    done, *_alike = (run.propose(HTML, arguments, rationale=HTML) for _ in range(3))
    admin.decide(
        done["approval_id"], "modify", arguments={HTML: [HTML]}, comment=HTML, grant={"hours": 1}
    )
    run.report(
        run.repeat(done), output=HTML, error=HTML, undo={"tool": HTML, "arguments": arguments}
    )
    agent.post(f"/runs/{run.id}/questions", key="q", question=HTML, options=[HTML])
    agent.post(f"/runs/{run.id}/hand-over", reason=HTML)
    pages = ["/", "/inbox", "/inbox/decided", "/runs", f"/runs/{run.id}", "/agents", "/audit"]
    pages += [
        f"/agents/{agent.name}",
        f"/agents/{agent.name}/connect",
        f"/actions/{done['action_id']}",
    ]
    pages += [f"/inbox/{approval['approval_id']}" for approval in admin.get("/approvals")["items"]]
    admin.post("/rules", name=HTML, effect="deny", tool=HTML, condition=json.dumps(HTML) + ' == ""')
    pages += ["/rules", "/grants", "/insights", f"/runs/{run.id}/rollback"]
    pages += [f"/admin/runs/action/{done['action_id']}/change/", "/admin/runs/run/"]

    for page in pages:
        html = signed_in.get(page).content.decode()
        assert "&lt;blink" in html, page
        assert not {"blink", "onclick"} & Tags(html).names, page


def test_invisible_characters_are_spelled_out(signed_in, run):
    action = run.propose("delete_file", {"path": "/work/\u202etxt.exe"})
    assert ">U+202E<" in signed_in.get(f"/inbox/{action['approval_id']}").content.decode()


@pytest.mark.parametrize(
    "page", ["/", "/inbox", "/inbox/decided", "/runs", "/agents", "/audit", "run"]
)
def test_a_page_takes_as_many_queries_however_much_it_lists(signed_in, admin, run, page):
    def queries(more):
        for _ in range(more):
            admin.new_agent(TOOLS).start_run().propose("delete_file")
            admin.decide(run.propose("delete_file")["approval_id"])
            run.report(run.propose("read_file"))
            ended = run.agent.start_run()
            ended.report(ended.propose("read_file"), ok=False)
            ended.finish()
        with CaptureQueriesContext(connection) as captured:
            signed_in.get(f"/runs/{run.id}" if page == "run" else page)
        return len(captured)

    assert queries(2) == queries(5)


def test_the_editors_fields_change_only_what_was_typed(signed_in, run):
    arguments = {
        "path": "/a",
        "text": "\none\n",
        "dos": "a\r\nb",
        "big": 10**30,
        "list": ["a", "b"],
    }
    action = run.propose("delete_file", arguments)
    path = f"/inbox/{action['approval_id']}/decision"
    typed = ["/b", "\r\none\r\n", '"a\\r\\nb"', str(10**30), "b\r\n"]
    form = {"decision": "approve", "revision": 1, "editor": "fields"}
    form |= {f"argument-{index}": text for index, text in enumerate(typed)}

    refused = signed_in.post(path, form | {"argument-3": "1,"}, headers={"HX-Request": "true"})
    assert (refused.status_code, refused.content[:4]) == (400, b"big:")
    signed_in.post(path, form)

    assert run.repeat(action)["arguments"] == arguments | {"path": "/b", "list": ["b"]}


def test_a_request_shows_the_earlier_edit_of_its_tool(signed_in, admin, run):
    first = run.propose("refund", {"amount": 500})
    admin.decide(first["approval_id"], "modify", arguments={"amount": 50})
    html = signed_in.get(f"/inbox/{run.propose('refund', {'amount': 500})['approval_id']}").text
    assert "amount: 50<" in html
    assert "repeats a call" in html


def test_a_long_run_is_paged_without_gaps(signed_in, run):
    for number in range(70):
        run.note("log", text=f"line-{number}.")
    newest = signed_in.get(f"/runs/{run.id}").text
    earlier = signed_in.get(f"/runs/{run.id}" + re.search(r"\?before=\d+", newest)[0]).text
    assert re.findall(r"line-(\d+)", newest + earlier) == [str(n) for n in reversed(range(70))]


def test_changing_your_own_password_needs_the_current_one(signed_in):
    form = {"current": "wrong", "password": "a-long-new-password"}
    assert signed_in.post("/people/admin/password", form).status_code == 400


def test_the_django_admin_shows_everything_and_edits_nothing(signed_in, admin, agent):
    world = World(admin, agent)
    for name in "runs.ask", "runs.control", "people.add", "halts.throw", "cache.set":
        (agent if name == "runs.ask" else admin).request(*world.request(name))
    for area in areas.every():
        getattr(area, "rows", lambda world: None)(world)
    Segment.objects.create(first=0, last=0, entries=0, postings=0)
    Vector.objects.create(entry=Entry.objects.first(), model="m", signs=b"", values=b"")
    for model in django_admin.site._registry:
        listing = f"/admin/{model._meta.app_label}/{model._meta.model_name}/"
        row = f"{listing}{model.objects.first().pk}/"
        for page in listing, f"{listing}?q=a", f"{row}change/":
            assert signed_in.get(page).status_code == 200, page
        for page in f"{listing}add/", f"{row}change/", f"{row}delete/":
            assert signed_in.post(page).status_code == 403, page


def test_an_admin_action_goes_through_the_service(signed_in, run):
    signed_in.post("/admin/runs/run/", {"action": "stop", "_selected_action": run.id})
    assert (run.events()[-1]["kind"], run.events()[-1]["actor"]) == ("run.stopped", "admin")


def test_a_nul_in_an_address_gets_the_error_page(client):
    for address in "/agents/a%00", "/agents?q=%00":
        response = client.get(address)
        assert (response.status_code, response["Content-Type"]) == (400, "text/html; charset=utf-8")
        assert "may not hold NUL characters" in response.text
    chinese = {"Accept-Language": "zh-hans"}
    assert "不能包含 NUL" in client.get("/%00", headers=chinese).text
    assert "NUL characters" in client.get("/api/v1/%00", headers=chinese).json()["error"]["message"]
