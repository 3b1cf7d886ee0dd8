"""The geometry of a study's charts. Places are percentages, so a chart fits any width and its text stays put."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC
from itertools import count, pairwise

from slow_thinker.models.findings import Estimate, Measure, StudyFindings
from slow_thinker.models.trend import Trend

Point = tuple[float, float]

_SMALLEST_PLOT = (240, 230)  # In pixels. Numbers that are apart at this size are apart at any larger one.
_NUMBER_WIDTH = 20
_DATE_TICKS = 4


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    step: float

    @classmethod
    def round_about(cls, low: float, high: float) -> "Axis":
        """Covers the range in at most five round steps."""
        span = (high - low) or 1
        power = 10 ** math.floor(math.log10(span / 4))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor * 4 >= span)
        first = math.floor(round(low / step, 9))
        return cls(first * step, max(first + 1, math.ceil(round(high / step, 9))) * step, step)

    @property
    def ticks(self) -> list[float]:
        return [
            self.low + index * self.step for index in range(round((self.high - self.low) / self.step) + 1)
        ]

    @property
    def decimals(self) -> int:
        return max(0, -math.floor(round(math.log10(self.step), 9)))

    def at(self, value: float) -> float:
        return round(100 * (min(max(value, self.low), self.high) - self.low) / (self.high - self.low), 2)

    def down(self, value: float) -> float:
        """SVG measures from the top."""
        return round(100 - self.at(value), 2)


@dataclass(frozen=True)
class Mark:
    number: int  # The arm's, from 1.
    name: str
    x: float
    y: float
    across: Point | None = None
    upright: Point | None = None
    filled: bool = True
    open_ended: bool = False  # Its x is only a lower bound.
    numbered: bool = True  # False draws a dot without the arm's number.
    shift: Point = (0, 0)  # In pixels, from its place to its number.


@dataclass(frozen=True)
class Chart:
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    marks: list[Mark]
    lines: list[tuple[int | None, Point, Point]] = field(default_factory=list)  # An arm's, or the frontier.


def score_against(findings: StudyFindings, measure: Measure) -> Chart | None:
    """None if no arm has both a score and an amount above zero, as when every model is free."""
    shown = [
        (number, arm, amount, score)
        for number, arm in enumerate(findings.arms, 1)
        if (amount := arm.per_plan.get(measure))
        and (score := findings.main_score(arm))
        and (amount.mean or not amount.lower_bound)
    ]
    largest = max((amount.mean for _, _, amount, _ in shown), default=0)
    if not largest:
        return None
    widest = max(amount.interval[1] if amount.interval else amount.mean * 1.1 for _, _, amount, _ in shown)
    x = Axis.round_about(0, min(widest, 2 * largest))
    y = _score_axis([end for *_, score in shown for end in (score.low, score.high)])
    marks = [
        Mark(
            number,
            arm.name,
            x.at(amount.mean),
            y.down(score.mean),
            across=(x.at(amount.interval[0]), x.at(amount.interval[1])) if amount.interval else None,
            upright=(y.down(score.high), y.down(score.low)),
            filled=measure in arm.frontier,
            open_ended=amount.lower_bound,
        )
        for number, arm, amount, score in shown
    ]
    frontier = sorted((mark.x, mark.y) for mark in marks if mark.filled)
    return Chart(
        x_ticks=[(x.at(tick), _tick(tick, x, measure)) for tick in x.ticks],
        y_ticks=_score_ticks(y),
        marks=_spread(marks),
        lines=[(None, start, end) for start, end in pairwise(frontier)],
    )


def score_by_round(findings: StudyFindings) -> Chart | None:
    rounds = max(len(arm.by_round) for arm in findings.arms)
    if rounds < 2:
        return None
    means = [each.mean for arm in findings.arms for each in arm.by_round]
    x, y = Axis(-0.5, rounds - 0.5, 1), _score_axis([min(means) - 0.05, max(means) + 0.05])
    series = {
        arm.name: [(x.at(each.round), y.down(each.mean)) for each in arm.by_round] for arm in findings.arms
    }
    return _line_chart(series, [(x.at(number), str(number)) for number in range(rounds)], y)


def score_by_firing(trend: Trend) -> Chart | None:
    """Each arm's score over a series' finished studies that have the same cases and evaluator as the latest."""
    own = trend.firings[-1]
    firings = [each for each in trend.firings if each.status in ("completed", "failed") and each.is_like(own)]
    scores = {
        arm: {place: found.mean for place, each in enumerate(firings) if (found := each.estimate(arm))}
        for arm in own.arms
    }
    means = [mean for by_place in scores.values() for mean in by_place.values()]
    if len(firings) < 2 or not means:
        return None
    x, y = Axis(-0.5, len(firings) - 0.5, 1), _score_axis([min(means) - 0.05, max(means) + 0.05])
    days = [each.created_at.astimezone(UTC) for each in firings]
    style = "%H:%M" if days[0].date() == days[-1].date() else "%d %b"
    ticked = range(len(firings) - 1, -1, -math.ceil(len(firings) / _DATE_TICKS))
    series = {
        arm: [(x.at(place), y.down(mean)) for place, mean in by_place.items()]
        for arm, by_place in scores.items()
    }
    return _line_chart(series, [(x.at(place), f"{days[place]:{style}}") for place in ticked], y)


def _line_chart(series: dict[str, list[Point]], x_ticks: list[tuple[float, str]], y: Axis) -> Chart:
    """A line for each arm, with its number at the end."""
    marks: list[Mark] = []
    lines: list[tuple[int | None, Point, Point]] = []
    for number, (name, points) in enumerate(series.items(), 1):
        marks += [Mark(number, name, *point, numbered=point == points[-1]) for point in points]
        lines += [(number, start, end) for start, end in pairwise(points)]
    return Chart(x_ticks, _score_ticks(y), _spread(marks), lines)


def _spread(marks: list[Mark]) -> list[Mark]:
    """Moves aside each number that would cover another mark. A dot stays at the true place."""
    width, height = _SMALLEST_PLOT
    places = [(mark.x * width / 100, mark.y * height / 100) for mark in marks]
    taken: list[Point] = []
    spread = []
    for index, (mark, (x, y)) in enumerate(zip(marks, places, strict=True)):
        if not mark.numbered:
            spread.append(mark)
            continue
        others = places[:index] + places[index + 1 :]
        for dx, dy in _shifts():
            spot = (x + dx, y + dy)
            is_clear = all(math.dist(spot, each) >= _NUMBER_WIDTH for each in taken) and all(
                math.dist(spot, each) >= 0.7 * _NUMBER_WIDTH for each in others
            )
            if is_clear and spot[0] >= 0 and spot[1] <= height:  # The axes' labels lie beyond.
                taken.append(spot)
                spread.append(replace(mark, shift=(dx, dy)))
                break
    return spread


def _shifts() -> Iterator[Point]:
    """Offsets to try for a label: zero first, then points on ever wider rings."""
    yield 0, 0
    for ring in count(1):
        for step in range(8 * ring):
            angle = math.pi * (step / (4 * ring) - 0.25)
            reach = 1.1 * _NUMBER_WIDTH * ring
            yield round(reach * math.cos(angle)), round(reach * math.sin(angle))


def difference_axis(estimates: list[Estimate]) -> Axis:
    """Zero in the middle."""
    reach = Axis.round_about(0, max([0.1, *(max(-each.low, each.high) for each in estimates)])).high
    return Axis(-reach, reach, reach)


def _score_axis(values: list[float]) -> Axis:
    return Axis.round_about(max(0, min(values)), min(1, max(values)))


def _score_ticks(axis: Axis) -> list[tuple[float, str]]:
    return [(axis.down(tick), f"{tick:.{max(1, axis.decimals)}f}") for tick in axis.ticks]


def _tick(value: float, axis: Axis, measure: Measure) -> str:
    if not value:
        return "0"
    if measure == "tokens" and axis.step >= 1000:
        return f"{value / 1000:,.0f}k"
    if measure == "cost":
        return f"${value:,.{axis.decimals and max(2, axis.decimals)}f}"
    return f"{value:,.{axis.decimals}f}{' s' * (measure == 'time')}"
