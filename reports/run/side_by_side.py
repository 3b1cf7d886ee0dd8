"""Pairs of plans, compared here and handed to the page's script, which only lays them out.

Each text is held once. A step or metric is an entry that lists its texts. A row names two entries,
and what to mark in each.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Literal, NamedTuple

from slow_thinker.models.proposal import Proposal, Step
from slow_thinker.protocol.labels import prerequisites
from slow_thinker.protocol.lineage.changes import Changes, Span, StepChange, compare, word_differences
from slow_thinker.protocol.lineage.matching import Matcher, with_previous
from slow_thinker.reports.run.schedule import days_in_words

# A run has all of its pairs compared while they hold no more steps than this: 12 plans of 15 steps.
_MOST_STEPS_IN_ALL_PAIRS = 2000
_AFTER = "after "

Entry = tuple[str, ...]  # Number, title, owner, days, prerequisites, description and "done when".
Marks = dict[int, list[int]]  # By a field's place in an entry: lengths of plain and marked text, in turn.


class Row(NamedTuple):
    kind: Literal["kept", "changed", "added", "dropped"]
    older: int | None  # Places in the list of entries.
    newer: int | None
    removed: Marks | None = None
    added: Marks | None = None
    note: str = ""


def pairs(plans: Sequence[Proposal], anchor: Proposal) -> list[tuple[Proposal, Proposal]]:
    """Any two plans of a small run. In a large one, each with its author's previous plan and with `anchor`."""
    if (len(plans) - 1) * sum(len(plan.steps) for plan in plans) <= _MOST_STEPS_IN_ALL_PAIRS:
        return list(combinations(plans, 2))
    found = [(before, plan) for before, plan in with_previous(plans) if before]
    paired = {anchor.id}.union(
        *({one.id, other.id} for one, other in found if anchor.id in (one.id, other.id))
    )
    in_order = {plan.id: place for place, plan in enumerate(plans)}
    others = (plan for plan in plans if plan.id not in paired)
    return found + [
        (plan, anchor) if in_order[plan.id] < in_order[anchor.id] else (anchor, plan) for plan in others
    ]


def first_pair(plans: Sequence[Proposal], anchor: Proposal) -> tuple[Proposal, Proposal]:
    """The pair shown first: the previous plan of `anchor`'s author (or any other plan), and `anchor`."""
    previous = next(before for before, plan in with_previous(plans) if plan is anchor)
    return previous or next(plan for plan in plans if plan is not anchor), anchor


def _lengths(spans: Sequence[Span], marked: str) -> list[int]:
    lengths = [0]
    for kind, text in spans:
        if kind in ("same", marked):
            if (kind == marked) != (len(lengths) % 2 == 0):
                lengths.append(0)
            lengths[-1] += len(text)
    return lengths


def _marked_numbers(numbers: Sequence[int], marked: Sequence[Step]) -> list[int]:
    chosen = {step.number for step in marked}
    spans = [Span("same", _AFTER)]
    for number in numbers:
        spans += [Span("added" if number in chosen else "same", str(number)), Span("same", ", ")]
    return _lengths(spans[:-1], "added")


class _Rows:
    def __init__(self, plans: Sequence[Proposal]) -> None:
        self.entries: dict[Entry, int] = {}
        self._needs = {key: each for plan in plans for key, each in prerequisites(plan.steps).items()}

    def _place(self, entry: Entry) -> int:
        return self.entries.setdefault(entry, len(self.entries))

    def _step(self, step: Step) -> int:
        needs = ", ".join(map(str, self._needs[step.id]))
        texts = step.title, step.owner or "", days_in_words(step), needs and _AFTER + needs
        return self._place((str(step.number), *texts, step.description, step.done_when))

    def _changed(self, change: StepChange) -> Row:
        before, after = change.before, change.after
        fields = {
            1: change.title if change.retitled else [],
            2: change.owner if change.reassigned else [],
            3: word_differences(days_in_words(before), days_in_words(after)) if change.rescheduled else [],
            5: change.description if change.redescribed else [],
            6: change.done_when if change.has_new_test else [],
        }
        left, right = (
            {place: _lengths(spans, marked) for place, spans in fields.items() if spans}
            for marked in ("removed", "added")
        )
        if change.lost:
            left[4] = _marked_numbers(self._needs[before.id], change.lost)
        if change.gained:
            right[4] = _marked_numbers(self._needs[after.id], change.gained)
        return Row("changed", self._step(before), self._step(after), left, right)

    def _carried_over(self, source: Step | None, step: Step) -> Row:
        if source is None:
            return Row("added", None, self._step(step))
        return Row("kept", self._step(source), self._step(step))

    def steps(self, before: Proposal, after: Proposal, changes: Changes) -> list[Row]:
        """In the later plan's order. A dropped step follows the one that it followed before."""
        changed = {change.after.id: change for change in changes.changed}
        sources = [changes.sources.get(step.id) for step in after.steps]
        rows = [
            self._changed(changed[step.id]) if step.id in changed else self._carried_over(source, step)
            for step, source in zip(after.steps, sources, strict=True)
        ]
        on_left = [source.id if source else None for source in sources]
        place = -1
        for step in before.steps:
            if step.id in on_left:
                place = on_left.index(step.id)
            else:
                place += 1
                on_left.insert(place, step.id)
                heir = changes.merged_into.get(step.id)
                note = f"merged into step {heir.number}" if heir else ""
                rows.insert(place, Row("dropped", self._step(step), None, note=note))
        return rows

    def metrics(self, changes: Changes) -> Iterator[Row]:
        def entry(text: str) -> int:
            return self._place(("", text))

        for change in changes.metrics.changed:
            left, right = (_lengths(change.words, marked) for marked in ("removed", "added"))
            yield Row("changed", entry(change.before), entry(change.after), {1: left}, {1: right})
        yield from (Row("dropped", entry(text), None) for text in changes.metrics.dropped)
        yield from (Row("added", None, entry(text)) for text in changes.metrics.added)
        yield from (Row("kept", entry(text), entry(text)) for text in changes.metrics.kept)


def side_by_side(plans: Sequence[Proposal], anchor: Proposal, matcher: Matcher) -> dict[str, object]:
    """`pairs` is keyed by two places in `plans`, such as "0 3"."""
    places = {plan.id: place for place, plan in enumerate(plans)}
    rows = _Rows(plans)
    compared = {}
    for before, after in pairs(plans, anchor):
        changes = compare(before, after, matcher)
        steps = rows.steps(before, after, changes)
        compared[f"{places[before.id]} {places[after.id]}"] = steps, list(rows.metrics(changes))
    texts: dict[str, int] = {}
    entries = [[texts.setdefault(text, len(texts)) for text in entry] for entry in rows.entries]
    return {"texts": list(texts), "entries": entries, "pairs": compared}
