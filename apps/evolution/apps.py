from django.apps import AppConfig


class EvolutionConfig(AppConfig):
    name = "apps.evolution"
    label = "evolution"

    def ready(self) -> None:
        from apps.approvals import handlers
        from apps.configuration import hooks as configuration
        from apps.core import sweeps
        from apps.evolution import tasks
        from apps.evolution.services import candidates, cases, course, feedback, rollouts, work
        from apps.executions import hooks as executions
        from apps.runs import hooks as runs
        from apps.wisunits import hooks as units
        from apps.wisunits.documents import DOMAINS

        configuration.domains["unit"] = lambda: DOMAINS
        handlers.register(candidates.KIND, candidates.CandidateApproval())
        handlers.register(rollouts.KIND, candidates.RolloutApproval())
        executions.finished.append(feedback.note_execution)
        runs.ended.append(feedback.note_run)
        runs.read_at_end.append(feedback.LOADS)
        runs.reviewed.append(feedback.note_review)
        runs.corrected.append(cases.note_correction)
        units.rated.append(feedback.note_rating)
        units.changed.append(course.follow_units)
        units.new_version.append(course.have_agents_relearn)
        sweeps.register(course.consider_new_feedback)
        sweeps.register(tasks.send_due)
        sweeps.register(candidates.pass_on_all, every=1)
        sweeps.register(work.fail_the_abandoned, every=2)
        sweeps.register(course.end_the_idle, every=60)
