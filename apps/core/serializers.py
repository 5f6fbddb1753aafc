"""The building blocks of request and response shapes."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from decimal import ROUND_UP, Decimal
from functools import cache, cached_property, partial
from typing import Any, cast

from django.core.exceptions import ObjectDoesNotExist
from django.core.exceptions import ValidationError as DjangoValidationError
from django.db.models import QuerySet
from django.utils.text import format_lazy
from rest_framework import serializers
from rest_framework.fields import SkipField, empty
from rest_framework.utils.formatting import lazy_format

from apps.core import counting, limits, payloads

Shape = type[serializers.Serializer[Any]]
Rows = QuerySet[Any] | list[Any]


class Input(serializers.Serializer[Any]):
    """Refuses unknown fields, and reads null in an optional field as "not given"."""

    def get_fields(self) -> dict[str, Any]:
        fields = super().get_fields()
        for field in fields.values():
            _follow_the_language(field)
        return fields

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping):
            if unknown := [name for name in data if name not in self.fields]:
                names = [
                    payloads.shorten(payloads.storable(str(name)), 80) for name in unknown[:20]
                ]
                raise serializers.ValidationError(dict.fromkeys(names, "Unknown field."))
            data = {
                name: value
                for name, value in data.items()
                if value is not None or self.fields[name].required or self.fields[name].allow_null
            }
            with suppress(serializers.ValidationError, DjangoValidationError):
                return self._when_valid(data)
        return super().to_internal_value(data)

    def _when_valid(self, data: Mapping[str, Any]) -> dict[str, Any]:
        """What DRF would give, without its work on absent fields and plain texts. It explains."""
        values: dict[str, Any] = {}
        for name, field, longest, check in self._plan:
            value = data.get(name, empty)
            if value is empty and not field.required and field.default is empty:
                continue
            is_plain = type(value) is str and 0 < len(value) <= longest and value.isprintable()
            if not (is_plain and value[0] != " " != value[-1]):
                value = field.run_validation(value)
            self.set_value(values, field.source_attrs, check(value) if check else value)
        return values

    @cached_property
    def _plan(self) -> list[tuple[str, Any, int, Any]]:
        fields: list[Any] = list(self._writable_fields)
        return [
            (f.field_name, f, _longest_plain(f), getattr(self, f"validate_{f.field_name}", None))
            for f in fields
        ]


def _follow_the_language(field: Any) -> None:
    """DRF keeps a limit's message in the first language that it was shown in."""
    for validator in field.validators:
        message = getattr(validator, "message", None)
        if isinstance(message, lazy_format) and message.result is None:
            validator.message = format_lazy(cast(str, message.format_string), **message.kwargs)
    if child := getattr(field, "child", None):
        _follow_the_language(child)


def _longest_plain(field: Any) -> int:
    """For a text field that checks nothing but its length and its characters. Otherwise 0."""
    is_plain = type(field) is serializers.CharField and len(field.validators) == 3
    return (field.max_length or 0) if is_plain else 0


# These fields show a value of just this type as it is.
_AS_THEY_ARE: dict[type, type] = {
    serializers.CharField: str,
    serializers.BooleanField: bool,
    serializers.IntegerField: int,
    serializers.FloatField: float,
}


class Output(serializers.Serializer[Any]):
    """As DRF shows things, with a short cut for the plain attributes that most fields are."""

    def to_representation(self, instance: Any) -> dict[str, Any]:
        read = instance.get if isinstance(instance, Mapping) else partial(getattr, instance)
        shown = {}
        for name, source, plain, field in self._plan:
            try:
                value = read(source, empty)
            except ObjectDoesNotExist:
                value = empty
            # `empty` is a class, and so is callable too.
            if callable(value):
                try:
                    value = field.get_attribute(instance)
                except SkipField:
                    continue
            if value is None or type(value) is plain:
                shown[name] = value
            elif type(field) is serializers.DateTimeField and _is_utc(value):
                shown[name] = f"{value.isoformat()[:-6]}Z"
            else:
                shown[name] = field.to_representation(value)
        return shown

    @cached_property
    def _plan(self) -> list[tuple[str, str, type | None, Any]]:
        fields: list[Any] = list(self._readable_fields)
        return [(f.field_name, f.source, _AS_THEY_ARE.get(type(f)), f) for f in fields]


def _is_utc(value: Any) -> bool:
    return type(value) is datetime and value.tzinfo is UTC


class Anything(serializers.JSONField):
    """Any JSON. It came through the parser, so it needs no second check."""

    def to_internal_value(self, data: Any) -> Any:
        return data


class Object(serializers.DictField):
    """A JSON object that people must be able to read exactly as it is."""

    def to_internal_value(self, data: Any) -> Any:
        if not isinstance(data, dict):
            self.fail("not_a_dict", input_type=type(data).__name__)
        if not payloads.is_storable(data):
            raise serializers.ValidationError("NUL characters and lone surrogates are not allowed.")
        return data

    def to_representation(self, value: Any) -> Any:
        return value


class ErrorText(Anything):
    """Why a call failed. JSON that is not text is taken as its text."""

    def to_internal_value(self, data: Any) -> Any:
        return data if isinstance(data, str) else payloads.dumps(data)


class ResolvedPaths(Object):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(help_text="Where each path really leads.", **kwargs)

    def to_internal_value(self, data: Any) -> Any:
        paths = super().to_internal_value(data)
        if len(paths) > 1000 or not all(isinstance(path, str) for path in paths.values()):
            raise serializers.ValidationError("It maps up to 1000 paths to paths.")
        return paths


class Report(serializers.CharField):
    """Text that an agent passes on. It is repaired rather than refused, so that none is lost."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(allow_blank=True, trim_whitespace=False, **kwargs)

    def to_internal_value(self, data: Any) -> Any:
        return payloads.storable(super().to_internal_value(data))


class Texts(serializers.ListField):
    child = serializers.CharField(max_length=4096)


class Choice(serializers.ChoiceField):
    default_error_messages = {"invalid_choice": "Must be one of: {choices}."}

    def fail(self, key: str, **kwargs: Any) -> Any:
        super().fail(key, choices=", ".join(map(str, self.choices)), **kwargs)


class Number(serializers.FloatField):
    def to_internal_value(self, data: Any) -> float:
        number = super().to_internal_value(data)
        # "nan" passes every range check.
        if isinstance(data, bool) or number != number:
            self.fail("invalid")
        return number


class Dollars(Number):
    """Any number is taken, since a computed cost often has more digits than are stored."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(min_value=0, max_value=10**9, **kwargs)

    def to_internal_value(self, data: Any) -> Any:
        number = super().to_internal_value(data)
        self.run_validators(number)
        return Decimal(str(number)).quantize(Decimal("0.000001"), ROUND_UP)


class Count(serializers.IntegerField):
    def __init__(
        self, *, min_value: int = 0, max_value: int = limits.MAX_INTEGER, **kwargs: Any
    ) -> None:
        super().__init__(min_value=min_value, max_value=max_value, **kwargs)


class Nothing(Input):
    pass


class PageQuery(Input):
    limit = Count(min_value=1, max_value=limits.MAX_PAGE_SIZE, default=limits.PAGE_SIZE)
    offset = Count(default=0)


class WaitQuery(Input):
    wait = Number(min_value=0, max_value=limits.WAIT_SECONDS, default=0)


@cache
def _instance(shape: Shape) -> serializers.Serializer[Any]:
    # Building a serializer costs more than using it, and these two uses leave no state behind.
    return shape()


def field_names(shape: Shape) -> list[str]:
    return list(_instance(shape).fields)


def parse(shape: Shape, data: Any) -> dict[str, Any]:
    if not isinstance(data, dict):
        raise serializers.ValidationError("The request must be a JSON object.")
    return dict(_instance(shape).run_validation(data))


def present(shape: Shape, thing: Any) -> dict[str, Any]:
    return _instance(shape).to_representation(thing)


def present_page(shape: Shape, rows: Rows, *, limit: int, offset: int) -> dict[str, Any]:
    return paginate(
        rows, lambda page: [present(shape, row) for row in page], limit=limit, offset=offset
    )


def paginate(
    rows: Rows, show: Callable[[list[Any]], list[Any]], *, limit: int, offset: int
) -> dict[str, Any]:
    items = show(list(rows[offset : offset + limit]))
    return _page(items, offset, len(rows) if isinstance(rows, list) else rows.count())


def present_history(shape: Shape, rows: QuerySet[Any], **page: int) -> dict[str, Any]:
    return paginate_history(rows, lambda found: [present(shape, row) for row in found], **page)


def paginate_history(
    rows: QuerySet[Any], show: Callable[[list[Any]], list[Any]], *, limit: int, offset: int
) -> dict[str, Any]:
    """For a list that grows for ever, and so is not counted to its end."""
    items, total = show(list(rows[offset : offset + limit])), counting.count(rows, offset=offset)
    return _page(items, offset, total.number) | {"total_capped": total.is_capped}


def _page(items: list[Any], offset: int, total: int) -> dict[str, Any]:
    has_more = offset + len(items) < total
    return {
        "total": total,
        "count": len(items),
        "offset": offset,
        "items": items,
        "has_more": has_more,
        "next_offset": offset + len(items) if has_more else None,
    }


@cache
def page_of(shape: Shape) -> Shape:
    """What `present_page` returns, for the OpenAPI schema."""
    fields = {
        "total": serializers.IntegerField(),
        "count": serializers.IntegerField(),
        "offset": serializers.IntegerField(),
        "items": shape(many=True),
        "has_more": serializers.BooleanField(),
        "next_offset": serializers.IntegerField(allow_null=True),
    }
    return type(shape.__name__.removesuffix("Output") + "Page", (Output,), fields)


@cache
def history_of(shape: Shape) -> Shape:
    """What `present_history` returns, for the OpenAPI schema."""
    page = page_of(shape)
    capped = serializers.BooleanField(help_text="There are more than `total`.")
    return type(page.__name__, (page,), {"total_capped": capped})
