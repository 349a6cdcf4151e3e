import re

from bot.reports.charts import ChartSeries, XAxis, YAxis, render_bar_chart, render_line_chart


def test_line_chart_scales_x_and_breaks_at_unknown_value():
    x_axis, y_axis = XAxis("Threshold", [0, 0.1, 0.5, 0.8, 1]), YAxis("{:.0%}".format, maximum=1)
    chart = render_line_chart(
        "Answered", x_axis, [ChartSeries("Answered", [1, 0.5, None, 0.25, 0])], y_axis, marker=(0.9, "Now")
    )
    assert re.findall(r'points="(.*?)"', chart) == ["0.0,0.0 10.0,50.0", "80.0,75.0 100.0,100.0"]
    assert re.findall(r"<td>(.*?)</td>", chart) == ["100%", "50%", "unknown", "25%", "0%"]
    assert 'class="marker" x1="90.0%"' in chart


def test_bar_chart_stacks_series():
    chart = render_bar_chart("Cost", XAxis("Day", ["Monday"]), [ChartSeries("Cheap", [1]), ChartSeries("Strong", [3])])
    bars = re.findall(r'class="series-\d" x.*? y="(.*?)%".*?height="(.*?)%"', chart)
    assert bars == [("75.0", "25.0"), ("0.0", "75.0")]


def test_chart_escapes_names_and_has_no_inline_style():
    name = '"><script>'
    for render_chart in (render_line_chart, render_bar_chart):
        chart = render_chart(name, XAxis(name, [name]), [ChartSeries(name, [1]), ChartSeries(name, [None])])
        assert "<script" not in chart and "style" not in chart
