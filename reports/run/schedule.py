"""A plan's steps on a calendar, by owner, with the critical path."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from unicodedata import normalize

from slow_thinker.models.proposal import Step
from slow_thinker.protocol.lineage import wording

_ARTICLE = re.compile(r"^(?:the|el|la|le|der|die) ")
_SPACES_AND_ACCENTS = re.compile("[ \u0300-\u036f]")
_TICK_DAYS = (1, 2, 7, 14, 28, 60, 120, 365, 730, 1825, 3650, 7300)
_MOST_TICKS = 9


@dataclass(frozen=True)
class Bar:
    step: Step
    start: float  # This and `length` are fractions of the axis.
    length: float  # 0 for a step without days.
    is_critical: bool
    is_uncertain: bool  # It lacks one of its days, or ends before it starts.


@dataclass(frozen=True)
class Schedule:
    first_day: int
    last_day: int
    ticks: dict[int, float]  # Each labelled day, and its place on the axis.
    tick_length: float
    lanes: dict[str, list[Bar]]  # By owner; "" for none.
    critical: list[Step]
    spare_days: int  # Days within the critical path on which none of its steps runs.


def _days(step: Step) -> list[int]:
    return [day for day in (step.start_day, step.end_day) if day]


def days_in_words(step: Step) -> str:
    start, end = step.start_day, step.end_day
    if start and end:
        return f"day {start}" if start == end else f"days {start}\u2013{end}"
    return f"from day {start}" if start else f"by day {end}" if end else ""


def _owner_key(owner: str) -> str:
    """Equal for spellings of one name. "Engineer A" and "Engineer B" stay apart."""
    return _SPACES_AND_ACCENTS.sub("", normalize("NFD", _ARTICLE.sub("", wording.key(owner))))


def by_owner(steps: Sequence[Step]) -> dict[str, list[Step]]:
    """Each owner's steps by date, under the first spelling of its name. Steps with no owner come last."""
    groups = defaultdict(list)
    for step in sorted(steps, key=lambda step: (not _days(step), min(_days(step), default=0))):
        groups[_owner_key((step.owner or "").strip())].append(step)
    ordered = sorted(groups.items(), key=lambda group: not group[0])
    return {(own[0].owner or "").strip(): own for _, own in ordered}


def _dated_prerequisites(step: Step, by_id: Mapping[str, Step]) -> list[Step]:
    """The step's prerequisites. An undated one is replaced by its own prerequisites, recursively."""
    found, seen, waiting = [], {step.id}, list(step.depends_on)
    while waiting:
        needed = by_id.get(waiting.pop())
        if needed and needed.id not in seen:
            seen.add(needed.id)
            if _days(needed):
                found.append(needed)
            else:
                waiting += needed.depends_on
    return found


def _last_to_end(steps: Sequence[Step]) -> list[Step]:
    last = max((day for step in steps for day in _days(step)), default=None)
    return [step for step in steps if last in _days(step)]


def critical_path(steps: Sequence[Step]) -> list[Step]:
    """The step that ends last, the prerequisite of it that ends last, and so on back. Ties all count."""
    by_id = {step.id: step for step in steps}
    found: dict[str, Step] = {}
    waiting = _last_to_end(steps)
    while waiting:
        step = waiting.pop()
        if step.id not in found:
            found[step.id] = step
            waiting += _last_to_end(_dated_prerequisites(step, by_id))
    return sorted(found.values(), key=lambda step: (min(_days(step)), step.number))


def _spare_days(path: Sequence[Step]) -> int:
    spare, reached = 0, min(_days(path[0]))
    for step in path:
        if step.start_day:  # A step with only an end may take all of the time before it.
            spare += max(0, min(_days(step)) - reached - 1)
        reached = max(reached, *_days(step))
    return spare


def schedule(steps: Sequence[Step]) -> Schedule | None:
    """None if no step has a day."""
    days = [day for step in steps for day in _days(step)]
    if not days:
        return None
    first, last = min(days), max(days)
    total = last - first + 1
    path = critical_path(steps)
    critical = {step.id for step in path}

    def bar(step: Step) -> Bar:
        own = _days(step)
        if not own:
            return Bar(step, 0, 0, is_critical=False, is_uncertain=True)
        is_uncertain = len(own) == 1 or own[1] < own[0]
        start, length = (min(own) - first) / total, (max(own) - min(own) + 1) / total
        return Bar(step, start, length, step.id in critical, is_uncertain)

    every = next(each for each in _TICK_DAYS if total <= each * _MOST_TICKS)
    return Schedule(
        first_day=first,
        last_day=last,
        ticks={day: (day - first) / total for day in range(first, last + 1, every)},
        tick_length=every / total,
        lanes={owner: list(map(bar, own)) for owner, own in by_owner(steps).items()},
        critical=path,
        spare_days=_spare_days(path),
    )
