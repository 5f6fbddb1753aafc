"""What higher apps do when a request turns to people. Each runs in the change's transaction."""

from collections.abc import Callable

from apps.approvals.models import Approval

# The second argument is "opened", "revised", "next_stage" or "escalated".
needs_answer: list[Callable[[Approval, str], None]] = []
