"""Who introduced each step."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import Literal, get_args

from slow_thinker.models.proposal import Proposal, Step
from slow_thinker.protocol import labels
from slow_thinker.protocol.lineage import wording
from slow_thinker.protocol.lineage.matching import Matcher, with_previous

# From most to least certain. `new`: first written here. `exact`: kept by reference. `stated`: its author named
# the source. `title`: matched, with the same title. `inferred`: matched, with another title.
Basis = Literal["new", "exact", "stated", "title", "inferred"]

_CERTAINTY: tuple[Basis, ...] = get_args(Basis)
_AS_CLOSE = 0.9  # A match with this share of the best score is as likely a source.
_title_key = lru_cache(maxsize=1024)(wording.key)


@dataclass(frozen=True)
class Origin:
    round: int
    slots: tuple[int, ...]  # All who introduced the step in that round.
    title: str  # As first written.
    basis: Basis  # The least certain link on the way back.

    @property
    def credit(self) -> str:
        inferred = ", inferred" if self.basis == "inferred" else ""
        return f"{'+'.join(map(labels.agent, self.slots))}, round {self.round}{inferred}"


def _earliest(sources: Sequence[tuple[Origin, Basis]]) -> Origin:
    """The oldest origin among (origin, link) pairs. Origins from that same round share the credit."""
    number = min(origin.round for origin, _ in sources)
    oldest = [
        (max(_CERTAINTY.index(origin.basis), _CERTAINTY.index(link)), origin)
        for origin, link in sources
        if origin.round == number
    ]
    doubt, first = min(oldest, key=lambda each: each[0])
    slots = {slot for _, origin in oldest for slot in origin.slots}
    return Origin(number, tuple(sorted(slots)), first.title, _CERTAINTY[doubt])


def _inherited(
    plan: Proposal, read: Sequence[Proposal], origins: Mapping[str, Origin], matcher: Matcher
) -> dict[str, Origin]:
    """The origins of those steps that carry on a step of a plan that was read."""
    matches = matcher.matches(plan, read)
    readable = {step.id for each in read for step in each.steps}
    found = {}
    for at, step in enumerate(plan.steps):
        sources: list[tuple[Origin, Basis]] = [
            (origins[each], "stated") for each in step.continues if each in readable
        ]
        if (
            step.parent_id
            and step.parent_id in origins
            and (not sources or step.continues == [step.parent_id])
        ):
            sources = [(origins[step.parent_id], "exact")]
        if not sources and (best := max([each.scores[at] for each in matches], default=0)):
            for other, (places, scores) in zip(read, matches, strict=True):
                if scores[at] >= _AS_CLOSE * best:
                    source = other.steps[places[at]]
                    same_title = _title_key(source.title) == _title_key(step.title)
                    sources.append((origins[source.id], "title" if same_title else "inferred"))
        if sources:
            found[step.id] = _earliest(sources)
    return found


def trace(proposals: Iterable[Proposal], matcher: Matcher | None = None) -> dict[str, Origin]:
    """Each step's origin, by step id.

    A step inherits from its closest match in the plans that its author read and in its slot's previous plan.
    """
    matcher = matcher or Matcher()
    origins: dict[str, Origin] = {}
    earlier: dict[str, Proposal] = {}
    for number, group in groupby(with_previous(proposals), key=lambda pair: pair[1].round):
        plans = list(group)
        fresh: dict[tuple[str, str], list[tuple[int, Step]]] = defaultdict(list)
        for before, plan in plans:
            read = dict.fromkeys([before.id, *plan.shown] if before else plan.shown)
            origins |= _inherited(plan, [earlier[each] for each in read if each in earlier], origins, matcher)
            for step in plan.steps:
                if step.id not in origins:
                    fresh[_title_key(step.title), wording.key(step.description)].append((plan.slot, step))
        for identical in fresh.values():
            slots = tuple(sorted({slot for slot, _ in identical}))
            origins |= {step.id: Origin(number, slots, step.title, "new") for _, step in identical}
        earlier |= {plan.id: plan for _, plan in plans}
    return origins


def shares(steps: Iterable[Step], origins: Mapping[str, Origin]) -> dict[int, float]:
    """How many of the steps each slot introduced, by slot. Joint authors split a step evenly."""
    credit: dict[int, float] = defaultdict(float)
    for step in steps:
        for slot in origins[step.id].slots:
            credit[slot] += 1 / len(origins[step.id].slots)
    return dict(sorted(credit.items()))
