"""Which plans a reader is shown, and in which order."""

import random
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import TypeVar

from slow_thinker.models.config import Config
from slow_thinker.models.proposal import Proposal

T = TypeVar("T")


class Ballot:
    """The candidates, in slot order. Not a dataclass, which Prefect would walk for every task run."""

    def __init__(self, candidates: list[Proposal], merged: dict[str, str], screened_out: list[str]) -> None:
        self.candidates = candidates
        self.merged = merged
        self.screened_out = screened_out


def shuffled(items: Sequence[T], seed: int, occasion: str) -> list[T]:
    return random.Random(f"{seed} {occasion}").sample(items, len(items))


def rotated(items: Sequence[T], by: int) -> list[T]:
    start = by % len(items)
    return [*items[start:], *items[:start]]


def fingerprint(proposal: Proposal) -> Hashable:
    """Equal for plans with the same steps and dependencies, however they are numbered."""
    place = {step.id: index for index, step in enumerate(proposal.steps)}
    return tuple((s.wording, frozenset(place[each] for each in s.depends_on)) for s in proposal.steps)


def draw_up(
    config: Config,
    finalists: list[Proposal],
    first_drafts: list[Proposal],
    verdicts: Mapping[str, bool | None],
) -> Ballot:
    """Builds the ballot. If any plan passed the checker, those that failed are left off; unscored ones stay."""
    candidates = list(finalists)
    if config.first_drafts_on_ballot:
        candidates += [draft for draft in first_drafts if draft not in finalists]
    any_passed = any(verdicts.get(each.id) for each in candidates)
    standing = [each for each in candidates if not (any_passed and verdicts.get(each.id) is False)]
    screened_out = [each.id for each in candidates if each not in standing]
    merged: dict[str, str] = {}
    if config.merge_identical:
        first_with: dict[Hashable, str] = {}
        twins = {each.id: first_with.setdefault(fingerprint(each), each.id) for each in standing}
        merged = {one: first for one, first in twins.items() if one != first}
    return Ballot([each for each in standing if each.id not in merged], merged, screened_out)


def voter_order(
    config: Config, seed: int, candidates: list[Proposal], slot: int, twins: Collection[str] = ()
) -> list[Proposal]:
    """Shuffled once for the run and rotated per voter, so each plan takes each place equally often.

    `twins` are candidates that this slot's own plan was merged into, so they count as its own.
    """
    shown = _ordered(config, candidates, seed, "vote", slot)
    others = [each for each in shown if not config.is_own_plan(slot, each.slot) and each.id not in twins]
    return shown if config.self_vote or not others else others


def refiner_order(
    config: Config, seed: int, plans: list[Proposal], round_number: int, slot: int
) -> list[Proposal]:
    """With `peers`, a slot reads its own plan and the next few on a ring that is drawn anew each round."""
    if config.peers is not None:
        ring = shuffled(plans, seed, f"peers {round_number}")
        own = next((index for index, plan in enumerate(ring) if plan.slot == slot), slot)
        chosen = {plan.id for plan in rotated(ring, own)[: config.peers + 1]}
        plans = [plan for plan in plans if plan.id in chosen]
    # Embedded slots share one order, so that their calls, which run one by one, hit the prompt cache.
    turn = 1 if config.llm_for(slot).is_embedded else slot
    return _ordered(config, plans, seed, f"refine {round_number}", turn)


def _ordered(config: Config, plans: list[Proposal], seed: int, occasion: str, slot: int) -> list[Proposal]:
    return plans if config.ballot_order == "fixed" else rotated(shuffled(plans, seed, occasion), slot - 1)
