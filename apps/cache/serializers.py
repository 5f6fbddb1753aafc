from typing import Any

from rest_framework import serializers

from apps.cache.models import Level, Strategy
from apps.core.errors import Invalid
from apps.core.serializers import Choice, Input, Object, Output, Texts

LONGEST_TTL = 30 * 86400


class Key(serializers.CharField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(max_length=1024, trim_whitespace=False, **kwargs)


class CacheLevel(Choice):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(Level.values, **kwargs)

    def to_internal_value(self, data: Any) -> Any:
        if data not in Level.values:
            raise Invalid("level: A cache level is L1, L2 or L3.", code="CACHE_002")
        return data


class Seconds(serializers.IntegerField):
    def to_internal_value(self, data: Any) -> int:
        if type(data) not in (int, float) or not 1 <= data <= LONGEST_TTL or data % 1:
            message = f"ttl: It is a whole number of seconds, from 1 to {LONGEST_TTL}."
            raise Invalid(message, code="CACHE_003", details={"limit": LONGEST_TTL})
        return int(data)


class Value(Object):
    """No page shows it, so it may hold any character."""

    def to_internal_value(self, data: Any) -> Any:
        return data if isinstance(data, dict) else super().to_internal_value(data)


class CacheSetInput(Input):
    key = Key()
    value = Value()
    level = CacheLevel()
    ttl = Seconds(required=False, help_text="In seconds. By default, each cache level's own.")
    strategy = Choice(Strategy.values, required=False)


class CacheKeyInput(Input):
    key = Key()
    level = CacheLevel(required=False, help_text="By default, every cache level.")


class CachePrewarmInput(Input):
    keys = serializers.ListField(child=Key(), max_length=1000)
    level = CacheLevel()


class CacheKeyOutput(Output):
    key = serializers.CharField()


class CacheSetOutput(CacheKeyOutput):
    level = CacheLevel(required=False, help_text="Absent for the strategy `invalidate`.")
    action = serializers.CharField(required=False, help_text="`invalidate`, for that strategy.")


class CacheValueOutput(CacheKeyOutput):
    value = Object()
    level = CacheLevel(help_text="The cache level that had it.")


class CachePrewarmOutput(Output):
    warmed_keys = Texts()
    count = serializers.IntegerField()


class CacheLevelOutput(Output):
    level = CacheLevel()
    store = serializers.ChoiceField(["memory", "disk", "redis"])
    default_ttl = serializers.IntegerField()
    hits = serializers.IntegerField(allow_null=True)
    misses = serializers.IntegerField(allow_null=True)
    hit_rate = serializers.FloatField(allow_null=True, help_text="From 0 to 1.")


class CacheUsageOutput(Output):
    keys = serializers.IntegerField()
    bytes = serializers.IntegerField()
    key_limit = serializers.IntegerField()
    byte_limit = serializers.IntegerField()


class CacheStatsOutput(Output):
    available = serializers.BooleanField(help_text="False while Redis is down. Counts are null.")
    since = serializers.DateTimeField(allow_null=True)
    levels = CacheLevelOutput(many=True)
    usage = CacheUsageOutput(help_text="The caller's own.")
