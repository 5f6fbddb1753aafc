"""Gives the hub of this environment a past, by copying its one finished action and its events.

python -m benchmarks.history COUNT
"""

import copy
import sys
import uuid

from wishub import startup

_ACTIONS_A_RUN = 100


def main() -> None:
    startup.start()
    from apps.audit import chain
    from apps.audit.models import Event
    from apps.core import db
    from apps.runs.models import Action, Run

    model = Action.objects.filter(status="succeeded").select_related("run")[0]
    events = list(Event.objects.filter(subject_id=str(model.pk)))
    for _ in range(int(sys.argv[1]) // _ACTIONS_A_RUN):
        run, actions = copy.copy(model.run), []
        log: list[Event] = []
        run.pk, run.key = uuid.uuid4(), ""
        for number in range(_ACTIONS_A_RUN):
            action = copy.copy(model)
            action.pk, action.run_id, action.key = uuid.uuid4(), run.pk, str(number)
            actions.append(action)
            for event in map(copy.copy, events):
                event.pk = event.position = None
                event.run_id, event.seq, event.subject_id = run.pk, len(log) + 1, str(action.pk)
                log.append(event)
        with db.atomic():
            Run.objects.bulk_create([run])
            Action.objects.bulk_create(actions)
            Event.objects.bulk_create(log)
    chain.seal()


if __name__ == "__main__":
    main()
