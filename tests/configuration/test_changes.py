from datetime import timedelta
from decimal import Decimal

import pytest
from click.testing import CliRunner
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from apps.approvals.models import Approval
from apps.configuration import in_force
from apps.configuration.models import Override
from apps.evolution.models import Evolution
from apps.evolution.services import work
from apps.runs.models import Action
from apps.wisunits.models import Unit
from tests.support.api import eventually
from tests.support.evolving import Flawed
from tests.support.tools import TOOLS
from wishub import startup
from wishub.cli.settings import settings as command


@pytest.fixture
def change(admin, django_capture_on_commit_callbacks):
    def change(key, value=None, domain=""):
        with django_capture_on_commit_callbacks(execute=True):
            if value is None:
                return admin.delete(f"/settings/{key}?domain={domain}")
            return admin.put(f"/settings/{key}", value=value, domain=domain)

    return change


def test_a_domain_goes_before_the_hub_and_each_change_is_audited(admin, agent, change, settings):
    def held():
        return settings.WISHUB_DEADLINE_SECONDS["low"], in_force.value(key, "test")

    key = "deadline_low_seconds"
    assert change(key, 60)["source"] == "global"
    assert change(key, "5", "test")["source"] == "domain"
    change(key, 5, "test")
    assert held() == (60, 5)
    (own,) = admin.get(f"/settings/WISHUB_{key.upper()}")["domains"]
    assert (own["domain"], own["value"], own["changed_by"]) == ("test", 5, "admin")
    assert change(key)["source"] == "default"
    assert held() == (259200, 5)
    change(key, domain="test")
    assert held() == (259200, 259200)

    events = admin.get("/audit?kind=setting")["items"][::-1]
    assert [(e["kind"], *map(e["data"].get, ("domain", "old", "new"))) for e in events] == [
        ("setting.changed", "", 259200, 60),
        ("setting.changed", "test", 60, 5),
        ("setting.reset", "", 60, 259200),
        ("setting.reset", "test", 5, 259200),
    ]


@pytest.mark.once
def test_a_bad_change_is_refused_by_name(admin):
    for key, body, refusal, words in [
        ("claim_secs", {"value": 1}, (404, "CFG_001"), "claim_seconds?"),
        ("claim_seconds", {"value": 0}, (400, "CFG_002"), "from 1 to 31536000"),
        ("claim_seconds", {"value": True}, (400, "CFG_002"), "whole number"),
        ("claim_seconds", {"value": 1, "scope": "domain"}, (400, "CFG_002"), "needs a"),
        ("claim_seconds", {"value": 1, "scope": "plugin"}, (404, "CFG_004"), "plugins"),
        ("claim_seconds", {"value": 1, "domain": "nope"}, (404, "CFG_001"), "agent type"),
        ("rollout_calls", {"value": 1, "domain": "nope"}, (404, "CFG_001"), "medical"),
        ("run_idle_seconds", {"value": 1, "domain": "game"}, (400, "CFG_002"), "whole hub"),
        ("threads", {"value": 1}, (400, "CFG_002"), "WISHUB_THREADS"),
        ("escalation_group", {"value": "nobody"}, (400, "CFG_002"), "does not exist"),
        ("webhook_hosts", {"value": ["a", 1]}, (400, "CFG_002"), "list hosts"),
    ]:
        reply = admin.request("PUT", f"/settings/{key}", body)
        assert (reply.refusal, words in reply.error["message"]) == (refusal, True), reply.error
    assert not Override.objects.exists()


@pytest.mark.once
def test_every_policy_takes_its_own_value_back_and_reaches_the_code(admin, change, settings):
    policies = [s for s in settings.WISHUB_SETTINGS.values() if s.policy]
    for setting in policies:
        assert hasattr(settings, (setting.held_in or [setting.variable])[0])
        assert not setting.secret
        before = in_force.value(setting.key)
        change(setting.key, admin.get(f"/settings/{setting.key}")["value"])
        assert in_force.value(setting.key) == before
    change("cache_quota_mib", 2)
    assert settings.WISHUB_CACHE_QUOTA_BYTES == 2 << 20


@pytest.mark.once
def test_an_agent_type_has_its_own_policy_and_the_gate_asks_no_more(admin, change):
    def propose(run):
        with CaptureQueriesContext(connection) as queries:
            alone = run.propose("read_file", {"path": "/work/a"}, estimated_cost=2)
            asked = run.propose("delete_file", {"path": "/work/a"})
        return alone, asked, len(queries)

    def seconds_to(moment):
        return round((moment - timezone.now()) / timedelta(minutes=10)) * 600

    admin.new_person("approver", groups=["night"])
    fields = {"level": "confirm", "workspaces": ["/work"]}
    run, other = (admin.new_agent(TOOLS, agent_type=t, **fields).start_run() for t in "ab")
    propose(run)
    usual = propose(run)[2]
    own = {"deadline_normal_seconds": 1200, "claim_seconds": 1800, "escalation_group": "night"}
    for key, value in (
        own | {"open_approvals": 3, "queued_tasks": 1, "high_cost_usd": 2.5}
    ).items():
        change(key, value, "a")

    _alone, asked, queries = propose(run)
    assert queries == usual
    ours, theirs = (Approval.objects.get(pk=a["approval_id"]) for a in (asked, propose(other)[1]))
    assert (seconds_to(ours.deadline), ours.escalation_group) == (1200, "night")
    assert (seconds_to(theirs.deadline), theirs.escalation_group) == (86400, "")
    assert run.ask("delete_file", {"path": "/b"}).refusal == (429, "too_many_open_approvals")
    admin.decide(asked["approval_id"])
    assert seconds_to(Action.objects.get(pk=asked["action_id"]).claim_by) == 1800
    costly = [r.propose("read_file", {"path": "/work/a"}, estimated_cost=3) for r in (run, other)]
    assert [action["risk"]["triggers"] for action in costly] == [["high_cost"], []]
    task = {"task_data": {"prompt": "p"}}
    replies = [admin.request("POST", "/tasks", task | {"agent_type": t}) for t in "aabb"]
    assert [reply.status < 300 for reply in replies] == [True, False, True, True]


def test_a_units_domain_has_its_own_tries(admin, change, settings):
    waiting = Flawed(admin)
    waiting.trigger()
    Unit.objects.update(domain="game")
    Evolution.objects.update(is_measured=True)
    settings.WISHUB_LLM_URL, settings.WISHUB_LLM_MODEL = "http://127.0.0.1:9/never-asked", "m"
    change("evolution_tries", 0, "legal")
    assert work.due().exists()
    change("evolution_tries", 0, "game")
    assert not work.due().exists()
    change("evolution_tries", 0)
    change("evolution_tries", 1, "game")
    assert work.due().exists()


@pytest.mark.once
def test_a_units_domain_has_its_own_rollout(admin, agent, change):
    unit = Flawed(admin, domain="game")
    unit.roll_out()
    change("rollout_calls", 1, "legal")
    unit.call(agent, version="1.1.0")
    assert unit.evolution()["rollout"]["percent"] == 25
    change("rollout_calls", 2, "game")
    unit.call(agent, version="1.1.0")
    assert unit.evolution()["rollout"]["percent"] == 50


@pytest.mark.once
def test_a_stored_value_that_this_version_refuses_is_ignored(admin, settings):
    for key, text in (("gone", "1"), ("threads", "1"), ("claim_seconds", "0"), ("hosted_usd", "2")):
        Override.objects.create(key=key, text=text)
    in_force.refresh()

    assert (settings.WISHUB_THREADS, settings.WISHUB_CLAIM_SECONDS) == (8, 3600)
    assert Decimal(2) == settings.WISHUB_HOSTED_USD
    assert admin.get("/settings/claim_seconds")["source"] == "default"


@pytest.mark.once
def test_no_secret_is_shown_anywhere(admin, signed_in, settings, monkeypatch):
    secrets = [s for s in settings.WISHUB_SETTINGS.values() if s.secret]
    for setting in secrets:
        setattr(settings, setting.variable, "hunter2")
        monkeypatch.setattr(setting, "is_given", True)
    settings.WISHUB_LLM_URL = "https://me:hunter2@llm.example/v1?key=hunter2"
    pages = ["/system/settings", *(f"/system/settings/{s.key}" for s in secrets)]

    shown = "".join(signed_in.get(page).text for page in pages)
    shown += admin.request("GET", "/settings?limit=100").content.decode()
    assert ("hunter2" in shown, "llm.example" in shown) == (False, True)
    assert shown.count("Set, and secret") == 2 * len(secrets)


@pytest.mark.once
def test_the_page_and_the_command_change_and_reset(admin, agent, signed_in, monkeypatch):
    monkeypatch.setattr(startup, "start", lambda: None)

    def wishub(*arguments):
        return CliRunner().invoke(command, arguments).output

    page = "/system/settings/claim_seconds"
    signed_in.post(page, {"value": "70", "domain": "test"})
    assert "whole number" in signed_in.post(page, {"value": "soon"}).text
    assert wishub("set", "claim_seconds", "80").splitlines() == [
        "claim_seconds = 80  # global",
        "claim_seconds['test'] = 70  # domain",
    ]
    assert "<code>80</code>" in signed_in.get(page).text
    signed_in.post(page, {"command": "reset", "domain": "test"})
    assert wishub("reset", "claim_seconds") == "claim_seconds = 3600  # default\n"
    assert "llm_key = (secret)  # default" in wishub("list")


def test_a_running_server_hears_of_a_change_that_another_process_made(hub):
    agent = hub.admin.new_agent(TOOLS, agent_type="thrifty", level="confirm")
    run = agent.start_run()

    def is_costly():
        action = run.propose("read_file", {"path": "/a"}, estimated_cost=1)
        return "high_cost" in action["risk"]["triggers"]

    assert not is_costly()
    done = hub.command("settings", "set", "high_cost_usd", "0.5", "--domain", "thrifty")
    assert done.returncode == 0, done.stderr
    eventually(is_costly)
    remote = CliRunner().invoke(
        command, ["list"], env={"WISHUB_URL": hub.url, "WISHUB_KEY": hub.admin.key}
    )
    assert "high_cost_usd['thrifty'] = 0.5  # domain" in remote.output
    hub.admin.control(run, "stop")
