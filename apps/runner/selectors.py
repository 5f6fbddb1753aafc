from typing import Any

from django.conf import settings
from django.db.models import QuerySet

from apps.core.access import Caller, Role
from apps.inference import chat
from apps.runner import hosting
from apps.runner.models import Checkpoint


def overview(reader: Caller) -> dict[str, Any]:
    reader.require(Role.VIEWER)
    advice = hosting.obstacle()
    return {
        "is_ready": not advice,
        "advice": advice,
        "agent_id": None if advice else hosting.ID,
        "agent_type": hosting.TYPE,
        "model": settings.WISHUB_LLM_MODEL if chat.is_set() else None,
        "tool_calls": settings.WISHUB_LLM_TOOL_CALLS,
        "max_steps": settings.WISHUB_HOSTED_STEPS,
        "max_usd": str(settings.WISHUB_HOSTED_USD),
        "is_priced": bool(settings.WISHUB_LLM_INPUT_USD or settings.WISHUB_LLM_OUTPUT_USD),
    }


def checkpoints(reader: Caller) -> QuerySet[Checkpoint]:
    reader.require(Role.VIEWER)
    return Checkpoint.objects.select_related("run").defer("sealed", "run__output")
