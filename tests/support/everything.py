"""Fills a hub with one of everything, and later finds it all again."""

import base64
import hashlib
import json
import math
import random
import uuid

import pyotp
from django.apps import apps
from django.test import Client

from apps.accounts import two_factor
from apps.accounts.models import User
from apps.audit import chain
from apps.core import crypto
from apps.encryption import columns
from apps.retention import services as retention
from apps.runner.models import Checkpoint
from apps.safety import storage
from apps.workflows.services import advancing
from tests.support import proofs
from tests.support.api import Api, Run
from tests.support.hub import PASSWORD
from tests.support.routes import World
from tests.support.tasks import Pool, claim
from tests.support.tools import TOOLS
from tests.support.units import publish, skill_md, upload

_chance = random.Random(8)
TOKEN = "ghp_" + "".join(_chance.choices("abcdefghijkmnpqrstuvwxyzABCDEFGHJKLMNPQ23456789", k=36))
PICTURE = _chance.randbytes(3000)
# jsonb would reorder these keys and rewrite these numbers.
ARGUMENTS = {"path": "/a", "auth": TOKEN, "zz": 1.0, "b": [1e22, "é\u2028𝄞", None]}


def in_process(key, name=""):
    client = Client(headers={"Host": "localhost"})

    def send(method, path, content, headers):
        return client.generic(method, path, content, "application/json", headers=headers)

    return Api(send, key, name)


def fill(admin):
    """Returns what `check` needs, as JSON."""
    agent = admin.new_agent(TOOLS, level="confirm", workspaces=["/work"])
    world = World(admin, agent)
    known = secrets(admin, agent, world)
    skill = upload(admin, {"SKILL.md": skill_md("kept-skill"), "picture.bin": PICTURE})
    unit = publish(admin, "Furlongs to fathoms")
    erased = agent.start_run()
    erased.note("reasoning", text="To be erased")
    erased.finish()
    chain.seal()
    erasure = admin.post("/erasures", scope="run", target=erased.id, reason="r")
    retention.carry_out(erasure["erasure_id"], until=math.inf)
    chain.seal()
    assert chain.verify().erased
    return known | {
        "admin_key": admin.key,
        "agent_key": agent.key,
        "skill": skill[0]["wisunit_id"],
        "unit": unit,
        "public_key": crypto.public_key(),
        "head": chain.verify().head,
        "rows": {m._meta.db_table: m._base_manager.count() for m in apps.get_models()},
        "sealed": fingerprints(),
    }


def secrets(admin, agent, world):
    """Puts a secret into each sealed column that has none yet."""
    proofs.start_issuing()
    run = agent.start_run()
    action = run.propose("read_file", ARGUMENTS, resolved_paths={"/a": "/b"})
    if action["approval_id"]:
        admin.decide(action["approval_id"], comment=f"Use {TOKEN}")
        action = run.propose("read_file", ARGUMENTS, key=action["key"])
    run.report(action, output=f"Signed in with {TOKEN}")
    admin.decide(run.propose("delete_file", {"path": "/a"})["approval_id"], comment=TOKEN)
    admin.control(run, "feedback", message=TOKEN)
    agent.put(f"/agents/{agent.name}/tools", tools=[TOOLS[0] | {"name": "x", "description": TOKEN}])

    pool = Pool(admin)
    worker = pool.agent()
    steps = [{"step_id": "a", "agent_type": pool.type, "inputs": {"auth": TOKEN}}]
    workflow = admin.post("/workflows", workflow={"name": "Kept", "steps": steps})["workflow_id"]
    attempt = claim(worker)
    attempt.note("checkpoint", text="Half", data={"auth": TOKEN}, lease=attempt.lease)
    assert attempt.send("complete", result={"auth": TOKEN}).status == 200
    advancing.advance_what_is_due()

    unit = world.ids_for["executions.start"]["ref"]
    agent.post(f"/wisunits/{unit}/execute", inputs={"auth": TOKEN})
    admin.post(f"/wisunits/{unit}/cases", input={"auth": TOKEN}, expected={"auth": TOKEN})

    # Only a model's work would fill this one.
    checkpoint = Checkpoint(run_id=world.ids["run_id"], status="idle")
    checkpoint.sealed = storage.seal({"steps": 0}, context=checkpoint.context)
    checkpoint.save()

    person, seed = User.objects.get(username=admin.new_person("viewer").name), "A" * 32
    two_factor.turn_on(person, secret=seed, code=pyotp.TOTP(seed).now())

    task = pool.body(task_id="kept-task", task_data={"auth": TOKEN})
    admin.post("/tasks", **task)
    return {
        "run_id": run.id,
        "action": {name: action[name] for name in ("action_id", "key")},
        "workflow_id": workflow,
        "task": {name: task[name] for name in ("agent_type", "task_id")},
        "encrypted": agent.post("/encryption/encrypt", data={"a": 1})["encrypted_data"],
    }


def stored():
    """Each ciphertext, after its column and its row."""
    for column in columns.every():
        for pk, text in column.rows.values_list("pk", column.field):
            if text:
                yield column, pk, text


def fingerprints():
    """Of what each ciphertext holds, by column and row."""
    found = {}
    for column, pk, text in stored():
        fresh = crypto.reencrypt(text, context=column.context_of(pk, text))
        _format, _key, context, _data = fresh.split(":")
        value = crypto.decrypt(fresh, context=base64.b64decode(context).decode())
        found[f"{column} {pk}"] = hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
    return found


def check(expected):
    admin, agent = in_process(expected["admin_key"]), in_process(expected["agent_key"])
    counts = {m._meta.db_table: m._base_manager.count() for m in apps.get_models()}
    kept = expected["rows"].keys() - {"django_session", "accounts_onetimelink"}
    assert [table for table in kept if counts[table] < expected["rows"][table]] == []
    assert expected["sealed"].items() <= fingerprints().items()
    assert chain.verify(anchor=expected["head"]).ok
    assert User.objects.get(username="admin").check_password(PASSWORD)

    assert admin.get("/integrity/public-key")["public_key"] == expected["public_key"]
    for unit in expected["unit"], expected["skill"]:
        assert admin.post("/integrity/verify", wisunit_id=unit)["overall_passed"]
    picture = admin.request("GET", f"/wisunits/{expected['skill']}/file?path=picture.bin")
    assert picture.content == PICTURE

    # Repeats are known by their digests.
    action = Run(agent, expected["run_id"]).propose(
        "read_file", ARGUMENTS, key=expected["action"]["key"]
    )
    assert action["action_id"] == expected["action"]["action_id"]
    assert json.dumps(action["arguments"]) == json.dumps(ARGUMENTS)
    assert admin.request("POST", "/tasks", expected["task"] | {"task_data": {"auth": TOKEN}}).data
    assert agent.post("/encryption/decrypt", encrypted_data=expected["encrypted"]) == {"a": 1}
    assert admin.get(f"/workflows/{expected['workflow_id']}")["status"] == "completed"

    # New rows take new numbers, and join the index and the chain.
    word = f"w{uuid.uuid4().hex[:8]}"
    new = publish(admin, f"Fathoms to {word}", f"Counts {word} in any length of rope.")
    for query, unit in ("furlongs", expected["unit"]), (word, new):
        assert unit in str(admin.get(f"/wisunits/search?query={query}")["items"])
    chain.seal()
    assert chain.verify(anchor=expected["head"]).ok
