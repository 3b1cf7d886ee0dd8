"""A study's charts as SVG files that need no style sheet. The page embeds each as a data: URL."""

import re
from base64 import b64encode
from dataclasses import dataclass
from textwrap import wrap

from slow_thinker.reports.rendering import render_page
from slow_thinker.reports.study.charts import Axis, Chart

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# The light colours of base.css.
_COLOURS = "2563c9 b8500f 0b7a69 8445c2 bd2f6c 667310 0b7394 8a5a3c 4d4fb0 916a00".split()  # noqa: SIM905


@dataclass(frozen=True)
class Span:
    """A dot on a line, for one arm."""

    number: int
    label: str
    low: float
    dot: float
    high: float


def plot_address(chart: Chart, title: str, x_title: str, y_title: str) -> str:
    legend = dict(sorted({mark.number: mark.name for mark in chart.marks}.items()))
    return _address(
        "study/plot.svg", chart=chart, title=title, x_title=x_title, y_title=y_title, legend=legend
    )


def spans_address(spans: list[Span], axis: Axis, title: str, x_title: str) -> str:
    return _address("study/spans.svg", spans=spans, axis=axis, title=title, x_title=x_title)


def _address(template: str, **context: object) -> str:
    text = render_page(template, ink=_ink, wrap=wrap, **context)
    return f"data:image/svg+xml;base64,{b64encode(_NOT_XML.sub('', text).encode()).decode()}"


def _ink(number: int) -> str:
    return f"#{_COLOURS[(number - 1) % len(_COLOURS)]}"
