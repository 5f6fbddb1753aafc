import json
import textwrap

from apps import sandbox


def function(body):
    return "def run(inputs):\n" + textwrap.indent(textwrap.dedent(body).strip(), "    ")


def run(body="", kind="", *, outside=None, program="bwrap", limits=None, **job):
    """`body` is that of `run(inputs)`."""
    job = {"code": function(body), "limits": sandbox.Limits(**limits or {})} | job
    outside = outside or sandbox.Recorder(sandbox.Egress())
    return sandbox.run(sandbox.Job(sandbox=kind, **job), outside, sandbox.Bubblewrap(program))


def value(*arguments, **options):
    outcome = run(*arguments, **options)
    assert not outcome.error, outcome
    return json.loads(outcome.result)


def script(text, name="a.sh"):
    return {"script": name, "files": lambda: {name: (textwrap.dedent(text).encode(), False)}}
