"""Charts as plain data for `parts/*_chart.html`. Positions are percentages, so any width fits."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby

from django.utils.dateformat import format as format_date
from django.utils.translation import gettext as _

MAX_SERIES = 6
_MOST_LABELS = 5
_MOST_MARKERS = 14
_LONG_LABEL = 8


@dataclass(frozen=True)
class Point:
    # Text, because a template would localise a number's decimal point.
    x: str
    y: str


@dataclass(frozen=True)
class Tick:
    at: str
    text: str


@dataclass(frozen=True)
class Line:
    name: str
    number: int
    path: str
    area: str
    markers: list[Point]


@dataclass(frozen=True)
class Column:
    label: str
    figures: list[tuple[str, str]]

    @property
    def is_gap(self) -> bool:
        return all(text == figure(None) for _name, text in self.figures)


@dataclass(frozen=True)
class LineChart:
    title: str
    lines: list[Line]
    columns: list[Column]
    x_ticks: list[Tick]
    y_ticks: list[Tick]

    @property
    def is_empty(self) -> bool:
        return not any(line.markers for line in self.lines)

    @property
    def has_long_labels(self) -> bool:
        return _are_long(tick.text for tick in self.x_ticks)


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    note: str = ""
    url: str = ""


@dataclass(frozen=True)
class BarChart:
    title: str
    bars: list[Bar]

    @property
    def rows(self) -> list[tuple[Bar, str, str]]:
        """Each bar with its figure and its length."""
        longest = max((bar.value for bar in self.bars), default=0) or 1
        return [(bar, figure(bar.value), _percent(bar.value / longest)) for bar in self.bars]


def lines(
    title: str,
    labels: Sequence[str],
    series: Mapping[str, Sequence[float | None]],
    *,
    top: float | None = None,
) -> LineChart:
    """The first series is emphasised, and None is a gap. The scale is 0 to `top` or beyond."""
    if len(series) > MAX_SERIES:
        raise ValueError(f"A chart tells {MAX_SERIES} series apart at most.")
    if any(len(values) != len(labels) for values in series.values()):
        raise ValueError("Each series needs one value for each label.")
    highest = max((value or 0 for values in series.values() for value in values), default=0)
    known = [value for values in series.values() for value in values if value is not None]
    scale = _scale(highest, top, counts=all(isinstance(value, int) for value in known))
    return LineChart(
        title,
        lines=[
            _line(name, number, values, scale[-1])
            for number, (name, values) in enumerate(series.items(), 1)
        ],
        columns=[
            Column(label, [(name, figure(values[index])) for name, values in series.items()])
            for index, label in enumerate(labels)
        ],
        x_ticks=_spread(labels),
        y_ticks=[Tick(_percent(1 - value / scale[-1]), _brief(value)) for value in scale],
    )


def bars(title: str, rows: Iterable[Bar]) -> BarChart:
    return BarChart(title, list(rows))


def day_label(day: date) -> str:
    # Translators: a day on a chart's axis, in the notation of Django's date filter.
    return format_date(day, _("M j"))


def figure(value: float | None) -> str:
    """Three significant digits, or all the digits of a larger whole number."""
    if value is None:
        return "–"
    if value >= 100 or value == 0:
        return f"{value:,.0f}"
    decimals = 2 - math.floor(math.log10(abs(value)))
    return f"{value:.{decimals}f}".rstrip("0").rstrip(".")


def _brief(value: float) -> str:
    """Short enough for the margin beside an axis."""
    for size, suffix in (10**9, "G"), (10**6, "M"), (10**3, "k"):
        if value >= size:
            return figure(value / size) + suffix
    return figure(value)


def _scale(highest: float, top: float | None, *, counts: bool) -> list[float]:
    if top and top >= highest:
        steps = 5 if top == 5 else 4
        return [top * step / steps for step in range(steps + 1)]
    highest = highest or 1
    power = 10.0 ** math.floor(math.log10(highest / 4))
    step = next(size * power for size in (1, 2, 2.5, 5, 10) if size * power * 5 >= highest)
    step = math.ceil(step) if counts else step
    return [step * count for count in range(math.ceil(round(highest / step, 9)) + 1)]


def _line(name: str, number: int, values: Sequence[float | None], top: float) -> Line:
    points = [
        None if value is None else Point(_across(index, len(values)), _percent(1 - value / top))
        for index, value in enumerate(values)
    ]
    stretches = [list(filter(None, group)) for known, group in groupby(points, bool) if known]
    drawn = [stretch for stretch in stretches if len(stretch) > 1]
    if number == 1 and len(values) <= _MOST_MARKERS:
        markers = list(filter(None, points))
    else:
        # A point between two gaps has no line to show it.
        markers = [each[-1] for each in stretches if len(each) == 1 or each is stretches[-1]]
    path = "".join(f"M{_joined(stretch)}" for stretch in drawn)
    area = "".join(f"M{each[0].x},100 {_joined(each)} {each[-1].x},100Z" for each in drawn)
    return Line(name, number, path, area if number == 1 else "", markers)


def _spread(labels: Sequence[str]) -> list[Tick]:
    """As many labels as a phone has room for, evenly spaced back from the last."""
    step = max(1, math.ceil(len(labels) / (3 if _are_long(labels) else _MOST_LABELS)))
    shown = range((len(labels) - 1) % step, len(labels), step)
    return [Tick(_across(index, len(labels)), labels[index]) for index in shown]


def _are_long(labels: Iterable[str]) -> bool:
    # In bytes, since a Chinese character is also wider.
    return any(len(label.encode()) > _LONG_LABEL for label in labels)


def _joined(points: Iterable[Point]) -> str:
    return " ".join(f"{point.x},{point.y}" for point in points)


def _across(index: int, count: int) -> str:
    return _percent((index + 0.5) / count)


def _percent(share: float) -> str:
    return f"{share * 100:.2f}"
