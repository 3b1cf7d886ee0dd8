"""What changed between two plans."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, NamedTuple

from rapidfuzz.distance import Indel

from slow_thinker.models.proposal import Proposal, Step
from slow_thinker.protocol.lineage import wording
from slow_thinker.protocol.lineage.matching import Matcher

_REWORDED_METRIC = 0.2  # The least similarity. Metrics are short, so one telling word in common reaches it.


class Span(NamedTuple):
    kind: Literal["same", "removed", "added"]
    text: str


def word_differences(before: str, after: str) -> list[Span]:
    """The spans without the added ones join to `before`, and without the removed ones to `after`."""
    old, new = wording.words(before), wording.words(after)
    blocks = Indel.opcodes(old, new)
    pieces = [
        ("".join(old[block.src_start : block.src_end]), "".join(new[block.dest_start : block.dest_end]))
        for block in blocks
    ]
    # A space between two changed words is part of the change, so that a changed phrase is one span.
    same = [
        was == now and not (was.isspace() and 0 < at < len(pieces) - 1)
        for at, (was, now) in enumerate(pieces)
    ]
    spans = []
    for is_same, group in groupby(zip(same, pieces, strict=True), key=lambda each: each[0]):
        was, now = map("".join, zip(*(piece for _, piece in group), strict=True))
        spans += [Span("same", was)] if is_same else [Span("removed", was), Span("added", now)]
    return [span for span in spans if span.text]


def _same(one: str, other: str) -> bool:
    return one == other or one.split() == other.split()


@dataclass(frozen=True)
class StepChange:
    before: Step
    after: Step
    gained: list[Step]  # Dependencies, as steps of the later plan.
    lost: list[Step]  # Dependencies, as steps of the earlier plan.

    @property
    def retitled(self) -> bool:
        return not _same(self.before.title, self.after.title)

    @property
    def redescribed(self) -> bool:
        return not _same(self.before.description, self.after.description)

    @property
    def reassigned(self) -> bool:
        return not _same(self.before.owner or "", self.after.owner or "")

    @property
    def rescheduled(self) -> bool:
        return (self.before.start_day, self.before.end_day) != (self.after.start_day, self.after.end_day)

    @property
    def has_new_test(self) -> bool:
        return not _same(self.before.done_when, self.after.done_when)

    @property
    def is_empty(self) -> bool:
        reworded = self.retitled or self.redescribed or self.has_new_test
        return not (reworded or self.reassigned or self.rescheduled or self.gained or self.lost)

    @property
    def owner(self) -> list[Span]:
        return word_differences(self.before.owner or "", self.after.owner or "")

    @property
    def done_when(self) -> list[Span]:
        return word_differences(self.before.done_when, self.after.done_when)

    @property
    def title(self) -> list[Span]:
        return word_differences(self.before.title, self.after.title)

    @property
    def description(self) -> list[Span]:
        return word_differences(self.before.description, self.after.description)


class MetricChange(NamedTuple):
    before: str
    after: str

    @property
    def words(self) -> list[Span]:
        return word_differences(self.before, self.after)


@dataclass(frozen=True)
class MetricChanges:
    kept: list[str]
    changed: list[MetricChange]
    added: list[str]
    dropped: list[str]


@dataclass(frozen=True)
class Changes:
    kept: list[Step]  # With the same words, owner, days and dependencies.
    changed: list[StepChange]
    added: list[Step]
    dropped: list[Step]  # Those that no step of the later plan has as its match.
    merged_into: dict[str, Step]  # For a dropped step, by id, the step that took over its work.
    metrics: MetricChanges
    sources: dict[str, Step]  # For a kept or changed step, by id, its match in the earlier plan.


def _metric_changes(before: Sequence[str], after: Sequence[str], matcher: Matcher) -> MetricChanges:
    old, new, kept = dict(enumerate(before)), dict(enumerate(after)), []
    for row, text in enumerate(after):
        column = next((column for column, other in old.items() if _same(text, other)), None)
        if column is not None:
            kept.append(new.pop(row))
            del old[column]
    candidates = []
    if old and new:
        was, now = (matcher.vocabulary.vectors([("", text) for text in texts]) for texts in (before, after))
        [scores] = matcher.vocabulary.cosines(now, [was]).tolist()
        candidates = [
            (row, column) for row in new for column in old if scores[row][column] >= _REWORDED_METRIC
        ]
        candidates.sort(key=lambda pair: -scores[pair[0]][pair[1]])
    changed = {}
    for row, column in candidates:
        if row in new and column in old:
            changed[row] = MetricChange(old.pop(column), new.pop(row))
    # If one metric is left over on each side, in the same place, the later replaced the earlier.
    if len(new) == 1 and old.keys() == new.keys():
        row, text = new.popitem()
        changed[row] = MetricChange(old.pop(row), text)
    return MetricChanges(kept, [changed[row] for row in sorted(changed)], [*new.values()], [*old.values()])


def _step_change(
    old: Step, new: Step, steps: Mapping[str, Step], carried: Mapping[str, set[str]]
) -> StepChange:
    """`carried` gives, for each step of the later plan, the earlier steps whose work it does."""
    needs = [each for each in new.depends_on if each in carried]
    still_needed = carried[new.id].union(*(carried[each] for each in needs))
    return StepChange(
        before=old,
        after=new,
        gained=[steps[each] for each in needs if carried[each].isdisjoint(old.depends_on)],
        lost=[steps[each] for each in old.depends_on if each in steps and each not in still_needed],
    )


def compare(before: Proposal, after: Proposal, matcher: Matcher) -> Changes:
    """Dependencies are compared through the matching, so renumbering changes nothing."""
    pairs = matcher.pair(before, after)
    survivors = {step.id for step in pairs.values()}
    dropped = [step for step in before.steps if step.id not in survivors]
    heirs = matcher.pair(after, before) if dropped else {}
    heirs |= {each: step for step in after.steps for each in step.continues}
    merged_into = {step.id: heirs[step.id] for step in dropped if step.id in heirs}

    carried = {step.id: {pairs[step.id].id} if step.id in pairs else set() for step in after.steps}
    for step_id, heir in merged_into.items():
        carried[heir.id].add(step_id)
    steps = {step.id: step for step in (*before.steps, *after.steps)}
    kept, changed = [], []
    for step in after.steps:
        if step.id in pairs:
            change = _step_change(pairs[step.id], step, steps, carried)
            if change.is_empty:
                kept.append(step)
            else:
                changed.append(change)
    added = [step for step in after.steps if step.id not in pairs]
    metrics = _metric_changes(before.success_metrics, after.success_metrics, matcher)
    return Changes(kept, changed, added, dropped, merged_into, metrics, pairs)
