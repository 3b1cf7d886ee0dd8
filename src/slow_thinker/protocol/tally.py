"""Counting votes."""

from collections.abc import Callable, Sequence
from itertools import combinations

from slow_thinker.models.config import VotingRule
from slow_thinker.models.proposal import Vote

Points = dict[str, float]


def _plurality(points: Points, votes: Sequence[Vote]) -> None:
    for vote in votes:
        points[vote.proposal_id] += 1


def _approval(points: Points, votes: Sequence[Vote]) -> None:
    for vote in votes:
        for proposal_id in named(vote):
            points[proposal_id] += 1


def _borda(points: Points, votes: Sequence[Vote]) -> None:
    """A point for each plan ranked below. One left off a ballot by recusal gets that ballot's mean."""
    for vote in votes:
        ranking = named(vote)
        earned = {proposal_id: below for below, proposal_id in enumerate(reversed(ranking))}
        for proposal_id in points:
            points[proposal_id] += earned.get(proposal_id, (len(ranking) - 1) / 2)


def _copeland(points: Points, votes: Sequence[Vote]) -> None:
    """A point for each head-to-head won and half for a draw, so a Condorcet winner comes first."""
    places = [{proposal_id: place for place, proposal_id in enumerate(named(vote))} for vote in votes]
    for one, other in combinations(points, 2):
        lead = sum(1 if at[one] < at[other] else -1 for at in places if one in at and other in at)
        share = 0.5 if lead == 0 else float(lead > 0)
        points[one] += share
        points[other] += 1 - share


RULES: dict[VotingRule, Callable[[Points, Sequence[Vote]], None]] = {
    "plurality": _plurality,
    "approval": _approval,
    "borda": _borda,
    "condorcet": _copeland,
}


def named(vote: Vote) -> list[str]:
    """The proposals that a ballot names, best first."""
    return vote.ranking or vote.approved or [vote.proposal_id]


def count(rule: VotingRule, candidates: Sequence[str], votes: Sequence[Vote]) -> Points:
    points = dict.fromkeys([*candidates, *(each for vote in votes for each in named(vote))], 0.0)
    RULES[rule](points, votes)
    return points


def leaders(points: Points, votes: Sequence[Vote]) -> list[str]:
    """All who have the most points, the winner first: the one met first in voter-slot order."""
    in_slot_order = sorted(votes, key=lambda vote: vote.slot)
    met = dict.fromkeys([*(each for vote in in_slot_order for each in named(vote)), *points])
    most = max(points.values())
    return [proposal_id for proposal_id in met if points[proposal_id] == most]
