"""An evolution as one reader is told of it. No agent sees a held-out case."""

from typing import Any

from apps.core.access import Caller
from apps.core.serializers import present
from apps.evolution.comparison import Comparison
from apps.evolution.models import Candidate, Evolution, Stage
from apps.evolution.serializers import EvolutionBrief, FeedbackSums
from apps.evolution.services import rollouts, trials

_COUNTED = ("fixed", "broken", "still_passing", "still_failing", "skipped")
_CANDIDATES_TOLD = 20


def evolution(reader: Caller, found: Evolution) -> dict[str, Any]:
    cases = trials.measured(found) if found.is_open else []
    made = found.candidates.select_related("version").order_by("-id")[:_CANDIDATES_TOLD]
    return present(EvolutionBrief, found) | {
        "cases": _visible(reader, cases),
        "held_out_cases": sum(case["is_held_out"] for case in cases),
        "candidates": [
            _candidate(reader, each)
            for each in reversed(list(made))
            if not reader.is_agent or each.version.is_by(reader)
        ],
        "rollout": _rollout(found) if found.stage == Stage.ROLLING_OUT else None,
    }


def _candidate(reader: Caller, candidate: Candidate) -> dict[str, Any]:
    version, comparison = candidate.version, Comparison(candidate.rows or [])
    counts = {name: len(getattr(comparison, name)) for name in _COUNTED}
    return {
        "version_id": str(version.pk),
        "author": version.author,
        "author_type": version.author_type,
        "note": version.note,
        "refusal": candidate.refusal,
        "untested": candidate.untested,
        "counts": None if candidate.rows is None else counts,
        "cases": _visible(reader, comparison.rows),
    }


def _visible(reader: Caller, rows: list[Any]) -> list[Any]:
    return [row for row in rows if not (reader.is_agent and row["is_held_out"])]


def _rollout(found: Evolution) -> dict[str, Any]:
    old, new = (present(FeedbackSums, sums) for sums in rollouts.records(found))
    return {"percent": found.unit.trial_percent, "current": old, "candidate": new}
