"""Every limit, just under and just over, on a hub whose memory is capped."""

import pytest

from benchmarks.limits.cases import CASES
from benchmarks.limits.trial import Sizes, Trial

LOWERED = Sizes(
    queued_tasks=150, open_approvals=3, sign_ins=2, sandbox_seconds=10, sandbox_margin=7
)


@pytest.mark.once
@pytest.mark.timeout(600)
def test_each_limit_is_kept_and_named(make_hub):
    # One test, so that one hub serves all the cases however the tests are shared out.
    hub = make_hub(**LOWERED.settings())
    hub.add_admin()
    hub.start()
    trial, broken = Trial(hub.url, hub.admin.key, hub.server.pid, LOWERED), {}
    for name, case in CASES.items():
        try:
            with case(trial) as over:
                over.seconds_to_refuse()
        except AssertionError as error:
            broken[name] = str(error)
    assert broken == {}
    assert "Traceback" not in hub.log.read_text()
