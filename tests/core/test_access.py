"""Every route, with every kind of caller."""

from django.db import transaction
from django.urls import get_resolver

from tests.support import areas
from tests.support.areas import AGENTS, OPERATORS, PEOPLE
from tests.support.routes import OPERATIONS, World
from tests.support.tools import TOOLS

# Written out, and not read from the routes, so that a mistake in them shows.
ALLOWED = [
    (PEOPLE | {"own", "other"}, "me runs.list"),
    (PEOPLE | {"own"}, "agents.get tools.list runs.get runs.events actions.list actions.get"),
    (
        PEOPLE,
        "agents.list approvals.list approvals.get approvals.decide_many audit.list audit.export",
    ),
    (OPERATORS | {"own"}, "tools.announce"),
    (OPERATORS, "agents.register agents.change agents.keys agents.issue_key agents.revoke_key"),
    (OPERATORS, "tools.verify runs.control runs.watch actions.resolve approvals.decide"),
    ({"admin"}, "people.list people.add people.get people.change tools.authorise audit.verify"),
    ({"admin"}, "people.keys people.issue_key people.revoke_key"),
    (PEOPLE, "rules.list rules.get rules.export rules.suggestions grants.list halts.list"),
    (PEOPLE, "trust.get insights.get runs.rollback_plan"),
    (OPERATORS, "tools.unverify runs.review halts.throw halts.release"),
    (OPERATORS | {"approver"}, "grants.revoke"),
    ({"admin"}, "rules.create rules.change rules.delete rules.apply rules.preview trust.set_level"),
    ({"admin"}, "channels.list channels.add channels.change channels.remove channels.test"),
    ({"admin"}, "deliveries.list deliveries.retry"),
    ({"own", "other"}, "runs.start hooks.claude_code"),
    ({"own"}, "runs.report runs.finish runs.ask runs.hand_over runs.messages runs.acknowledge"),
    ({"own"}, "actions.propose actions.result actions.withdraw"),
    (PEOPLE | AGENTS, "units.list units.get units.versions units.compare units.export units.file"),
    (PEOPLE | AGENTS, "units.rate units.search search.status duplicates.check"),
    (PEOPLE | AGENTS, "graph.neighbours graph.dependents graph.path graph.export"),
    (PEOPLE | AGENTS, "migrations.list migrations.check"),
    (PEOPLE | AGENTS, "cache.get cache.set cache.prewarm cache.invalidate"),
    (PEOPLE, "units.ratings namespaces.list namespaces.get duplicates.list cache.stats"),
    (OPERATORS | AGENTS, "units.create units.update"),
    (OPERATORS | {"own"}, "units.discard_draft"),
    (OPERATORS, "units.delete units.restore units.roll_back units.merge units.publish_draft"),
    (OPERATORS, "skills.import namespaces.create graph.relate graph.unrelate"),
    (OPERATORS, "duplicates.dismiss duplicates.resolve migrations.run migrations.roll_back"),
    ({"admin"}, "namespaces.change"),
    (PEOPLE | {"own"}, "runs.units"),
    ({"own"}, "runs.load_unit"),
    *(line for area in areas.every() for line in area.API),
]
WHO = {name: who for who, names in ALLOWED for name in names.split()}
REFUSED = {"actions.resolve": 409}
REFUSED |= {k: v for area in areas.every() for k, v in getattr(area, "REFUSED", {}).items()}


def test_every_route_with_every_caller(admin, agent, settings):
    # On a busy machine the walk outlasts the usual lease.
    settings.WISHUB_LEASE_SECONDS = 3600
    world = World(admin, agent)
    callers = {role: admin.new_person(role) for role in PEOPLE}
    callers |= {"own": agent, "other": admin.new_agent(TOOLS)}
    callers |= {"nobody": admin.as_key(""), "guesser": admin.as_key("whu_" + "a" * 43)}
    assert WHO.keys() == OPERATIONS.keys()

    for name, allowed in WHO.items():
        # These take the caller's own credits or unit, which only the world's admin has.
        is_of_own = name in ("credits.transfer", "bounties.post", "bounties.claim")
        for kind, caller in (callers | {"admin": admin} if is_of_own else callers).items():
            with transaction.atomic():
                status = caller.request(*world.request(name)).status
                transaction.set_rollback(True)
            if kind in allowed and name == "encryption.decrypt":
                assert status == (200 if kind == "own" else 400), kind
            elif (name, kind) == ("bounties.post", "operator"):
                # They may, and hold no credits.
                assert status == 402
            elif kind in allowed:
                assert status in ((REFUSED[name],) if name in REFUSED else (200, 201)), (name, kind)
            elif kind in ("nobody", "guesser"):
                assert status == 401, (name, kind)
            else:
                assert status == (404 if kind == "other" and "own" in allowed else 403), (
                    name,
                    kind,
                )


def test_no_api_view_escapes_that_test():
    (api,) = [p for p in get_resolver().url_patterns if str(p.pattern) == "api/v1/"]
    covered = {route for _verb, route in OPERATIONS.values()}
    # These take their credentials in the body. tests/accounts/test_tokens.py has them.
    covered |= {"auth/token", "auth/refresh", "auth/revoke"}
    # A pinned key's signature is its credential. tests/sync/test_calls.py has it.
    covered.add("sync/exchange")
    assert {str(pattern.pattern) for pattern in api.url_patterns} - covered == {"health", "schema"}


def test_lists_and_bulk_answers_keep_to_the_caller(admin, agent, run):
    other = admin.new_agent()
    assert other.get("/runs")["total"] == other.get(f"/runs?agent_id={agent.name}")["total"] == 0
    seen = [{"approval_id": run.propose("delete_file")["approval_id"], "revision": 1}]
    viewer = admin.new_person("viewer")
    (result,) = viewer.post("/approvals/decisions", decision="approve", approvals=seen)["results"]
    assert result["error"]["code"] == "forbidden"


def test_a_cookie_is_not_a_key(signed_in):
    assert signed_in.get("/api/v1/me").status_code == 401
