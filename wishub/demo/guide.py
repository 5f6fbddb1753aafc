"""The demo's guide. It keeps no state: each step is ticked off from what the hub has recorded."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts.models import User
from apps.agents.models import Agent, Level
from apps.approvals.models import Approval, Status
from apps.evolution.models import Correction, Evolution, Stage
from apps.inference import chat
from apps.policy.models import Grant
from apps.runs.models import OPEN, Action, ActionStatus, Run
from apps.scheduling.models import Status as TaskStatus
from apps.scheduling.models import Task
from apps.trust import promotions, scoring
from apps.trust import selectors as trust
from apps.trust.models import Outcome
from apps.wisunits.models import Unit
from wishub.demo import clerk

PERSON = "demo"
TIDIER = "demo-tidier"
CLERK = "demo-clerk"

_OPEN_TASKS = (TaskStatus.PENDING, TaskStatus.QUEUED, TaskStatus.RUNNING)


@dataclass(frozen=True)
class Advice:
    """What to do next. Its button leads to `link` or starts `scene`."""

    text: str
    button: str = ""
    link: str = ""
    scene: str = ""
    code: str = ""
    # An agent or the hub has the next move.
    is_busy: bool = False


@dataclass(frozen=True)
class Step:
    name: str
    is_done: bool
    advise: Callable[[], Advice]


def skill() -> Unit | None:
    return Unit.objects.filter(name=clerk.SKILL_NAME).order_by("created_at").first()


def open_evolution() -> Evolution | None:
    return Evolution.objects.filter(unit__name=clerk.SKILL_NAME).exclude(stage=Stage.DONE).first()


def runs_to_go() -> int:
    """How many more the clerk needs before trust gives it a score."""
    return max(0, scoring.LEAST_RUNS - _outcomes().count())


def _outcomes() -> QuerySet[Outcome]:
    return Outcome.objects.filter(standing__agent=CLERK, standing__task_type="general")


class Guide:
    def __init__(self) -> None:
        self._agent = Agent.objects.get(pk=CLERK)
        self._standing = trust.standing_of(CLERK, User.objects.get(username=PERSON).pk, "general")
        self._skill, self._evolution = skill(), open_evolution()
        self._calls = Action.objects.filter(agent=CLERK).order_by("created_at")
        self._waiting = list(self._calls.filter(status=ActionStatus.PENDING))

    @cached_property
    def steps(self) -> list[Step]:
        answered = Approval.objects.filter(
            agent=TIDIER, kind="action", status__in=[Status.APPROVED, Status.REJECTED]
        )
        was_spared = self._calls.filter(
            approval=None, status=ActionStatus.SUCCEEDED, level__in=[Level.CONFIRM, Level.AUTO]
        ).exists()
        is_promoted = was_spared or _spares_prompts(self._standing.in_force(self._agent))
        is_offered = is_promoted or _spares_prompts(self._standing.offer.get("level", ""))
        is_released = self._skill is not None and self._skill.version != "1.0.0"
        is_mended = is_released or (self._skill is not None and self._skill.trial_id is not None)
        is_tested = is_mended or any(each.case_id for each in self._corrections)
        # An edit leaves the estimate alone, so this is an amount that the skill gave.
        is_right = self._calls.filter(estimated_cost=str(clerk.WITH_COUPON.paid)).exists()
        return [
            Step(_("Decide"), answered.exists(), self._decide),
            Step(_("Give a task"), _outcomes().exists(), self._give_a_task),
            Step(_("Rate"), _outcomes().exclude(reviewed_by="").exists(), self._rate),
            Step(_("Build trust"), is_offered, self._build_trust),
            Step(_("Promote"), is_promoted, self._promote),
            Step(_("Be asked less"), was_spared, self._be_asked_less),
            Step(_("Correct"), is_tested, self._correct),
            Step(_("Mend the skill"), is_mended, self._mend),
            Step(_("Roll out"), is_released and is_right, self._roll_out),
        ]

    @cached_property
    def current(self) -> Step | None:
        return next((step for step in self.steps if not step.is_done), None)

    @property
    def number(self) -> int:
        return self.steps.index(self.current) + 1 if self.current else 0

    @property
    def is_over(self) -> bool:
        """The last word stays up until the last refund is answered."""
        return self.current is None and not self._waiting

    @cached_property
    def advice(self) -> Advice:
        return self.current.advise() if self.current else self._close()

    def _decide(self) -> Advice:
        run = Run.objects.filter(agent=TIDIER, status__in=OPEN).first()
        text = _(
            "An agent is tidying a scratch folder. Its reads and moves run by themselves, but a "
            "delete waits for you. Approve it, edit the list, or reject it: the files are real."
        )
        if run is None:
            return Advice(text, _("Start the agent"), scene="tidy")
        return Advice(text, _("Open its run"), reverse("run", args=[run.pk]))

    def _give_a_task(self) -> Advice:
        if self._waiting:
            text = _(
                "The clerk took the task, loaded the skill refund-amount and worked out the "
                "amount. Paying it out waits for you. It matches the receipt, so approve it."
            )
            return Advice(text, _("Open its run"), _run_of(self._waiting[0]))
        text = _(
            "Now follow one agent round the loop. The refund clerk is new here, so it may change "
            "nothing without asking. Give it a made-up order to refund."
        )
        return self._at_work or Advice(text, _("Submit the task"), scene="large")

    def _rate(self) -> Advice:
        text = _("The run is over. Give it stars: ratings and decisions feed the clerk's trust.")
        run_id = _outcomes().values_list("run_id", flat=True)[0]
        return Advice(text, _("Open its run"), reverse("run", args=[run_id]))

    def _build_trust(self) -> Advice:
        if self._at_work:
            return self._at_work
        if self._waiting:
            newest = self._waiting[-1]
            text = _(
                "Each small refund asks too. Look-alike requests take one answer: press “Approve "
                "ticked”, below the first of them."
            )
            link = f"{reverse('request', args=[newest.approval_id])}#alike-{newest.approval_id}"
            if len(self._waiting) == 1:
                text, link = _("One refund is still waiting. Approve it."), _run_of(newest)
            return Advice(text, _("Open the requests"), link)
        if to_go := runs_to_go():
            text = _(
                "Trust needs ten runs before it has a score, and the clerk has %(count)d to go. "
                "Send it some small refunds."
            ) % {"count": to_go}
        else:
            text = _(
                "The clerk's score is %(score).2f, and its record has not yet earned an offer of "
                "Confirm. Give it more work, and rate the runs that went well."
            ) % {"score": scoring.score(trust.evidence(self._standing))}
        return self._granted or Advice(text, _("Submit the tasks"), scene="small")

    def _promote(self) -> Advice:
        offer = Approval.objects.filter(kind=promotions.KIND, agent=CLERK).latest("created_at")
        text = _(
            "The clerk's score has risen to %(score).2f, so the hub offers to promote it. Going up "
            "always needs a person. Look at the evidence, and accept."
        ) % {"score": self._standing.offer["score"]}
        return Advice(text, _("Open the offer"), reverse("request", args=[offer.pk]))

    def _be_asked_less(self) -> Advice:
        text = _("The clerk is promoted. Send it five more refunds, and see how many ask you now.")
        return self._granted or self._at_work or Advice(text, _("Submit five tasks"), scene="mixed")

    def _correct(self) -> Advice:
        if self._corrections:
            text = _(
                "The hub traced your edit to the skill that gave the amount. Press “Make it a test "
                "case”, and the skill's next version has to get this order right."
            )
            return Advice(text, _("Open its run"), _run_of(self._corrections[0].action))
        if self._at_work:
            return self._at_work
        order = clerk.WITH_COUPON
        full = order.price * order.quantity
        if wrong := [call for call in self._waiting if call.arguments["amount"] == full]:
            text = _(
                "Refunds that ran without asking: %(count)d. One over $5 still waits, and it is "
                "wrong: the skill forgets coupons. Press “Edit”, change the amount to %(paid)g, "
                "and approve."
            ) % {"count": self._calls.filter(approval=None).count(), "paid": order.paid}
            return Advice(text, _("Open its run"), _run_of(wrong[0]))
        text = _(
            "The skill forgets coupons, and this step needs you to edit such a refund to what was "
            "paid. Send the clerk another."
        )
        return self._granted or Advice(text, _("Submit the task"), scene="coupon")

    def _mend(self) -> Advice:
        evolution = self._evolution
        if evolution is None:
            text = _("A correction starts an evolution of this skill. You can also start one.")
            link = reverse("unit-feedback", args=[self._skill.pk]) if self._skill else ""
            return Advice(text, _("Open the skill"), link, is_busy=True)
        page = reverse("evolution", args=[evolution.pk])
        if evolution.stage == Stage.AWAITING_APPROVAL:
            text = _(
                "The candidate passes your test case, and all that passed before. Read its diff, "
                "and press “Roll it out”."
            )
            link = reverse("request", args=[evolution.approval_id])
            return Advice(text, _("Open the request"), link)
        if evolution.stage != Stage.AWAITING_CANDIDATE:
            text = _("The candidate and the current version are being run on the same cases.")
            return Advice(text, _("Open the evolution"), page, is_busy=True)
        if chat.is_set():
            text = _(
                "Your correction started an evolution, and your model is asked for a fix. Wait "
                "for it, or submit the one that comes with the demo, which adds this line:"
            )
        else:
            text = _(
                "Your correction started an evolution. No model is set up to write a fix, so "
                "submit the one that comes with the demo, which adds this line:"
            )
        return Advice(text, _("Submit this fix"), scene="fix", code=clerk.FIX, is_busy=True)

    def _roll_out(self) -> Advice:
        if self._evolution and self._evolution.stage == Stage.ROLLING_OUT:
            text = _(
                "The new version goes to a share of runs first, and to all once it does well "
                "there. Have the clerk ask for some quotes, and watch the share grow."
            )
            return Advice(text, _("Send traffic"), scene="quotes", is_busy=True)
        text = _("The new version is released. Send the order with the coupon again.")
        return self._at_work or Advice(text, _("Submit the task"), scene="coupon")

    def _close(self) -> Advice:
        text = _(
            "That is the loop: the clerk now asks less, and gets the coupon right at $%(paid)g. "
            "Every step is in the audit log. Next, put an agent of your own behind the gate."
        ) % {"paid": clerk.WITH_COUPON.paid}
        return Advice(text, _("Connect your agent"), reverse("connect"))

    @cached_property
    def _at_work(self) -> Advice | None:
        """Some task is neither over nor waiting for the person."""
        tasks = Task.objects.filter(agent_type=clerk.TYPE, status__in=_OPEN_TASKS)
        if not tasks.exclude(run__in=[call.run_id for call in self._waiting]).exists():
            return None
        return Advice(_("The clerk is at work."), is_busy=True)

    @cached_property
    def _granted(self) -> Advice | None:
        """A grant would let through the very calls that a step wants the person to see."""
        if not Grant.objects.filter(agent=CLERK, expires_at__gt=timezone.now()).exists():
            return None
        text = _("Your grant lets the clerk's refunds through unasked. Revoke it to go on.")
        return Advice(text, _("Open the grants"), reverse("grants"))

    @cached_property
    def _corrections(self) -> list[Correction]:
        made = Correction.objects.filter(action__agent=CLERK).select_related("action")
        return [each for each in made if each.action.edited and _is_paid_back(each.action)]


def _spares_prompts(level: str) -> bool:
    """`supervise` does so only while someone watches the run."""
    return scoring.rank(level) >= scoring.rank(Level.CONFIRM)


def _is_paid_back(call: Action) -> bool:
    return bool(call.arguments.get("amount") == clerk.WITH_COUPON.paid)


def _run_of(call: Action) -> str:
    return reverse("run", args=[call.run_id])
