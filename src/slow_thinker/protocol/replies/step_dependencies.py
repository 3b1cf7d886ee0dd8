"""Resolving what each step of a reply depends on. A dependency with no certain meaning makes it invalid."""

from collections import defaultdict
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

from slow_thinker.models.proposal import Step
from slow_thinker.protocol.replies.extraction import Unreadable, decoded_string
from slow_thinker.protocol.replies.json_spans import quoted
from slow_thinker.protocol.replies.step_outline import Entry, Label, label_of

_NO_DEPENDENCY = ("", "none", "n/a", "null", "-")


def as_list(value: object) -> list[Any]:
    """A list, also if it was given as one item, as "1, 2" or as "[1, 2]"."""
    if isinstance(value, str):
        decoded = decoded_string(value)
        return decoded if isinstance(decoded, list) else value.split(",")
    if isinstance(value, list):
        return value
    return [] if value is None else [value]


def linked(entries: Sequence[Entry], steps: Sequence[Step], notes: list[str]) -> list[Step]:
    """The steps, one for each entry, with their dependencies."""
    resolver = _Resolver(entries, steps, notes)
    needs = {position: resolver.needs(position) for position in range(len(steps))}
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        circle = " -> ".join(str(entries[each].label or steps[each].number) for each in error.args[1])
        raise Unreadable(f"Steps {circle} depend on each other in a circle. Remove a dependency.") from None
    return [
        step.model_copy(update={"depends_on": [steps[each].id for each in needs[position]]})
        for position, step in enumerate(steps)
    ]


class _Resolver:
    """Works on positions in the list of steps."""

    def __init__(self, entries: Sequence[Entry], steps: Sequence[Step], notes: list[str]) -> None:
        self._entries = entries
        self._numbers = [step.number for step in steps]
        self._notes = notes
        self._by_id: defaultdict[Label | None, list[int]] = defaultdict(list)
        self._by_name: defaultdict[Label | None, list[int]] = defaultdict(list)
        self._subtasks: defaultdict[int, list[int]] = defaultdict(list)
        for position, (entry, step) in enumerate(zip(entries, steps, strict=True)):
            if entry.label is not None:
                self._by_id[entry.label].append(position)
            if isinstance(name := label_of(step.title), str):
                self._by_name[name].append(position)
            for holder in entry.within:
                self._subtasks[holder].append(position)
        self._is_numbered = all(isinstance(each.label, int) and not each.within for each in entries)
        first_needs = as_list(entries[0].fields.get("depends_on"))
        self._zero_is_the_start = 0 not in self._by_id and 0 in map(label_of, first_needs)

    def needs(self, position: int) -> list[int]:
        """A subtask follows the step that holds it. To wait for a step is to wait for its subtasks too."""
        within = self._entries[position].within
        needs = list(within[-1:])
        for needed in self._named_by(position):
            if needed not in within and needed not in self._subtasks[position]:
                needs += [needed, *self._subtasks[needed]]
        return list(dict.fromkeys(needs))

    def _named_by(self, position: int) -> list[int]:
        given, number = self._entries[position].fields.get("depends_on"), self._numbers[position]
        named: dict[int, None] = {}
        dangling = []
        for label, each in {self._label(position, each): each for each in as_list(given)}.items():
            if label is None:
                continue
            if found := self._by_id.get(label) or self._by_name.get(label):
                named[self._one_of(found, position, each)] = None
            elif self._is_numbered and isinstance(label, int) and label > len(self._entries):
                dangling.append(each)
            elif label not in _NO_DEPENDENCY:
                # "1-3", "all" or a place in the list means something, so dropping it would change the plan.
                raise self._unclear(position, each)
        if dangling and not named.keys() - {position}:
            raise self._unclear(position, dangling[0])
        read = [self._numbers[each] for each in named]
        if dangling:
            self._notes.append(
                f"Dropped step {number}'s dependency on {quoted(dangling)}: there is no such step."
            )
        elif given is None:
            self._notes.append('Took a step without "depends_on" to depend on nothing.')
        elif given != read:
            self._notes.append(f"Read step {number}'s dependencies {quoted(given)} as {quoted(read)}.")
        if position in named:
            if self._is_numbered and 0 < number <= position:  # It may mean the earlier step in that place.
                raise self._unclear(position, number)
            del named[position]
            self._notes.append(f"Dropped step {number}'s dependency on itself.")
        return list(named)

    def _label(self, position: int, given: object) -> Label | None:
        """None if it stands for no dependency."""
        label = label_of(given)
        if label is None and not isinstance(given, str | None):
            raise self._unclear(position, given)
        return None if label == 0 and self._zero_is_the_start else label

    def _one_of(self, found: list[int], position: int, given: object) -> int:
        """Phases and their steps may share ids. Then an id means an earlier sibling, or the only one at that depth."""
        if len(found) == 1:
            return found[0]
        within = self._entries[position].within
        level = [each for each in found if len(self._entries[each].within) == len(within)]
        siblings = [each for each in level if self._entries[each].within == within]
        if len(siblings) == 1 and siblings[0] < position:
            return siblings[0]
        if len(level) == 1 and level != [position]:
            return level[0]
        raise self._unclear(position, given)

    def _unclear(self, position: int, given: object) -> Unreadable:
        step = quoted(self._entries[position].label)
        return Unreadable(
            f"Step {step} depends on {quoted(given)}, which names no single other step. Give a list of step ids."
        )
