from django.apps import AppConfig


class RunsConfig(AppConfig):
    name = "apps.runs"
    label = "runs"

    def ready(self) -> None:
        from apps.agents import hooks
        from apps.approvals import handlers
        from apps.core import sweeps
        from apps.executions import hooks as execution_hooks
        from apps.policy import grants
        from apps.runs import hooks as run_hooks
        from apps.runs import permissions, selectors
        from apps.runs.services import (
            action_approvals,
            after_call,
            control,
            gate,
            halts,
            lifecycle,
            loading,
            plans,
            questions,
            repeats,
            results,
        )
        from apps.trust import levels
        from apps.wisunits import hooks as unit_hooks

        handlers.register(gate.KIND, action_approvals.ActionApproval())
        handlers.register(questions.KIND, questions.QuestionApproval())
        handlers.register(control.HAND_OVER, questions.HandOverApproval())
        handlers.register(control.RUN_CHECK, after_call.RunCheck())
        handlers.register(control.INJECTION, after_call.Injection())
        handlers.register(repeats.OUTCOME, results.OutcomeApproval())
        handlers.register(plans.KIND, plans.PlanApproval())
        execution_hooks.in_run.append(loading.load_to_execute)
        unit_hooks.naming_run.append(selectors.bare_run)
        run_hooks.noted.append(plans.noted)
        # Before the other hooks, which lock approvals: runs come first in the lock order.
        hooks.deactivated.insert(0, control.stop_all)
        levels.demoted.append(grants.revoke_all)
        sweeps.register(results.give_up_on_undos, every=60)
        sweeps.register(halts.finish_stopping, every=2)
        sweeps.register(gate.expire_unclaimed)
        sweeps.register(lifecycle.end_idle, every=2)
        permissions.register()
