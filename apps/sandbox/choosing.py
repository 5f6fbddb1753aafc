"""Monty, unless the code needs what Monty lacks."""

from dataclasses import replace

from apps.sandbox import monty
from apps.sandbox.bubblewrap import Bubblewrap
from apps.sandbox.jobs import BUBBLEWRAP, MONTY, Deadline, Job, NoSandbox, Outcome
from apps.sandbox.recording import Outside


def run(job: Job, outside: Outside, bubblewrap: Bubblewrap) -> Outcome:
    deadline = Deadline(job.limits.seconds)
    if job.script or job.sandbox == BUBBLEWRAP:
        if problem := bubblewrap.problem():
            what = "A script" if job.script else "This code"
            raise NoSandbox(f"{what} needs the bubblewrap sandbox. {problem}")
        return bubblewrap.run(job, outside, deadline)

    def may_start_over() -> bool:
        # A request is the only effect that code in Monty can have.
        return job.sandbox != MONTY and not outside.was_reached and not bubblewrap.problem()

    attempt = monty.run(job, outside, deadline, may_start_over)
    outcome = attempt.outcome
    if attempt.is_in_doubt and may_start_over():
        outside.start_over()
        return bubblewrap.run(job, outside, deadline)
    if not (attempt.is_in_doubt and outcome.error) or job.sandbox == MONTY:
        return outcome
    if outside.was_reached:
        advice = (
            "It had already made a request, so it was not tried again in full Python. "
            'If it needs that, set layer_1.code.sandbox to "bubblewrap".'
        )
    elif attempt.is_unsupported:
        needs = f"This code needs full Python in the bubblewrap sandbox ({outcome.error})."
        raise NoSandbox(f"{needs} {bubblewrap.problem()}")
    else:
        advice = f"It ran in Monty, a subset of Python. {bubblewrap.problem()}"
    return replace(outcome, error=f"{outcome.error}\n{advice}")
