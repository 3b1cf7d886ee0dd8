"""Whom to ask for a vote, and which plan their votes select."""

from collections.abc import Sequence
from typing import Literal

from slow_thinker.models.config import Config
from slow_thinker.models.proposal import Plan, Vote
from slow_thinker.protocol import tally
from slow_thinker.protocol.ballots import Ballot


def next_voters(config: Config, ballot: Ballot, asked: int, votes: Sequence[Vote]) -> list[int]:
    """The slots to ask now: all at once, or with `skip_decided_votes` the fewest who could settle it."""
    waiting = list(range(asked + 1, config.num_voters + 1))
    if not config.skip_decided_votes:
        return waiting
    short_of_quorum = max((config.quorum or 0) - len(votes), 0)
    if len(ballot.candidates) == 1:
        return waiting if config.final_rewrite else waiting[:short_of_quorum]
    if config.voting_rule != "plurality":
        return waiting
    points = tally.count("plurality", [each.id for each in ballot.candidates], votes)
    first, second, *_ = sorted(points.values(), reverse=True)
    # The fewest k such that k more votes for the leader decide it: lead + k > waiting - k.
    to_settle = (len(waiting) - int(first - second)) // 2 + 1
    return waiting[: max(to_settle, short_of_quorum, 0)]


def select(config: Config, ballot: Ballot, asked: int, votes: Sequence[Vote]) -> Plan:
    """Most points wins. With no valid vote, or a winner that isn't a candidate, the first candidate does."""
    candidates = {each.id: each for each in ballot.candidates}
    points = tally.count(config.voting_rule, list(candidates), votes)
    leaders = tally.leaders(points, votes)
    decided_by: Literal["votes", "tie_break", "fallback", "unopposed"]
    if votes and leaders[0] in candidates:
        winner, decided_by = candidates[leaders[0]], "votes" if len(leaders) == 1 else "tie_break"
    else:
        winner, decided_by = ballot.candidates[0], "fallback" if asked else "unopposed"
    return Plan(
        proposal_id=winner.id,
        decided_by=decided_by,
        votes=sum(winner.id in (vote.approved or [vote.proposal_id]) for vote in votes),
        valid_votes=len(votes),
        steps=winner.steps,
        voter_slots=config.num_voters,
        skipped_voters=config.num_voters - asked,
        rule=config.voting_rule,
        tally={each: points[each] for each in candidates},
        merged=ballot.merged,
        screened_out=ballot.screened_out,
    )
