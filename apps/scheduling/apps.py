from django.apps import AppConfig


class SchedulingConfig(AppConfig):
    name = "apps.scheduling"
    label = "scheduling"

    def ready(self) -> None:
        from apps.approvals import handlers
        from apps.core import sweeps
        from apps.runs import hooks
        from apps.scheduling.services import attempts, clock, offers, pausing, protocol, states

        handlers.register(attempts.REVIEW, attempts.ResultApproval())
        hooks.noted.append(protocol.noted)
        hooks.resumed.append(pausing.follow_run)
        hooks.ended.append(states.follow_run)
        sweeps.register(clock.lapse_leases)
        sweeps.register(clock.end_what_is_due)
        sweeps.register(clock.cancel_stranded, every=5)
        sweeps.register(offers.serve_the_waiting, every=2)
