"""A run's calls on one time axis."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from slow_thinker.models.call import Call
from slow_thinker.protocol import labels

LONG_PAUSE_S = 600  # As between a stop and a resume. Drawn to scale, it would squeeze out the calls.


@dataclass(frozen=True)
class Span:
    call: Call
    start: float  # This and `length` are fractions of the axis.
    length: float


@dataclass(frozen=True)
class Timeline:
    seconds: float
    lanes: dict[str, list[Span]]  # By who called, with the stages in the order in which they began.
    pauses: list[float]  # Where long pauses were cut out.


def timeline(calls: Sequence[Call]) -> Timeline:
    ordered = sorted(calls, key=lambda call: call.started_at)
    starts, pauses = {}, []
    cut = end = 0.0
    for call in ordered:
        start = (call.started_at - ordered[0].started_at).total_seconds() - cut
        if start - end > LONG_PAUSE_S:
            cut += start - end
            start = end
            pauses.append(end)
        starts[call.id] = start
        end = max(end, start + (call.duration_s or 0))
    axis = end or 1
    lanes = defaultdict(list)
    stages = list(dict.fromkeys(call.stage for call in ordered))
    for call in sorted(ordered, key=lambda call: (stages.index(call.stage), call.slot)):
        label = labels.caller(call.stage, call.slot)
        lanes[label].append(Span(call, starts[call.id] / axis, (call.duration_s or 0) / axis))
    return Timeline(end, dict(lanes), [pause / axis for pause in pauses])
