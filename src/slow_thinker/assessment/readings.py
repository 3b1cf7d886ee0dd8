"""Aggregating blind rankings and comparisons. Each counts only if given in both orders, to cancel position bias."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Literal, TypeVar

from slow_thinker.assessment.answers import TOP_MARK
from slow_thinker.models.assessment import Comparison, Ranking

T = TypeVar("T")
Reading = TypeVar("Reading", bound=Ranking | Comparison)


def both_orders(items: Sequence[T]) -> list[list[T]]:
    return [list(items), list(reversed(items))] if len(items) > 1 else [list(items)]


def balanced(readings: Sequence[Reading]) -> list[Reading]:
    """Those whose analyst also gave a valid answer in the reverse order."""
    given = {(each.slot, *each.shown) for each in readings}
    return [each for each in readings if (each.slot, *reversed(each.shown)) in given]


def places(rankings: Sequence[Ranking]) -> dict[str, int]:
    """By the sum of each plan's ranks, best first. Ties share a place."""
    sums: Counter[str] = Counter()
    for each in balanced(rankings):
        sums.update({proposal_id: rank for rank, proposal_id in enumerate(each.ranking, 1)})
    ordered = sorted(sums.values())
    return {
        proposal_id: ordered.index(sums[proposal_id]) + 1
        for proposal_id in sorted(sums, key=sums.__getitem__)
    }


def best(rankings: Sequence[Ranking]) -> list[str]:
    """The plans in first place, and of those the ones with the highest marks."""
    totals = {
        proposal_id: sum(sum(each.scores[proposal_id].values()) for each in balanced(rankings))
        for proposal_id, place in places(rankings).items()
        if place == 1
    }
    return [proposal_id for proposal_id, total in totals.items() if total == max(totals.values())]


def verdict(
    comparisons: Sequence[Comparison], winner_id: str
) -> Literal["winner_better", "draft_better", "no_clear_difference"] | None:
    """A plan is better if more than half of the analysts prefer it in both orders."""
    preferences: dict[int, set[str | None]] = {}
    for each in balanced(comparisons):
        preferences.setdefault(each.slot, set()).add(each.preferred_id)
    if not preferences:
        return None
    steady = Counter(preferred.pop() for preferred in preferences.values() if len(preferred) == 1)
    favourite = next((plan for plan, count in steady.items() if 2 * count > len(preferences)), None)
    if favourite is None:
        return "no_clear_difference"
    return "winner_better" if favourite == winner_id else "draft_better"


def judged(marks: Sequence[dict[str, int]]) -> tuple[float, dict[str, float]]:
    """One plan's score from 0 to 1, and its mean mark on each criterion, from its marks in each order."""
    means = {criterion: fmean(each[criterion] for each in marks) for criterion in marks[0]}
    return (fmean(means.values()) - 1) / (TOP_MARK - 1), means
