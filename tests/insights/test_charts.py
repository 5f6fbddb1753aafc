import re

import pytest
from django.template.loader import render_to_string
from hypothesis import given
from hypothesis import strategies as st

from apps.dashboard import charts


def drawn(chart):
    return render_to_string("parts/line_chart.html", {"chart": chart})


def test_a_gap_breaks_the_line_and_a_lone_point_gets_a_marker():
    values = [1, 2, None, 4, None, 0, 4]
    chart = charts.lines("T", "abcdefg", {"first": [None] * 7, "second": values}, top=4)

    line = chart.lines[1]
    assert line.path.count("M") == 2
    assert [(point.x, point.y) for point in line.markers] == [("50.00", "0.00"), ("92.86", "0.00")]
    assert [column.figures[1][1] for column in chart.columns] == ["1", "2", "–", "4", "–", "0", "4"]


@pytest.mark.parametrize(("labels", "series"), [([], {}), ([], {"s": []}), (["a"], {"s": [None]})])
def test_a_chart_without_values_says_so(labels, series):
    assert "Nothing to chart yet." in drawn(charts.lines("T", labels, series))


def test_the_figures_are_in_a_table_and_names_are_escaped():
    html = drawn(charts.lines("T", ["<Mon>"], {"<s>": [0.9024]}, top=1))

    assert '<th scope="row">&lt;Mon&gt;</th><td>0.902</td>' in html
    assert "<s>" not in html


@given(
    st.lists(st.none() | st.just(0) | st.floats(1e-6, 1e9), max_size=100),
    st.sampled_from([None, 1, 100]),
)
def test_every_point_is_inside_the_plot(values, top):
    chart = charts.lines("T", [str(n) for n in range(len(values))], {"s": values}, top=top)

    [line] = chart.lines
    numbers = re.findall(r"-?[\d.]+", line.path) + [point.y for point in line.markers]
    assert all(0 <= float(number) <= 100 for number in numbers)
    assert len(chart.x_ticks) <= 5
    assert 2 <= len(chart.y_ticks) <= 6


@pytest.mark.parametrize("series", [{"s": [1, 2]}, {name: [1] for name in "abcdefg"}])
def test_series_that_cannot_be_drawn_are_refused(series):
    with pytest.raises(ValueError, match="series"):
        charts.lines("T", ["a"], series)
