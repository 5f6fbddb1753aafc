import uuid

from tests.sandbox.running import function
from tests.support.units import publish

NUMBER = {"type": "object", "properties": {"n": {"type": "number"}}, "required": ["n"]}
DOUBLE = "print('doubling')\nreturn {'n': inputs['n'] * 2}"


def layer(body, **more):
    return {"code": {"language": "python", "content": function(body)}} | more


def unit(api, body=DOUBLE, *, layer_1=None, **fields):
    return publish(api, f"u-{uuid.uuid4().hex[:8]}", layer_1=layer(body, **layer_1 or {}), **fields)


def call(api, ref, inputs=None, **body):
    return api.request("POST", f"/wisunits/{ref}/execute", {"inputs": inputs or {}} | body)
