"""What a run is likely to cost, before it is made."""

from collections.abc import Callable
from dataclasses import dataclass

from slow_thinker.models.config import Config
from slow_thinker.models.llm_config import LlmConfig, Price
from slow_thinker.protocol.rounds import turn_order

CHARS_PER_TOKEN = 4
_INSTRUCTION_TOKENS = 700
_LEAST_PLAN_TOKENS = {False: 500, True: 50}  # By whether the model is a small one.


@dataclass(frozen=True)
class _Assumption:
    plan_tokens: int
    vote_tokens: int
    reasoning_tokens: int = 0  # Any model may think, asked to or not.


# A strong model's replies in the recorded runs lie within these.
SHORT = _Assumption(plan_tokens=2000, vote_tokens=400)
LONG = _Assumption(plan_tokens=4000, vote_tokens=1500, reasoning_tokens=6000)
_SMALL = _Assumption(plan_tokens=300, vote_tokens=50)
METHOD = (
    f"Assumes plans of {SHORT.plan_tokens:,} to {LONG.plan_tokens:,} tokens and up to {LONG.reasoning_tokens:,}"
    " of reasoning a call. Retries, repairs, judges that give marks and the analyst are extra;"
    " budget_usd is the hard cap."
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
    """A lower bound on the tokens of the plans in a run's longest prompt."""
    is_read = config.num_voters or config.refinement_rounds or config.final_rewrite
    writers = range(1, config.writers_in(0) + 1) if is_read else ()
    return sum(_LEAST_PLAN_TOKENS[config.llm_for(slot).is_small] for slot in writers)


def _calls(config: Config, assumed: _Assumption, *, thrifty: bool) -> list[tuple[LlmConfig, int, int]]:
    """Each call's model, and the tokens of plans that it reads and writes. `thrifty`: every saving is made."""

    def call(llm: LlmConfig, tokens_read: int, *, is_vote: bool = False) -> tuple[LlmConfig, int, int]:
        sizes = _SMALL if llm.is_small else assumed
        written = (sizes.vote_tokens if is_vote else sizes.plan_tokens) + sizes.reasoning_tokens
        return llm, tokens_read, min(written, llm.max_tokens or written)

    rounds, voters = config.refinement_rounds, config.num_voters
    if thrifty:
        rounds = min(rounds, 1) if config.stop_when_stable else rounds
        voters = 0 if config.skip_decided_votes else voters
    calls, plans = [], 0
    for number in range(rounds + 1):
        read = plans if config.peers is None else min(config.peers + 1, plans)
        plans = config.writers_in(number)
        sitting_out = thrifty and number > 0 and config.straggler_grace is not None and plans > 2
        slots = turn_order(config, number)[: plans - sitting_out]
        calls += [call(config.llm_for(slot), read * assumed.plan_tokens) for slot in slots]
    ballot = (
        plans + (config.writers_in(0) if config.first_drafts_on_ballot and rounds else 0)
    ) * assumed.plan_tokens
    calls += [call(config.voter_llm(slot), ballot, is_vote=True) for slot in range(1, voters + 1)]
    if config.final_rewrite:
        calls.append(call(config.llm_for(slots[0]), ballot + voters * assumed.vote_tokens))
    return calls
