"""Which operations each scope opens. One that is not listed here is closed to every scoped key."""

from collections.abc import Iterable

_OPERATIONS = {
    "units:read": """
        units.list units.get units.versions units.compare units.export units.file units.ratings
        units.search search.status runs.load_unit namespaces.list namespaces.get
        duplicates.list duplicates.check graph.neighbours graph.dependents graph.path graph.export
        integrity.verify integrity.public_key integrity.signature migrations.list migrations.check
        verifications.list verifications.get verifications.of_version generations.list
        generations.get evolutions.list evolutions.get feedback.check feedback.by_version cases.list
        domains.path
    """,
    "units:write": """
        units.create units.update units.delete units.roll_back units.restore units.merge units.rate
        units.discard_draft units.publish_draft skills.import namespaces.create namespaces.change
        duplicates.dismiss duplicates.resolve graph.relate graph.unrelate integrity.sign
        migrations.run migrations.roll_back verifications.l1 verifications.l2 verifications.l3
        verifications.l4 verifications.l4_5 verifications.override verifications.cancel
        verifications.assess generations.start feedback.report evolutions.trigger evolutions.submit
        evolutions.release evolutions.cancel cases.add cases.remove corrections.make_case
    """,
    "executions:read": "executions.list executions.get",
    "executions:write": "executions.start executions.replay",
    "runs:read": """
        runs.list runs.get runs.events runs.units runs.rollback_plan actions.list actions.get
        halts.list corrections.list
    """,
    "runs:write": """
        runs.start runs.report runs.finish runs.control runs.review runs.watch runs.ask
        runs.confirm_plan runs.hand_over runs.messages runs.acknowledge actions.propose
        actions.result actions.withdraw actions.resolve halts.throw halts.release hooks.claude_code
    """,
    "approvals:read": "approvals.list approvals.get",
    "approvals:write": "approvals.decide approvals.decide_many",
    "tasks:read": """
        tasks.list tasks.get tasks.stream pools.list hosted.get workflows.list workflows.get
        workflows.check blackboards.get
    """,
    "tasks:write": """
        tasks.submit tasks.submit_many tasks.claim tasks.cancel tasks.retry tasks.heartbeat
        tasks.complete tasks.fail tasks.release agents.invoke workflows.submit workflows.cancel
        tasks.resume workflows.resume blackboards.write blackboards.merge
    """,
    "agents:read": "agents.list agents.get tools.list agent_types.list agents.quality",
    "agents:write": """
        agents.register agents.change tools.announce tools.verify tools.unverify
        agent_types.define agent_types.change
    """,
    "policy:read": """
        rules.list rules.get rules.export rules.suggestions rules.preview grants.list trust.get
        budgets.list agents.budget people.budget domains.list domains.get domains.names
    """,
    "policy:write": """
        rules.create rules.change rules.delete rules.apply grants.revoke trust.set_level
        tools.authorise agents.set_budget agents.remove_budget people.set_budget
        people.remove_budget domains.add domains.replace domains.remove domains.enable
        domains.disable domains.set_list domains.clear_list
    """,
    "credits:read": """
        credits.summary credits.check credits.accounts credits.balance credits.statement
        credits.export bounties.list bounties.get bounties.suggestions rates.list rates.convert
    """,
    "credits:write": """
        credits.issue credits.withdraw credits.transfer bounties.post bounties.claim bounties.accept
        bounties.reject bounties.cancel bounties.dismiss rates.set rates.remove
    """,
    "proofs:read": "issuer.get credentials.list issuer_pins.list proofs.list",
    "proofs:write": """
        issuer.create issuer.delete issuer_pins.add issuer_pins.remove credentials.offer
        credentials.issue proofs.challenge proofs.verify
    """,
    "sync:read": "sync.list sync.get sync.key sync.conflicts sync.conflict peers.list",
    "sync:write": "sync.start sync.export sync.import sync.settle",
    "cache:read": "cache.get cache.stats",
    "cache:write": "cache.set cache.invalidate cache.prewarm",
    "people:read": "people.list people.get auth.check",
    "people:write": "people.add people.change people.sign_out",
    "keys:read": "people.keys agents.keys",
    "keys:write": """
        people.issue_key people.rotate_key people.revoke_key
        agents.issue_key agents.rotate_key agents.revoke_key
    """,
    "metrics:read": "metrics.query metrics.series system.get",
    "metrics:write": "metrics.report metrics.delete",
    "audit:read": "audit.list audit.export audit.verify insights.get domains.report",
}

ALL = tuple(_OPERATIONS)
OF_OPERATION = {name: scope for scope, names in _OPERATIONS.items() for name in names.split()}
# Every client starts by asking whose key it holds.
FOR_EVERY_KEY = frozenset({"me"})


def implied(scopes: Iterable[str] | None) -> frozenset[str] | None:
    """Writing includes reading. None stands for a key that has no scopes, and so no such limit."""
    if scopes is None:
        return None
    return frozenset(each for scope in scopes for each in (scope, scope.replace(":write", ":read")))
