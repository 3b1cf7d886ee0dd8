"""How many changed ballots would overturn a result."""

from collections.abc import Sequence
from dataclasses import dataclass

from slow_thinker.models.config import VotingRule
from slow_thinker.models.proposal import Vote
from slow_thinker.protocol import tally


@dataclass(frozen=True)
class Fragility:
    voters: list[int]  # If these slots changed their ballots...
    rival_id: str  # ...this proposal would win.
    fewest: bool  # Whether it is certain that no fewer would do.


def _turned(vote: Vote, rule: VotingRule, winner: str, rival: str) -> Vote:
    """The ballot as it would be with the rival first and the winner last, among the plans that it showed."""
    order = dict.fromkeys([*tally.named(vote), *vote.shown])
    ranking = sorted(order, key=lambda each: (each == winner) - (each == rival))
    update: dict[str, object] = {"proposal_id": ranking[0]}
    if rule == "approval":
        update["approved"] = ranking[:1]
    elif rule != "plurality":
        update["ranking"] = ranking
    return vote.model_copy(update=update)


def _overturn(
    rule: VotingRule, candidates: Sequence[str], votes: Sequence[Vote], winner: str, rival: str, limit: int
) -> tuple[list[int], str] | None:
    """Turn the ballots that close the gap most, until another plan wins or `limit` is reached."""
    turned = {vote.slot: _turned(vote, rule, winner, rival) for vote in votes}

    def lead(vote: Vote) -> float:
        points = tally.count("borda" if rule == "condorcet" else rule, candidates, [vote])
        return points[winner] - points[rival]

    # Among equals the earliest slot goes first, since it also takes the tie-break with it.
    order = sorted(votes, key=lambda vote: (lead(turned[vote.slot]) - lead(vote), vote.slot))
    ballots = {vote.slot: vote for vote in votes}
    for done, vote in enumerate(order[:limit], start=1):
        ballots[vote.slot] = turned[vote.slot]
        changed = list(ballots.values())
        leader = tally.leaders(tally.count(rule, candidates, changed), changed)[0]
        if leader != winner:
            return sorted(each.slot for each in order[:done]), leader
    return None


def fragility(rule: VotingRule, candidates: Sequence[str], votes: Sequence[Vote]) -> Fragility | None:
    """The smallest change found that gives another winner, tie rule included. None if none was found.

    It is the true minimum for plurality over whole ballots. For the other rules it is an upper bound.
    """
    if not votes:
        return None
    points = tally.count(rule, candidates, votes)
    winner = tally.leaders(points, votes)[0]
    exact = rule == "plurality" and all(set(vote.shown) >= set(points) for vote in votes)
    best = None
    for rival in sorted((each for each in points if each != winner), key=lambda each: -points[each]):
        limit = len(best.voters) - 1 if best else len(votes)
        if found := _overturn(rule, candidates, votes, winner, rival, limit):
            best = Fragility(*found, fewest=exact or len(found[0]) == 1)
    return best
