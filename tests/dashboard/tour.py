"""Every page in each language, as this process answers it: empty, full and failing."""

import io
import re
import time
from dataclasses import dataclass, field
from unittest import mock

import pyotp
from django.db import OperationalError, transaction
from django.test import Client
from django.urls import resolve, reverse
from django.utils import timezone

from apps.accounts import sign_in, two_factor
from apps.accounts.models import User
from apps.approvals.models import Approval
from apps.audit import chain
from apps.backups import selectors as backups
from apps.dashboard.urls import urlpatterns
from tests.dashboard import scenes
from tests.support.api import Api
from tests.support.forms import form_at
from tests.support.hub import PASSWORD
from tests.support.routes import World
from tests.support.tools import TOOLS
from tests.support.units import skill_md, zipped

LANGUAGES = ENGLISH, CHINESE = "en", "zh-hans"
_HTMX = {"HX-Request": "true"}
_SEED = "A" * 32
_WORKFLOW = """workflow: {name: W, steps: [
    {step_id: a, agent_type: test}, {step_id: b, agent_type: test, depends_on: [a]}]}"""
_TYPED = re.compile(r'<(?:textarea|input(?! type="(?:hidden|check|radio|file)))[^>]* name="(.*?)"')


@dataclass
class View:
    """A page's responses by language, and perhaps the replies to the form sent to `action`."""

    name: str
    path: str
    pages: dict
    action: str = ""
    replies: dict = field(default_factory=dict)

    @property
    def is_refusal(self):
        return (self.replies or self.pages)[ENGLISH].status_code == 400


class Tour:
    def __init__(self, admin):
        self.views, self.refusals, self.templates, self.sent = {}, {}, set(), []

        def send(method, path, content, headers):
            self.sent.append(content)
            return admin._send(method, path, content, headers)

        self.admin, self.client = Api(send, admin.key, admin.name), Client()
        self.client.force_login(User.objects.get(username=admin.name))
        self.client.raise_request_exception = False

    def fetch(self, path, form=None, *, client=None, headers=None, languages=LANGUAGES):
        """The response in each language. Whatever it changes is rolled back."""
        client, responses = client or self.client, {}
        for language in languages:
            send = client.get if form is None else client.post
            with transaction.atomic():
                given = {"Accept-Language": language} | (headers or {})
                responses[language] = response = send(path, form, headers=given)
                transaction.set_rollback(True)
            self.templates |= {template.name for template in response.templates}
            for value in (form or {}).values():
                getattr(value, "seek", lambda start: None)(0)
        return responses

    def visit(self, name, path, form=None, *, status=200, **options):
        pages = self.fetch(path, form, **options)
        assert pages[ENGLISH].status_code == status, (name, pages[ENGLISH].text)
        self.views[name] = View(name, path, pages)

    def submit(self, on, action, status=200, *, client=None, **form):
        """Sends a form of the view `on`, as htmx does."""
        page = self.views[on]
        form = form_at(page.pages[ENGLISH].text, action) | form
        replies = self.fetch(action, form, client=client, headers=_HTMX)
        assert replies[ENGLISH].status_code == status, (action, replies[ENGLISH].text)
        name = f"{on}-{action.rpartition('/')[2]}-{status}"
        self.views[name] = View(name, page.path, page.pages, action, replies)

    def go(self):
        self.routes("-empty")
        self.ways_in()
        self.failures()
        world = self.fill()
        self.routes("", world)
        self.forms(world)
        self.refuse_every_form()
        self.banners()
        return self

    def fill(self):
        agent = self.admin.new_agent(TOOLS, level="confirm", workspaces=["/work"])
        shown = [page for scene in scenes.EVERY for page in scene(self.admin)]
        world = World(self.admin, agent)
        chain.seal()
        waiting = Approval.objects.filter(status="pending").order_by("-created_at")
        oldest = dict(waiting.values_list("kind", "pk"))
        shown += [(f"request-{kind}", f"/inbox/{pk}") for kind, pk in oldest.items()]
        for name, path in shown:
            self.visit(name, path)
        return world

    def routes(self, suffix, world=None):
        """Each route that answers GET with a page. Without a world, those that need no id."""
        ids = {}
        if world:
            ids = world.path_ids("agents.revoke_key") | world.ids | {"name": self.admin.name}
        for route in urlpatterns:
            wanted = route.pattern.converters
            if route.name.startswith(("sign-", "set-up")) or (wanted and not world):
                continue
            own = ids | world.ids_for.get(route.name, {}) if world else {}
            path = reverse(route.name, kwargs={key: own[key] for key in wanted})
            path += "?path=SKILL.md" if route.name == "unit-file" else ""
            pages = self.fetch(path)
            status = pages[ENGLISH].status_code
            assert status in (200, 302, 405), (route.name, status)
            if status == 200 and pages[ENGLISH]["Content-Type"].startswith("text/html"):
                self.views[route.name + suffix] = View(route.name + suffix, path, pages)

    def ways_in(self):
        visitor = Client()
        self.visit("sign-in", "/sign-in", client=visitor)
        wrong = {"username": "admin", "password": "wrong"}
        self.visit("sign-in-refused", "/sign-in", wrong, client=visitor, status=401)
        self.visit("sign-in-link-spent", "/sign-in/spent", client=visitor, status=404)
        with mock.patch.object(sign_in, "check_set_up_link"):
            self.visit("set-up", "/set-up/token", client=visitor)
        name = self.admin.new_person("viewer", password=PASSWORD).name
        user, code = User.objects.get(username=name), pyotp.TOTP(_SEED).now()
        own = {"secret": _SEED, "code": code, "current": PASSWORD}
        pages = {}
        for language in LANGUAGES:
            # Turning it on replaces the session, and the rollback then loses the new one.
            (client := Client()).force_login(user)
            pages |= self.fetch("/two-factor", own, client=client, languages=[language])
        self.views["recovery-codes"] = View("recovery-codes", "/two-factor", pages)
        two_factor.turn_on(user, secret=_SEED, code=code)
        visitor.post("/sign-in", {"username": name, "password": PASSWORD})
        client.force_login(User.objects.get(username=name))
        self.visit("person-viewer", f"/people/{name}", client=client)
        spare = pyotp.TOTP(_SEED).at(int(time.time()) + 30)
        self.submit("person-viewer", "/two-factor/change", client=client, code=spare, do="renew")
        self.visit("sign-in-code", "/sign-in/code", client=visitor)
        self.visit(
            "sign-in-code-refused", "/sign-in/code", {"code": "1"}, client=visitor, status=401
        )

    def failures(self):
        self.visit("400", "/audit/export?since=never", status=400)
        self.visit("403", "/sign-in", {}, client=Client(enforce_csrf_checks=True), status=403)
        self.visit("404", "/nowhere", status=404)
        for status, error in (500, RuntimeError), (503, OperationalError):
            with mock.patch.object(backups, "unsettled", side_effect=error):
                self.visit(str(status), "/runs", status=status)

    def forms(self, world):
        unit = world.ids["ref"]
        self.visit("migrations-of-a-unit", f"/migrations?wisunit_id={unit}")
        patch = '[{"op": "add", "path": "/layer_2/metadata/y", "value": 1}]'
        self.submit("migrations-of-a-unit", "/migrations/run", patch=patch, intent="dry_run")
        self.submit("rule-new", "/rules/new", name="N", effect="deny", intent="preview")
        self.submit("unit", f"/units/{unit}/integrity")
        (file := io.BytesIO(zipped({"SKILL.md": skill_md(), "b/SKILL.md": ""}))).name = "a.zip"
        self.submit("unit-upload", "/units/upload", files=file)
        key = {
            "action": "rotate",
            "_selected_action": world.path_ids("agents.revoke_key")["key_id"],
        }
        self.visit("keys-rotated", "/admin/agents/agentkey/", key)
        self.client.cookies.pop("messages")
        self.submit("audit", "/audit/verify")
        self.submit("credits", "/credits/check")
        self.submit("credits", "/credits/transfer", 400, amount="many")
        self.submit("rates", "/credits/rates/convert", from_currency="CREDIT", to_currency="USD")
        self.submit("person", "/people/admin/keys")
        self.submit(
            "person",
            "/people/admin/check",
            permission="read",
            kind="agent",
            resource=world.ids["agent_id"],
        )
        self.submit("retention", "/system/retention/preview", scope="person", target="admin")
        self.submit(
            "notifications",
            "/notifications",
            name="N",
            kind="webhook",
            url="http://127.0.0.1:9/never-sent",
        )
        self.submit("workflow-new", "/workflows/new", command="check", source=_WORKFLOW)

    def refuse_every_form(self):
        """Keeps the Chinese reply to each form with a wrong value wherever one can be typed."""
        tried = set()
        for view in [*self.views.values()][::-1]:
            html = view.pages[ENGLISH].text
            for action, inner in re.findall(r'(?s)hx-post="(.*?)"(.*?)</form>', html):
                typed = _TYPED.findall(inner)
                button = re.findall(r'<button[^>]* name="(\w+)" value="(\w+)"', inner)[-1:]
                shape = resolve(action.partition("?")[0]).url_name, *button
                if not typed or shape in tried:
                    continue
                tried.add(shape)
                untouched = form_at(f'<form action="{action}"{inner}', action)
                for wrong in "", "{ 错":
                    form = untouched | dict(button) | dict.fromkeys(typed, wrong)
                    reply = self.fetch(action, form, headers=_HTMX, languages=[CHINESE])[CHINESE]
                    assert reply.status_code < 500, (action, form)
                    if reply.status_code >= 400:
                        self.refusals[f"{shape} with {wrong!r}"] = reply.text

    def banners(self):
        self.admin.post("/halts", reason=scenes.LONG)
        restored = {"runs": 1200, "tasks": 3, "backup_made_at": timezone.now()}
        with mock.patch.object(backups, "unsettled", return_value=restored):
            self.visit("home-halted", "/")
