"""The short cuts in `Input` and `Output` must give what DRF gives."""

import random
import uuid
from datetime import UTC, datetime, timedelta, timezone
from types import SimpleNamespace

import pytest
from django.urls import get_resolver, reverse
from django.utils import translation
from rest_framework import serializers

from apps.core import links
from apps.core.api import operations
from apps.core.errors import Invalid
from apps.core.failures import explain
from apps.core.serializers import Input, Output, parse

VALUES = [
    *("a", "a b", " a", "a ", "", " ", "a\x00", "\ud800", "\u3000a", "a\xa0", "日本", "x" * 201),
    *("high", "approve", str(uuid.UUID(int=1)), 0, 1, 1.5, True, [], ["a"], {}, {"a": 1}),
]


def outcome(read, data):
    try:
        return dict(read(data))
    except (serializers.ValidationError, Invalid):
        return "refused"


def test_every_request_is_read_as_drf_reads_it():
    chance, accepted = random.Random(4), 0
    shapes = {operation.body for _, _, operation in operations(get_resolver().url_patterns)}
    for shape in sorted((s for s in shapes if issubclass(s, Input)), key=str):
        reader = shape()
        names = list(reader.fields)
        plain = serializers.Serializer.to_internal_value.__get__(reader)
        valid = {n: next((v for v in VALUES if _fits(reader, n, v)), "a") for n in names}
        for _ in range(30 if names else 0):
            data = {n: v for n, v in valid.items() if reader.fields[n].required}
            data[chance.choice(names)] = chance.choice(VALUES)
            assert outcome(reader._when_valid, data) == outcome(plain, data), (shape, data)
            accepted += outcome(plain, data) != "refused"
    assert accepted > 300


def _fits(reader, name, value):
    try:
        reader.fields[name].run_validation(value)
    except (serializers.ValidationError, Invalid):
        return False
    return True


def test_a_shape_that_is_used_again_explains_in_each_readers_language():
    class Limited(Input):
        names = serializers.ListField(child=serializers.CharField(max_length=1))
        name = serializers.CharField(max_length=1)

    for language in ("zh-hans", "en", "zh-hans"):
        with translation.override(language), pytest.raises(serializers.ValidationError) as raised:
            parse(Limited, {"names": ["ab"], "name": "ab"})
        problems = explain(raised.value).details.values()
        assert [text.isascii() for text in problems] == [language == "en"] * 2


class Shown(Output):
    text = serializers.CharField(allow_null=True)
    number = serializers.FloatField()
    called = serializers.IntegerField(source="count")
    inner = serializers.CharField(source="other.name")
    absent = serializers.CharField(default="none")
    skipped = serializers.CharField(required=False)
    at = serializers.DateTimeField()


@pytest.mark.parametrize("holder", [dict, SimpleNamespace])
@pytest.mark.parametrize("zone", [UTC, timezone(timedelta(hours=8))])
@pytest.mark.parametrize("text", ["a", None, 7])
def test_a_reply_is_shown_as_drf_shows_it(holder, zone, text):
    at = datetime(2030, 1, 2, 3, 4, 5, 6 * bool(text), zone)
    thing = holder(text=text, number=1, count=lambda: 3, other={"name": "n"}, at=at)
    expected = serializers.Serializer.to_representation(Shown(), thing)
    assert repr(Shown().to_representation(thing)) == repr(expected)


@pytest.mark.parametrize("name", ["plain", "a b?#%", "日本:@+"])
def test_a_link_is_the_one_that_django_makes(settings, name):
    assert links.page("task", name) == settings.WISHUB_BASE_URL + reverse("task", args=[name])
