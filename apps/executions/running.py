"""A version's code in the sandbox, between the checks of its schemas. Nothing is stored here."""

import copy
import json
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _

from apps import sandbox
from apps.agents import schemas
from apps.core import payloads
from apps.core.errors import Invalid
from apps.executions import declared, errors
from apps.wisunits import store
from apps.wisunits.models import Version

Outside = sandbox.Recorder | sandbox.Replayer


@dataclass(frozen=True)
class Result:
    """Nothing in it is masked."""

    outputs: Any = None
    error: str = ""
    error_code: str = ""
    logs: str = ""
    milliseconds: float = 0
    requests: list[dict[str, Any]] = field(default_factory=list)
    sandbox: str = ""
    seed: int | None = None
    clock: list[float] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not self.error_code


def bubblewrap() -> sandbox.Bubblewrap:
    return sandbox.Bubblewrap(settings.WISHUB_BUBBLEWRAP, (settings.WISHUB_DATA_DIR,))


def job_for(
    version: Version,
    inputs: Any,
    *,
    timeout: float | None = None,
    script: str = "",
    args: Sequence[str] = (),
    stdin: str = "",
) -> sandbox.Job:
    """Checks all that can be checked before the code runs."""
    most = settings.WISHUB_SANDBOX_SECONDS
    if timeout is not None and timeout <= 0:
        raise errors.BadInput(f"timeout: {_('It must be more than 0.')}")
    if script:
        _check_script(version, script, inputs, stdin)
    else:
        _check_code(version)
        if args or stdin:
            raise errors.BadInput(_("Arguments and standard input are for a script."))
        if problem := _misfit(version, "input", inputs):
            raise errors.BadInput(problem)
    code = {} if script else declared.code_of(version)
    return sandbox.Job(
        code=code.get("content", ""),
        inputs=inputs,
        script=script,
        args=args,
        stdin=stdin or (json.dumps(inputs) if script and inputs else ""),
        files=lambda: {
            path: (store.get(file["sha256"]), file["executable"])
            for path, file in version.files.items()
        },
        limits=sandbox.Limits(min(timeout or most, most), settings.WISHUB_SANDBOX_BYTES),
        sandbox=code.get("sandbox", ""),
    )


def recorder_for(version: Version, *, blocked_because: str = "") -> sandbox.Recorder:
    if blocked_because:
        return sandbox.Recorder(sandbox.Egress(why_blocked=blocked_because))
    policy, hosts = declared.egress_of(version), declared.hosts_of(version)
    return sandbox.Recorder(sandbox.Egress(policy, hosts, settings.WISHUB_EGRESS_HOSTS))


def run(version: Version, job: sandbox.Job, outside: Outside) -> Result:
    with _slots():
        started = time.perf_counter()
        try:
            outcome = sandbox.run(job, outside, bubblewrap())
        except sandbox.NoSandbox as error:
            raise errors.NoSandbox(str(error)) from None
        milliseconds = round((time.perf_counter() - started) * 1000, 2)
    outputs, problem = None, outcome.error
    try:
        outputs = payloads.loads(outcome.result)
    except Invalid as error:
        problem = f"outputs: {error.message}"
    if not problem and not job.script:
        problem = _misfit(version, "output", outputs)
    return Result(
        outputs=outputs,
        error=problem,
        error_code=problem and (errors.TIMED_OUT if outcome.limit == "time" else errors.FAILED),
        logs=outcome.logs,
        milliseconds=milliseconds,
        # A request that the code did not wait for may still be under way.
        requests=[copy.copy(entry) for entry in outside.requests],
        sandbox=outcome.sandbox,
        seed=outside.seed,
        clock=outside.clock,
    )


@cache
def _slots() -> threading.Semaphore:
    return threading.Semaphore(settings.WISHUB_SANDBOX_SLOTS)


def _check_code(version: Version) -> None:
    if declared.can_run(version):
        return
    if (code := declared.code_of(version)).get("content", "").strip():
        message = _("There is no sandbox for %(language)s. A unit's code is Python.")
        raise errors.NoSandbox(message % {"language": payloads.shorten(code["language"], 40)})
    message = _("This unit has no code.")
    if scripts := declared.scripts_of(version):
        message += " " + _("Name one of its scripts: %(names)s.") % {"names": _few(scripts)}
    raise errors.NoCode(message)


def _check_script(version: Version, script: str, inputs: Any, stdin: str) -> None:
    if script not in version.files:
        message = _("This version has no file %(name)s.") % {"name": payloads.shorten(script, 200)}
        if scripts := declared.scripts_of(version):
            message += " " + _("Name one of its scripts: %(names)s.") % {"names": _few(scripts)}
        raise errors.BadInput(f"script: {message}")
    if inputs and stdin:
        raise errors.BadInput(_("A script reads either inputs or standard input, not both."))
    if problem := bubblewrap().problem():
        raise errors.NoSandbox(f"{_('A script needs the bubblewrap sandbox.')} {problem}")


def _few(names: list[str]) -> str:
    return payloads.shorten(", ".join(names), 400)


def _misfit(version: Version, side: str, value: Any) -> str:
    if not (schema := declared.schema_of(version, f"{side}_schema")):
        return ""
    fit = schemas.check(schema, value)
    if fit.unchecked:
        message = _("The unit's %(name)s could not be applied.") % {"name": f"{side}_schema"}
        return f"{message} {schemas.flaw_in(schema)}".strip()
    if fit.problem.startswith("arguments: "):
        return f"{side}s{fit.problem.removeprefix('arguments')}"
    return fit.problem and f"{side}s.{fit.problem}"
