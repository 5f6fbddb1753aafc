import json

import pytest
from django.db import transaction

from apps.core import limits
from tests.support.routes import AREAS, World

ODD = [None, "", "a\x00b", "\ud800", "x" * 5000, "nan", -1, 10**400, 1e308, True, [], [None], [{}]]
ODD += [1e-300, {"\x00": "\udfff"}, "9999-12-31T23:59:59-23:59"]


def variants(value):
    """The value with one part at a time replaced by something odd."""
    yield from ODD
    if isinstance(value, dict):
        for key, item in value.items():
            yield from (value | {key: variant} for variant in variants(item))
    elif isinstance(value, list) and value:
        yield from ([variant] for variant in variants(value[0]))


def nested(depth):
    return b"[" * depth + b"]" * depth


BATCHES = [names[at : at + 12] for names in AREAS.values() for at in range(0, len(names), 12)]


@pytest.mark.parametrize("names", BATCHES, ids=lambda names: f"{names[0]} to {names[-1]}")
def test_no_odd_value_is_a_server_error(admin, agent, names, settings):
    settings.WISHUB_LEASE_SECONDS = 3600
    world = World(admin, agent, only=names[0])
    for name in names:
        send_odd_values(admin, agent, *world.request(name))


def send_odd_values(admin, agent, verb, path, body):
    caller = agent if reply_to(admin, verb, path, []).status == 403 else admin
    requests = [(path, variant) for variant in variants(body)] if body else []
    queries = "limit=0 offset=99999999999999999999 kind=%00 wait=nan after=x"
    queries += " since=0001-01-01T00:00%2B23:59 %ff"
    requests += [(f"{path}{'&' if '?' in path else '?'}{query}", body) for query in queries.split()]
    requests.append((f"{path}%00", body))
    for address, sent in requests:
        reply = reply_to(caller, verb, address, sent)
        is_handled = reply.status < 300 or (reply.status < 500 and reply.error["message"])
        assert is_handled, (verb, address, sent)


def reply_to(caller, verb, path, body):
    with transaction.atomic():
        reply = caller.request(verb, path, body)
        transaction.set_rollback(True)
    return reply


@pytest.mark.parametrize(
    ("raw", "code", "cause"),
    [
        (b'{"kind": ', "invalid_json", "line 1 column 10"),
        (b"\xff{}", "invalid_json", "utf-8"),
        (b'{"progress": NaN}', "invalid_json", "NaN"),
        (b'{"progress": 1e999}', "invalid_json", "1e999"),
        (b'{"data": ' + b"9" * 5000 + b"}", "invalid_json", "digits"),
        (b'{"kind": "log", "data": ' + nested(64) + b"}", "too_deep", "64"),
        (nested(100_000), "too_deep", "64"),
        (b"[]", "invalid_request", "object"),
        (b'{"kind": "log", "txet": "x"}', "invalid_request", "txet: Unknown field"),
        (b'{"kind": "song"}', "invalid_request", "step, reasoning"),
        (b" " * (limits.BODY_BYTES + 1), "too_large", "4 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(agent, run, raw, code, cause):
    error = agent.request("POST", f"/runs/{run.id}/events", raw=raw).error
    assert error["code"] == code
    assert cause in error["message"]


def test_the_deepest_json_that_is_allowed_works_throughout(signed_in, admin, run):
    deep = {"x": json.loads(nested(62))}
    action = run.propose("delete_file", deep)
    assert signed_in.get(f"/inbox/{action['approval_id']}").status_code == 200
    admin.decide(action["approval_id"])
    assert run.report(run.repeat(action), output=deep)["output"] == deep


def test_an_output_that_cannot_be_shown_is_repaired_for_people_and_whole_for_its_agent(
    signed_in, admin, run
):
    action = run.propose("read_file", {"path": "/a"})
    run.report(action, output="a\x00b\ud800", error="\x00")
    run.note("reasoning", text="\ud800\x00", data={"\x00": "\udc00"})
    assert run.repeat(action)["output"] == "a\x00b\ud800"
    assert admin.get(f"/actions/{action['action_id']}")["output"] == "a\ufffdb\ufffd"
    for page in f"/runs/{run.id}", f"/actions/{action['action_id']}", "/audit":
        assert signed_in.get(page).status_code == 200
