"""Every REST operation with real ids and a valid body, for tests that must cover them all."""

import re
from itertools import groupby
from urllib.parse import urlencode

from django.urls import get_resolver

from apps.core.api import operations
from tests.support import areas
from tests.support.tools import READ
from tests.support.unit_routes import Units, is_about_units

OPERATIONS = {
    operation.name: (verb, str(pattern.pattern))
    for verb, pattern, operation in operations(get_resolver().url_patterns)
}
_KEY = {"name": "k", "expires_at": "2999-01-01T00:00:00Z"}
_DEADLINE = {"priority": "high", "timeout_seconds": 60}
_AGENT = {"capabilities": ["a"], "max_concurrent_tasks": 2, "workspaces": ["/work"]}


def _area_of(name):
    if found := areas.of(name):
        return found[0].__name__.rpartition(".")[2]
    return "units" if is_about_units(name) else "core"


# The operations of an area can share one World.
AREAS = {
    area: list(names) for area, names in groupby(sorted(sorted(OPERATIONS), key=_area_of), _area_of)
}


class World:
    """One of everything, all of it `agent`'s or an admin's."""

    def __init__(self, admin, agent, hook_url="http://127.0.0.1:9/never-sent", *, only=""):
        """With `only`, the parts that this one operation does not need are left out."""
        run = agent.start_run()
        action = run.propose("read_file", {"path": "/a"})
        approval_id = run.propose("delete_file", {"path": "/a"})["approval_id"]
        person = admin.new_person("viewer", groups=["g"]).name
        ended = agent.start_run()
        granted = ended.propose("refund", {"amount": 1})["approval_id"]
        admin.decide(granted, grant={"scope": "run"})
        ended.finish()
        own = f"for {run.id}"
        rule = {"effect": "approve", "tool": "x*", "agent_id": agent.name, "task_type": "t"}
        rule |= {"condition": "cost > 1", "escalation_group": "g", "enabled": True}
        rule |= {"stages": [{"group": "g", "quorum": 2, "exclude_owner": True}]}
        # Nothing is both urgent and for its group, so it is sent nothing but the test.
        channel = {"url": hook_url, "least_priority": "urgent", "group": "g", "is_enabled": True}
        channels = "/notifications/channels"
        channel_id = admin.post(channels, name=own, kind="webhook", **channel)["channel_id"]
        self.ids = {
            "rule_id": admin.post("/rules", name=own, **rule)["rule_id"],
            "grant_id": admin.get(f"/grants?agent_id={agent.name}")["items"][0]["grant_id"],
            "channel_id": channel_id,
            "delivery_id": admin.post(f"{channels}/{channel_id}/test")["delivery_id"],
            "agent_id": agent.name,
            "run_id": run.id,
            "action_id": action["action_id"],
            "approval_id": approval_id,
            "person": person,
        }
        self._keys = {
            "agents": admin.post(f"/agents/{agent.name}/keys")["key_id"],
            "people": admin.post(f"/people/{person}/keys")["key_id"],
        }
        self.bodies = {
            "people.add": {
                "name": "new",
                "roles": ["viewer"],
                "groups": ["g"],
                "password": "x-9" * 4,
            },
            "people.change": {"roles": ["viewer"], "groups": ["g"], "is_active": True},
            "rules.create": rule | {"name": "new"},
            "rules.change": rule | {"name": "renamed"},
            "rules.preview": rule | {"tool": "*", "task_type": ""},
            "rules.apply": {"yaml": "rules: []", "dry_run": True},
            "trust.set_level": {"level": "auto", "task_type": "t", "owner": "admin"},
            "runs.review": {"rating": 1, "quality": 0.5, "comment": "c"},
            "halts.throw": {"agent_id": agent.name, "reason": "r"},
            "tools.unverify": {"names": ["refund"]},
            "channels.add": channel | {"name": "new", "kind": "webhook"},
            "channels.change": channel | {"name": "renamed"},
            "people.issue_key": _KEY,
            "agents.register": {"agent_id": "new", "agent_name": "N", "agent_type": "t"} | _AGENT,
            "agents.change": {"agent_name": "N", "may_name_owner": True} | _AGENT,
            "agents.issue_key": _KEY,
            "tools.announce": {"tools": [READ | {"name": "new"}]},
            "tools.verify": {"names": ["refund"], "overrides": {"refund": {"readOnlyHint": False}}},
            "tools.authorise": {"name": "delete_file", "classes": ["*"]},
            "runs.start": {
                "title": "T",
                "task_type": "t",
                "owner": "admin",
                "key": "k",
                "conversation": "c",
            },
            "runs.report": {"kind": "plan", "text": "t", "progress": 0.5, "data": {"steps": ["a"]}},
            "runs.finish": {"ok": True, "output": "o"},
            "runs.control": {"command": "feedback", "message": "m"},
            "runs.watch": {"watching": True},
            "runs.ask": {"key": "k", "question": "q", "options": ["a"]} | _DEADLINE,
            "runs.hand_over": {"reason": "r"},
            "runs.acknowledge": {"message_ids": [1]},
            "actions.propose": {
                "key": "k",
                "claim": "c",
                "tool": "delete_file",
                "arguments": {"path": "/a"},
                "estimated_cost": 1,
                "confidence": 1,
                "rationale": "r",
                "risk": {"scope": 1},
                "resolved_paths": {"/a": "/b"},
                **_DEADLINE,
            },
            "actions.result": {
                "claim": "c",
                "ok": True,
                "output": "o",
                "error": "e",
                "coverage": 50,
                "vulnerability": "v",
                "cost": 1,
                "undo": {"tool": "t", "arguments": {"a": 1}},
            },
            "hooks.claude_code": {
                "event": {
                    "hook_event_name": "PreToolUse",
                    "session_id": "s",
                    "cwd": "/work",
                    "tool_name": "Read",
                    "tool_input": {"file_path": "/a"},
                    "tool_use_id": "t",
                },
                "resolved_paths": {"/a": "/b"},
                "waiting_for": action["action_id"],
                "withdraw": False,
            },
            "actions.withdraw": {"claim": "c"},
            "actions.resolve": {"happened": True},
            "approvals.decide": {
                "decision": "modify",
                "revision": 1,
                "comment": "c",
                "arguments": {"path": "/b"},
                "grant": {"hours": 1},
            },
            "approvals.decide_many": {
                "decision": "approve",
                "comment": "c",
                "approvals": [{"approval_id": approval_id, "revision": 1}],
            },
        }
        self.queries, self.ids_for = {}, {"runs.review": {"run_id": ended.id}}
        if not only or (is_about_units(only) and not areas.of(only)):
            registry = Units(admin, agent)
            self.ids, self.bodies = self.ids | registry.ids, self.bodies | registry.bodies
            self.queries, self.bodies["skills.import"] = registry.queries, registry.upload
            agent.post(f"/runs/{run.id}/units", unit=registry.ids["ref"])
        for area in areas.of(only) if only else areas.every():
            area.build(self, admin, agent)

    def path_ids(self, name):
        ids = self.ids | {"key_id": self._keys.get(name.partition(".")[0])}
        ids |= self.ids_for.get(name, {})
        return {key: ids[key] for key in re.findall(r"(\w+)>", OPERATIONS[name][1])}

    def request(self, name):
        """The method, path and body of a request that should succeed."""
        verb, route = OPERATIONS[name]
        path = re.sub(r"<(?:\w+:)?(\w+)>", lambda match: str(self.path_ids(name)[match[1]]), route)
        query = f"?{urlencode(self.queries[name])}" if name in self.queries else ""
        return verb, f"/{path}{query}", self.bodies.get(name)
