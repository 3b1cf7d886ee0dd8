"""Grouping points that several authors make in different words. In doubt, two points stay apart."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import combinations, product
from statistics import fmean

from slow_thinker.protocol.lineage import wording

_ALIKE = 0.26
_SAME_STEPS_BONUS = 0.08
_QUOTES_BONUS = 0.06  # Quoted sentences hold words besides the fault, which lowers their similarity.
_PLACE = re.compile(
    r"\[#\d+\]|\b(?:steps?|pasos?|proposals?|propuestas?) \d+|(?:步骤|方案) ?\d+|第 ?\d+ ?步", re.I
)


@dataclass(frozen=True)
class Point:
    author: int
    text: str
    remedy: str = ""
    steps: frozenset[int] = frozenset()
    is_quote: bool = False


def group(points: Sequence[Point], background: Sequence[str]) -> list[list[int]]:
    """Clusters of indexes into `points`: the one with most authors first, each led by its most typical point.

    Words that are common in `background`, other texts on the same task, count for less.
    """
    if len(points) < 2:
        return [[0]] if points else []
    likeness = _likeness(points, background)
    groups = {index: [index] for index in range(len(points))}
    for one, other in sorted(combinations(range(len(points)), 2), key=lambda pair: -likeness[pair]):
        if likeness[one, other] < _ALIKE:
            break
        if groups[one] is groups[other]:
            continue
        across = [likeness[pair] for pair in product(groups[one], groups[other])]
        if min(across) > 0 and fmean(across) >= _ALIKE:
            joined = sorted(groups[one] + groups[other])
            groups.update(dict.fromkeys(joined, joined))
    distinct = [members for index, members in groups.items() if members[0] == index]
    distinct.sort(key=lambda members: -len({points[index].author for index in members}))
    return [
        sorted(members, key=lambda one: -sum(likeness[one, other] for other in members if other != one))
        for members in distinct
    ]


def _likeness(points: Sequence[Point], background: Sequence[str]) -> dict[tuple[int, int], float]:
    """From 0, for two points that must stay apart, to about 1."""
    from slow_thinker.protocol.lineage.similarity import Vocabulary

    texts = [_PLACE.sub(" ", f"{point.text} {point.remedy}") for point in points]
    vocabulary = Vocabulary()
    vectors = vocabulary.vectors([("", text) for text in [*texts, *background]])
    cosines = vocabulary.cosines(vectors, [vectors])[0]
    found = {}
    for (i, one), (j, other) in combinations(enumerate(points), 2):
        score = float(cosines[i, j]) + (_SAME_STEPS_BONUS if one.steps & other.steps else 0)
        score += _QUOTES_BONUS if one.is_quote and other.is_quote else 0
        if one.steps and other.steps and not one.steps & other.steps:
            score = 0
        elif wording.key(one.text) == wording.key(other.text):
            score = 1
        elif one.author == other.author or (score >= _ALIKE and _differ_in_one_place(one.text, other.text)):
            score = 0
        found[i, j] = found[j, i] = score
    return found


def _differ_in_one_place(one: str, other: str) -> bool:
    """Whether just one phrase is replaced: "no sickness rule" and "no holiday rule" are different faults."""
    a, b = [[word for word in wording.words(wording.key(text)) if word.strip()] for text in (one, other)]
    edits = [edit for edit, *_ in SequenceMatcher(None, a, b).get_opcodes() if edit != "equal"]
    return edits == ["replace"]
