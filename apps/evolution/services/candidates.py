"""A candidate, from its submission to a person's answer."""

from collections.abc import Mapping, Sequence
from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _

from apps.approvals import services as approvals
from apps.approvals.handlers import Handler, Terms
from apps.approvals.models import Approval, Audience, Priority
from apps.approvals.models import Status as Answer
from apps.core import db, payloads, sweeps
from apps.core.access import AGENT, SYSTEM, Caller, Role
from apps.core.errors import Conflict, Invalid, TooMany
from apps.evolution import selectors
from apps.evolution.comparison import Comparison
from apps.evolution.models import Candidate, Evolution, Stage
from apps.evolution.services import rollouts, states
from apps.runs import selectors as runs
from apps.trust import services as trust
from apps.verification import services as verification
from apps.wisunits import contents, edges, registry
from apps.wisunits.models import DEPENDS_ON, Version
from apps.wisunits.namespaces import Rights

KIND = "evolution"

# Each refusal tells its author a little about the cases that are kept from it.
_MOST_FROM_AN_AGENT = 10


def submit(
    *,
    actor: Caller,
    evolution_id: UUID,
    updates: Mapping[str, Any],
    note: str = "",
    run_id: UUID | None = None,
) -> Candidate:
    actor.require(Role.OPERATOR, AGENT)
    evolution = selectors.evolution(actor, evolution_id)
    if not actor.is_agent:
        Rights(actor).require_write(evolution.unit.namespace)
    if run_id:
        actor.require(AGENT)
        runs.bare_run(actor, run_id)
    return store(actor, evolution, updates, note, run_id)


def store(
    author: Caller,
    seen: Evolution,
    updates: Mapping[str, Any],
    note: str,
    run_id: UUID | None = None,
) -> Candidate:
    """The caller has checked the author's rights."""
    _require_awaiting(seen)
    content = contents.changed(seen.base, updates)
    if content.equals(seen.base):
        raise Invalid(_("The candidate is the same as the current version."), code="unchanged")
    if (words := _with_corrected_examples(seen.base, content.document)) is not None:
        content = contents.changed(seen.base, {**updates, "layer_3": words})
    with states.changing(author, seen.pk) as (writer, evolution):
        _require_awaiting(evolution)
        own = evolution.candidates.filter(version__author=author.name, version__author_type="agent")
        if author.is_agent and own.count() >= _MOST_FROM_AN_AGENT:
            message = f"An agent may submit {_MOST_FROM_AN_AGENT} candidates to one evolution."
            raise TooMany(message, code="too_many_candidates")
        stated = edges.declared_by(evolution.unit, content.document)
        edges.check_cycle(evolution.unit_id, [to for kind, to in stated if kind == DEPENDS_ON])
        version = writer.candidate(evolution.unit, content, note=note)
        if run_id:
            db.change(version, run_id=run_id)
        candidate = evolution.candidates.create(version=version)
        states.move(evolution, Stage.VERIFYING, "candidate_submitted", author, candidate=candidate)
    return candidate


def compared(evolution_id: UUID, candidate_id: int, comparison: Comparison, untested: str) -> None:
    """Only a candidate that is no worse goes on to be reviewed."""
    with states.changing(SYSTEM, evolution_id) as (_writer, evolution):
        candidate = evolution.candidate
        if not (evolution.is_open and candidate and candidate.pk == candidate_id):
            return
        db.change(candidate, rows=comparison.rows, untested=untested)
        if comparison.refusal:
            _refuse(evolution, comparison.refusal)
        else:
            verification.begin(candidate.version, actor=SYSTEM)
            states.record(evolution, "candidate_compared", SYSTEM)


def pass_on(evolution_id: UUID) -> None:
    """To a person, once the candidate has been compared and its reviews are over."""
    if not _is_reviewed(states.fresh(evolution_id)):
        return
    with states.changing(SYSTEM, evolution_id) as (_writer, evolution):
        if not _is_reviewed(evolution):
            return
        assert evolution.candidate
        version = evolution.candidate.version
        if refusals := verification.clearance(version).refusals:
            _refuse(evolution, " ".join(refusals))
            return
        states.move(
            evolution, Stage.AWAITING_APPROVAL, "verified", SYSTEM, approval=_ask(evolution)
        )


def pass_on_all() -> None:
    waiting = Evolution.objects.filter(status="in_progress", stage=Stage.VERIFYING)
    sweeps.each(waiting.filter(candidate__rows__isnull=False), pass_on)


def _is_reviewed(evolution: Evolution) -> bool:
    candidate = evolution.candidate
    if evolution.stage != Stage.VERIFYING or candidate is None or candidate.rows is None:
        return False
    clearance = verification.clearance(candidate.version)
    return bool(clearance.refusals) or clearance.is_clear


def _refuse(evolution: Evolution, why: str) -> None:
    assert evolution.candidate
    _score_its_run(evolution.candidate.version, 0)
    states.refuse_candidate(evolution, SYSTEM, why)


def _score_its_run(version: Version, score: float | None) -> None:
    if version.run_id and score is not None:
        trust.record_check(version.run_id, version.pk, score)


def _require_awaiting(evolution: Evolution) -> None:
    if evolution.stage != Stage.AWAITING_CANDIDATE:
        message = _("This evolution takes no candidate now.")
        raise Conflict(message, code="not_awaiting_candidate", details={"stage": evolution.stage})


def _with_corrected_examples(base: Version, document: dict[str, Any]) -> dict[str, Any] | None:
    """Layer 3 with the outputs that people have overruled put right, if there are any."""
    stated = {payloads.canonical(test.input): test.expected for test in selectors.examples(base)}
    people = base.unit.cases.filter(is_removed=False, author_type="person", sealed="")
    right = {said: c.expected for c in people if (said := payloads.canonical(c.input)) in stated}
    words = document["layer_3"]
    examples = [
        each | {"output": right[said]}
        if (said := payloads.canonical(each.get("input"))) in right
        else each
        for each in words.get("examples", [])
    ]
    return None if examples == words.get("examples", []) else words | {"examples": examples}


def _ask(evolution: Evolution) -> Approval:
    assert evolution.candidate
    unit, version = evolution.unit, evolution.candidate.version
    name = selectors.name_in_inbox(unit)
    record = {"candidate_id": evolution.candidate.pk}
    return approvals.open_request(
        KIND,
        Terms("An evolved version", Audience.OPERATOR, name, record=record),
        actor=SYSTEM,
        subject_id=evolution.pk,
        agent_id=version.author if version.author_type == "agent" else None,
        priority=Priority.LOW,
    )


class _AboutEvolution(Handler[Evolution]):
    def lock(self, approval: Approval) -> Evolution:
        registry.lock()
        return states.fresh(approval.subject_id)

    def describe(self, approvals: Sequence[Approval]) -> dict[UUID, dict[str, Any]]:
        found = Evolution.objects.filter(pk__in=[approval.subject_id for approval in approvals])
        units = {str(pk): unit_id for pk, unit_id in found.values_list("pk", "unit")}
        return {
            a.pk: a.record | {"evolution_id": a.subject_id, "wisunit_id": units[a.subject_id]}
            for a in approvals
        }


class CandidateApproval(_AboutEvolution):
    """An unanswered request is made again, until the evolution has been idle too long."""

    def settle(self, subject: Evolution, approval: Approval, actor: Caller) -> None:
        if approval.status == Answer.EXPIRED:
            db.change(subject, approval=_ask(subject))
            return
        Rights(actor).require_write(subject.unit.namespace)
        assert subject.candidate
        if approval.status == Answer.REJECTED:
            states.refuse_candidate(subject, actor, f"{actor.name} rejected it: {approval.comment}")
            return
        # The namespace may have come to need more since.
        if not (clearance := verification.clearance(subject.candidate.version)).is_clear:
            raise Conflict(" ".join(clearance.refusals + clearance.waiting), code="not_verified")
        with registry.writing(actor) as writer:
            rollouts.begin(writer, subject)
        # Only now, or a run could earn its quality with a change that nobody wants.
        _score_its_run(subject.candidate.version, Comparison(subject.candidate.rows or []).score)


class RolloutApproval(_AboutEvolution):
    """Approving gives every agent the new version. Anything else withdraws it."""

    def settle(self, subject: Evolution, approval: Approval, actor: Caller) -> None:
        Rights(actor).require_write(subject.unit.namespace)
        with registry.writing(actor) as writer:
            if approval.status == Answer.APPROVED:
                rollouts.release(writer, subject)
            elif approval.status == Answer.REJECTED:
                rollouts.withdraw(writer, subject, f"{actor.name} withdrew it. {approval.comment}")
            else:
                rollouts.withdraw(
                    writer, subject, "Too few calls decided its rollout, and so did nobody."
                )
