"""Where each step came from, and what changed between two plans."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal

from rapidfuzz import fuzz, process

from slow_thinker.models.proposal import Proposal, Step
from slow_thinker.protocol import labels

# `new`: first written here. `exact`: kept by reference. `title`: same title. `inferred`: reworded title.
Basis = Literal["new", "exact", "title", "inferred"]

REWORDED_PERCENT = 70  # The share of words that two titles need in common.
_STEM_LENGTH = 5
_FILLERS = frozenset(["a", "an", "and", "for", "in", "of", "on", "the", "to", "with"])
_WORD = re.compile(r"\w+[+#]*")
_CERTAINTY: list[Basis] = ["new", "exact", "title", "inferred"]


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


@dataclass(frozen=True)
class Changes:
    kept: list[Step]
    changed: list[tuple[Step, Step]]  # Before, after.
    added: list[Step]
    dropped: list[Step]


def title_key(title: str) -> str:
    """A title without its case, spacing and punctuation."""
    return " ".join(_WORD.findall(title.casefold())) or title


def wording(step: Step) -> tuple[str, str]:
    return " ".join(step.title.split()), " ".join(step.description.split())


class Matcher:
    """Compares titles word by word, since by letters "Pack the desks" is nearly "Unpack the desks"."""

    def __init__(self) -> None:
        self._symbols: dict[str, str] = {}
        self._read: dict[str, tuple[str, str, list[str]]] = {}

    def _reading(self, title: str) -> tuple[str, str, list[str]]:
        """The title's key, its word stems as one sorted symbol each, and the numbers and letters it names."""
        if title not in self._read:
            words = _WORD.findall(title)
            stems = {word.casefold()[:_STEM_LENGTH] for word in words if word.casefold() not in _FILLERS}
            symbols = sorted(self._symbols.setdefault(stem, chr(len(self._symbols))) for stem in stems)
            named = [w for w in words[1:] if any(map(str.isdigit, w)) or (len(w) == 1 and w.isupper())]
            self._read[title] = title_key(title), "".join(symbols), named
        return self._read[title]

    def key(self, step: Step) -> str:
        return self._reading(step.title)[0]

    def rewordings(self, steps: Sequence[Step], among: Sequence[Step]) -> list[tuple[Step, Step]]:
        """Pairs with similar titles, the closest first. "Move floor 1" never rewords "Move floor 2"."""
        choices = [self._reading(step.title)[1] for step in among]
        found = []
        for step in steps:
            _, symbols, named = self._reading(step.title)
            near = process.extract(
                symbols, choices, scorer=fuzz.ratio, score_cutoff=REWORDED_PERCENT, limit=None
            )
            for _, score, index in near:
                other_named = self._reading(among[index].title)[2]
                if symbols and (named == other_named or not named or not other_named):
                    found.append((score, step, among[index]))
        return [(step, other) for _, step, other in sorted(found, key=lambda each: -each[0])]

    def pair(self, before: Sequence[Step], after: Sequence[Step]) -> dict[str, Step]:
        """For a step of `after`, by id, its counterpart in `before`. No step is used twice."""
        free = {step.id: step for step in before}
        pairs: dict[str, Step] = {}

        def take(candidates: Iterable[tuple[Step, Step]]) -> None:
            for step, other in candidates:
                if step.id not in pairs and other.id in free:
                    pairs[step.id] = free.pop(other.id)

        by_title = defaultdict(list)
        for step in before:
            by_title[self.key(step)].append(step)
        namesakes = [(step, other) for step in after for other in by_title[self.key(step)]]
        take((step, free[step.parent_id]) for step in after if step.parent_id in free)
        take((step, other) for step, other in namesakes if step.description == other.description)
        take(namesakes)
        take(self.rewordings([step for step in after if step.id not in pairs], list(free.values())))
        return pairs

    def overlap(self, one: Sequence[Step], other: Sequence[Step]) -> float:
        """The share of two plans' steps that have a counterpart in the other plan."""
        return 2 * len(self.pair(one, other)) / (len(one) + len(other) or 1)

    def changes(self, before: Sequence[Step], after: Sequence[Step]) -> Changes:
        pairs = self.pair(before, after)
        matched = [(pairs[step.id], step) for step in after if step.id in pairs]
        survivors = {old.id for old, _ in matched}
        return Changes(
            kept=[new for old, new in matched if wording(old) == wording(new)],
            changed=[(old, new) for old, new in matched if wording(old) != wording(new)],
            added=[step for step in after if step.id not in pairs],
            dropped=[step for step in before if step.id not in survivors],
        )


def _through(origin: Origin, link: Basis) -> Origin:
    return replace(origin, basis=max(origin.basis, link, key=_CERTAINTY.index))


def _earliest(origins: Sequence[Origin]) -> Origin:
    """Of several origins, the oldest, credited to all who share its round."""
    first = min(origins, key=lambda origin: (origin.round, _CERTAINTY.index(origin.basis)))
    slots = {slot for origin in origins if origin.round == first.round for slot in origin.slots}
    return replace(first, slots=tuple(sorted(slots)))


def _inherited(
    steps: Sequence[Step], earlier: Sequence[Step], origins: Mapping[str, Origin], matcher: Matcher
) -> dict[str, Origin]:
    """The origins of those steps whose titles repeat or reword an earlier one."""
    by_title = defaultdict(list)
    for step in earlier:
        by_title[matcher.key(step)].append(step)

    def source(step: Step) -> Origin:
        return _earliest([origins[each.id] for each in by_title[matcher.key(step)]])

    found = {step.id: _through(source(step), "title") for step in steps if matcher.key(step) in by_title}
    # A title that the plan still holds wasn't reworded, and a title is reworded only once.
    used = {matcher.key(step) for step in steps}
    unused = [namesakes[0] for key, namesakes in by_title.items() if key not in used]
    for step, other in matcher.rewordings([step for step in steps if step.id not in found], unused):
        if step.id not in found and matcher.key(other) not in used:
            used.add(matcher.key(other))
            found[step.id] = _through(source(other), "inferred")
    return found


def trace(proposals: Iterable[Proposal]) -> dict[str, Origin]:
    """Each step's origin, by step id.

    A step is traced only to plans that its author read (`Proposal.shown`), or that their authors read.
    """
    ordered = sorted(proposals, key=lambda proposal: (proposal.round, proposal.slot))
    matcher = Matcher()
    origins: dict[str, Origin] = {}
    by_reference: dict[str, Origin] = {}  # What a step passes on when it is kept by reference.
    ancestors: dict[str, set[str]] = {}
    for number, of_round in groupby(ordered, key=lambda proposal: proposal.round):
        fresh: list[tuple[int, Step]] = []
        for proposal in of_round:
            read = {each for shown in proposal.shown for each in (shown, *ancestors.get(shown, ()))}
            ancestors[proposal.id] = read
            earlier = [step for p in ordered if p.id in read and p.round < number for step in p.steps]
            inherited = _inherited(proposal.steps, earlier, origins, matcher)
            for step in proposal.steps:
                if step.parent_id in by_reference:
                    inherited[step.id] = _through(by_reference[step.parent_id], "exact")
                if step.id not in inherited:
                    fresh.append((proposal.slot, step))
            origins |= inherited
            by_reference |= inherited
        authors: dict[object, dict[int, None]] = defaultdict(dict)
        for slot, step in fresh:
            authors[matcher.key(step)][slot] = authors[wording(step)][slot] = None
        for _, step in fresh:
            origins[step.id] = Origin(number, tuple(authors[matcher.key(step)]), step.title, "new")
            by_reference[step.id] = Origin(number, tuple(authors[wording(step)]), step.title, "new")
    return origins


def shares(steps: Iterable[Step], origins: Mapping[str, Origin]) -> dict[int, float]:
    """How many of the steps each slot introduced, by slot. Joint authors split a step evenly."""
    credit: dict[int, float] = defaultdict(float)
    for step in steps:
        for slot in origins[step.id].slots:
            credit[slot] += 1 / len(origins[step.id].slots)
    return dict(sorted(credit.items()))
