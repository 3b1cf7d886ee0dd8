"""Who writes in a round, when it may end, and when refining stops."""

from collections.abc import Sequence

from slow_thinker.models.config import Config
from slow_thinker.models.proposal import Proposal
from slow_thinker.protocol.ballots import fingerprint, rotated


def is_stable(config: Config, before: Sequence[Proposal], after: Sequence[Proposal]) -> bool:
    """With `stop_when_stable`: the round brought no plan that wasn't there before it."""
    return config.stop_when_stable and set(map(fingerprint, after)) <= set(map(fingerprint, before))


def may_leave_straggler(
    config: Config, number: int, before: Sequence[Proposal], arrived: Sequence[Proposal]
) -> bool:
    """Whether a round may end without its slowest proposer: another round must follow, and two plans must be in."""
    return number < config.refinement_rounds and len(arrived) >= 2 and not is_stable(config, before, arrived)


def turn_order(config: Config, number: int) -> list[int]:
    """All slots, from the one whose turn is next. The first `writers` write, and the rest stand by."""
    turns_taken = sum(map(config.writers_in, range(number)))
    return rotated(range(1, config.num_proposers + 1), turns_taken)
