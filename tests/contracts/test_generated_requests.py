"""Schemathesis over every operation, as an admin and as an agent."""

import json
import random
from collections import defaultdict
from datetime import timedelta
from functools import cache
from urllib.parse import quote, urlencode

import httpx
import pytest
from django.db import connection, transaction
from hypothesis import HealthCheck, Phase, given, seed, settings

from apps.core.errors import Invalid
from tests.support import openapi
from tests.support.api import Reply
from tests.support.fuzzing import DEPTH, SEED
from tests.support.routes import AREAS, OPERATIONS, World
from tests.support.sealed import sealed

# For each operation. Hypothesis begins with the simplest example.
DRAWN, WHOLE, CHANGED = 2 * DEPTH, 2 * DEPTH, 5 * DEPTH
# No worker takes the task, so a caller who waits for it is told that it is late.
LATE = ("agents.invoke", 504, "AG_INV_003")


@cache
def schema():
    import schemathesis

    return schemathesis.openapi.from_dict(openapi.current())


def cases_of(operation):
    """Each field's edges and wrong types, and random requests that fit the schema."""
    from schemathesis import GenerationMode

    how = {
        "generation_modes": list(GenerationMode),
        "generation_config": schema().config.generation,
    }
    cases = list(schema().iter_coverage_cases(operation, **how))

    @seed(f"{SEED} {operation.label}")
    @settings(max_examples=DRAWN, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(operation.as_strategy())
    def draw(case):
        cases.append(case)

    # Drawing is slow, and finds least where there is no body.
    if operation.body or DEPTH > 1:
        draw()
    return cases


def one_change(valid, generated):
    """What is known to work, with one generated part at a time. That gets past 404 and 400."""
    if isinstance(valid, dict) and isinstance(generated, dict) and generated:
        for name, part in generated.items():
            yield from (valid | {name: changed} for changed in one_change(valid.get(name), part))
    elif isinstance(valid, list) and isinstance(generated, list) and valid and generated:
        yield from ([changed, *valid[1:]] for changed in one_change(valid[0], generated[0]))
    else:
        yield generated


def requests(world, name, cases):
    """Addresses and bodies, of which the first is the valid one."""

    def address(path, query):
        return f"{path}?{urlencode(query, doseq=True, errors='surrogatepass')}"

    def some(found, count):
        distinct = list({repr(each): each for each in found}.values())
        return random.Random(f"{SEED} {name}").sample(distinct, min(count, len(distinct)))

    _verb, path, valid = world.request(name)
    path, asked, whole, changed = path.partition("?")[0], world.queries.get(name, {}), [], []
    for case in cases:
        query = case.query or {}
        body = case.body if isinstance(case.body, dict | list | str | bytes | int | float) else None
        ids = {
            key: quote(str(text), safe="%") for key, text in (case.path_parameters or {}).items()
        }
        made_up = case.path.format_map(defaultdict(str, ids)).removeprefix("/api/v1")
        whole += [(address(path, query), body), (address(made_up, asked), valid)]
        changed += [(address(path, asked), each) for each in one_change(valid, body)]
        changed += [(address(path, each), valid) for each in one_change(asked, query)]
    return [(address(path, asked), valid), *some(whole, WHOLE), *some(changed, CHANGED)]


def reply_to(caller, verb, path, body):
    with transaction.atomic():
        reply = caller.request(verb, path, body)
        if verb != "GET" and reply.status < 300:
            # What a commit would check.
            connection.check_constraints()
        transaction.set_rollback(True)
    return reply


def flaw_in(reply, name, operation):
    from schemathesis.errors import FailureGroup

    if reply.status >= 500:
        return "" if (name, *reply.refusal) == LATE else f"{reply.status} {reply.error}"
    if not reply.content.startswith(b'{"status"'):
        return "" if reply.status < 400 else f"{reply.status} without an error's envelope"
    response = httpx.Response(
        reply.status,
        content=reply.content,
        headers={"Content-Type": "application/json"},
        request=httpx.Request(operation.method, "http://testserver"),
    )
    response.elapsed = timedelta()
    try:
        operation.validate_response(response)
    except (AssertionError, FailureGroup) as failure:
        return f"It does not fit the schema: {getattr(failure, 'exceptions', [failure])[0]!s:.700}"
    return ""


@pytest.mark.timeout(180 * DEPTH)
@pytest.mark.parametrize("area", sorted(AREAS))
def test_a_generated_request_gets_no_5xx_and_a_reply_that_fits(
    admin, agent, area, settings, monkeypatch
):
    settings.WISHUB_LEASE_SECONDS = 24 * 3600
    world, flaws, unreached = World(admin, agent, only=AREAS[area][0]), {}, set(AREAS[area])

    def no_trial(state, update):
        raise Invalid("The program that tries a merge cannot start.")

    monkeypatch.setattr("apps.workflows.documents.try_merge", no_trial)
    with sealed():
        for name in AREAS[area]:
            verb, operation = OPERATIONS[name][0], schema().find_operation_by_id(name)
            sent = requests(world, name, cases_of(operation))
            for caller in admin, agent:
                for index, (path, body) in enumerate(sent):
                    reply = reply_to(caller, verb, path, body)
                    if flaw := flaw_in(reply, name, operation):
                        said = f"{caller.name}: {verb} {path:.300} {body!a:.1000}\n{flaw}"
                        flaws.setdefault((name, flaw[:100]), said)
                    # The role is checked first, so without it all requests fare alike.
                    if index == 0 and reply.status == 403:
                        break
                    if index == 0 and reply.status not in (401, 404):
                        unreached.discard(name)
    if flaws:
        pytest.fail("\n\n".join(flaws.values()), pytrace=False)
    assert not unreached


def test_a_server_error_and_a_reply_that_does_not_fit_are_flaws():
    def flaw(code, **content):
        reply = Reply(code, json.dumps(content).encode())
        return flaw_in(reply, "runs.get", schema().find_operation_by_id("runs.get"))

    error = {"code": "c", "message": "m"}
    assert flaw(404, status="error", error=error) == ""
    assert flaw(503, status="error", error=error).startswith("503")
    assert "envelope" in flaw(404, detail="Not found.")
    assert "does not fit" in flaw(200, status="success", data={"run_id": 1})
