from typing import Any

from rest_framework import serializers

from apps.core import limits, links
from apps.core.errors import NotFound
from apps.core.serializers import Anything, Choice, Input, Number, Object, Output, PageQuery, Texts
from apps.generation import errors
from apps.generation.models import Generation, Kind, Status
from apps.wisunits.documents import DOMAINS

_NO_EFFECT = "For the protocol's sake. All are treated alike."


class GenerationExampleInput(Input):
    input = Anything(allow_null=True)
    output = Anything(allow_null=True)


class GenerateInput(Input):
    prompt = serializers.CharField(max_length=20_000, required=False, allow_blank=True)
    run_id = serializers.UUIDField(required=False, help_text="A run that succeeded.")
    kind = Choice(Kind.values, default=Kind.SKILL)
    namespace = serializers.CharField(max_length=64, required=False)
    domain = Choice(DOMAINS, required=False)
    title = serializers.CharField(max_length=200, required=False)
    examples = serializers.ListField(child=GenerationExampleInput(), max_length=100, required=False)
    context = Object(required=False, help_text="Shown to the model as data.")  # type: ignore[assignment]
    parameters = Object(required=False, help_text="Like `context`.")
    config = Object(required=False, help_text="Like `context`.")
    description = serializers.CharField(max_length=20_000, required=False, help_text="As `prompt`.")
    generation_type = Choice(
        ["ai_auto", "user_guided", "hybrid"], required=False, help_text=_NO_EFFECT
    )
    strategy = Choice(["ai_generated", "hybrid", "manual", "plugin"], required=False)

    def validate_strategy(self, strategy: str) -> str:
        if strategy == "plugin":
            raise NotFound("This hub has no plugin that generates units.", code=errors.NO_PLUGIN)
        if strategy == "manual":
            raise serializers.ValidationError("To write a unit by hand, use POST /wisunits.")
        return strategy

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        attrs.pop("generation_type", None)
        attrs.pop("strategy", None)
        said = [attrs.pop(name, "") for name in ("prompt", "description")]
        shown = {
            n: value for n in ("context", "parameters", "config") if (value := attrs.pop(n, 0))
        }
        return attrs | {"prompt": "\n\n".join(filter(None, said)), "context": shown}


class GenerateQuery(Input):
    wait = Number(min_value=0, max_value=limits.WAIT_SECONDS, default=limits.WAIT_SECONDS)


class GenerationsQuery(PageQuery):
    status = Choice(Status.values, required=False)
    run_id = serializers.UUIDField(required=False)


class GenerationSummaryOutput(Output):
    generation_id = serializers.UUIDField(source="pk")
    status = serializers.CharField(help_text="pending, running, succeeded or failed")
    kind = serializers.CharField()
    prompt = serializers.CharField()
    run_id = serializers.UUIDField(allow_null=True)
    namespace = serializers.CharField(source="namespace_id")
    requested_by = serializers.CharField(source="requester")
    model = serializers.CharField()
    wisdom_core_id = serializers.CharField(source="version.unit_id", default=None, allow_null=True)
    version_id = serializers.UUIDField(allow_null=True)
    version_state = serializers.CharField(source="version.state", default=None, allow_null=True)
    existing = serializers.BooleanField(source="is_copy", help_text="That unit was there already.")
    error = serializers.CharField()
    error_code = serializers.CharField()
    created_at = serializers.DateTimeField()
    erased_at = serializers.DateTimeField(allow_null=True, help_text="Of its payloads.")
    finished_at = serializers.DateTimeField(allow_null=True)
    url = serializers.SerializerMethodField()

    def get_url(self, generation: Generation) -> str:
        return links.page("generation", generation.pk)


class GenerationOutput(GenerationSummaryOutput):
    wisdom_core = Object(allow_null=True, help_text="The unit's document.")
    approval_id = serializers.UUIDField(allow_null=True, help_text="The request to publish it.")
    waiting_for = Texts(help_text="The reviews that come before that request, in sentences.")
    duplicates = serializers.ListField(child=Object())
