from rest_framework import serializers

from apps.core.serializers import Choice, Input, Number, Output, PageQuery, Report, page_of
from apps.search import duplicates
from apps.search.models import Kind
from apps.wisunits.api.inputs import Filters
from apps.wisunits.serializers import UnitSummary


class SearchQuery(Filters, PageQuery):
    query = Report(default="", help_text="Required. Words or a sentence, with no special syntax.")
    index_type = serializers.CharField(
        default="hybrid", help_text="`hybrid`, `fulltext` (words) or `vector` (meaning)."
    )


class HitOutput(UnitSummary):
    score = serializers.FloatField(help_text="From 0 to 1.")


class SearchOutput(page_of(HitOutput)):  # type: ignore[misc]
    query = serializers.CharField()
    index_type = serializers.CharField(help_text="The one that was really used.")
    semantic = serializers.BooleanField(help_text="Whether meaning took part.")


class SearchStatusOutput(Output):
    state = serializers.ChoiceField(["off", "loading", "ready", "failing"])
    model = serializers.CharField()
    waiting = serializers.IntegerField(help_text="Units that are not embedded yet.")


class PairsQuery(PageQuery):
    status = Choice(duplicates.STATUSES, default="open")
    kind = Choice(Kind.values, required=False)


class PairOutput(Output):
    pair_id = serializers.UUIDField(source="pk")
    kind = serializers.ChoiceField(Kind.values)
    similarity = serializers.FloatField()
    status = serializers.ChoiceField(duplicates.STATUSES)
    older = UnitSummary()
    newer = UnitSummary()
    created_at = serializers.DateTimeField()
    dismissed_by = serializers.CharField()
    dismissed_at = serializers.DateTimeField(allow_null=True)


class ResolutionInput(Input):
    resolution = Choice(duplicates.RESOLUTIONS)


class DuplicateCheckInput(Input):
    wisunit_id = serializers.CharField(max_length=140)
    strategy = Choice(["exact", "similarity", "semantic", "plugin"], default="exact")
    threshold = Number(min_value=0, max_value=1, required=False)
    plugin_id = serializers.CharField(required=False, help_text="This hub has none.")


class DuplicateOutput(Output):
    wisunit_id = serializers.CharField(source="unit.pk")
    name = serializers.CharField(source="unit.name")
    namespace = serializers.CharField(source="unit.namespace_id")
    kind = serializers.ChoiceField(Kind.values)
    similarity = serializers.FloatField()


class DuplicateCheckOutput(Output):
    duplicates = DuplicateOutput(many=True)
