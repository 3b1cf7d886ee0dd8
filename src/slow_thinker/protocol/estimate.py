"""What a run is likely to cost, before it is made."""

from collections.abc import Callable
from dataclasses import dataclass

from slow_thinker.models.config import Config
from slow_thinker.models.llm_config import LlmConfig, Price

CHARS_PER_TOKEN = 4
_INSTRUCTION_TOKENS = 400
_SMALL_PLAN_TOKENS = 50


@dataclass(frozen=True)
class _Assumption:
    plan_tokens: int
    vote_tokens: int
    reasoning_tokens: int  # Any model may think, asked to or not.


SHORT = _Assumption(plan_tokens=500, vote_tokens=50, reasoning_tokens=0)
LONG = _Assumption(plan_tokens=4000, vote_tokens=500, reasoning_tokens=6000)
METHOD = (
    f"Assumes plans of {SHORT.plan_tokens} to {LONG.plan_tokens:,} tokens and up to {LONG.reasoning_tokens:,}"
    " of reasoning a call. Retries, repairs, judges and the analyst are extra; budget_usd is the hard cap."
)


@dataclass(frozen=True)
class Estimate:
    """The dollars leave out the calls to `unpriced` models."""

    fewest_calls: int = 0
    most_calls: int = 0
    low_usd: float = 0
    high_usd: float = 0
    unpriced: frozenset[str] = frozenset()
    models: tuple[str, ...] = ()  # The panel, then any judges and analysts.

    def __add__(self, other: "Estimate") -> "Estimate":
        return Estimate(
            self.fewest_calls + other.fewest_calls,
            self.most_calls + other.most_calls,
            self.low_usd + other.low_usd,
            self.high_usd + other.high_usd,
            self.unpriced | other.unpriced,
            tuple(dict.fromkeys(self.models + other.models)),
        )


def estimate(config: Config, task_chars: int, price_of: Callable[[LlmConfig], Price | None]) -> Estimate:
    prices = {llm: price_of(llm) for llm in config.panel}
    task_tokens = task_chars // CHARS_PER_TOKEN + _INSTRUCTION_TOKENS
    fewest, most = _calls(config, SHORT, thrifty=True), _calls(config, LONG, thrifty=False)

    def dollars(calls: list[tuple[LlmConfig, int, int]]) -> float:
        priced = [(price, read, written) for llm, read, written in calls if (price := prices[llm])]
        return (
            sum(
                (task_tokens + read) * p.input_per_mtok + written * p.output_per_mtok
                for p, read, written in priced
            )
            / 1e6
        )

    unpriced = frozenset(llm.model for llm, price in prices.items() if price is None)
    models = tuple(dict.fromkeys(llm.model for llm in config.all_models))
    return Estimate(len(fewest), len(most), dollars(fewest), dollars(most), unpriced, models)


def least_plan_tokens(config: Config) -> int:
    """What the plans in a run's longest prompt take at the least."""
    plans = config.num_proposers if config.num_voters else min(config.refinement_rounds, 1)
    sizes = (
        _SMALL_PLAN_TOKENS if config.llm_for(slot + 1).is_small else SHORT.plan_tokens
        for slot in range(plans)
    )
    return sum(sizes)


def _calls(config: Config, assumed: _Assumption, *, thrifty: bool) -> list[tuple[LlmConfig, int, int]]:
    """Each call's model, and the tokens of plans that it reads and that it writes. `thrifty`: lean saves all it can."""

    def call(slot: int, plans_read: int, answer_tokens: int) -> tuple[LlmConfig, int, int]:
        llm, written = config.llm_for(slot), answer_tokens + assumed.reasoning_tokens
        return llm, plans_read * assumed.plan_tokens, min(written, llm.max_tokens or written)

    proposers, rounds, voters = config.num_proposers, config.refinement_rounds, config.num_voters
    plans_read = proposers if config.peers is None else min(config.peers + 1, proposers)
    refiners = proposers
    if thrifty:
        rounds = min(rounds, 1) if config.stop_when_stable else rounds
        refiners -= config.straggler_grace is not None and proposers > 2
        voters = 0 if config.skip_decided_votes else voters
    calls = [call(slot, 0, assumed.plan_tokens) for slot in range(1, proposers + 1)]
    calls += [call(slot, plans_read, assumed.plan_tokens) for slot in range(1, refiners + 1)] * rounds
    finalists = proposers * (2 if config.first_drafts_on_ballot and rounds else 1)
    return calls + [call(slot, finalists, assumed.vote_tokens) for slot in range(1, voters + 1)]
