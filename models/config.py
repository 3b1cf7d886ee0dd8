"""The configuration of a run."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from slow_thinker.models.base import Settings, Text, content_hash
from slow_thinker.models.evaluators import AnalystConfig, Evaluator, JudgeEvaluator, PairwiseEvaluator
from slow_thinker.models.llm_config import DEFAULT_MODEL, LlmConfig

MAX_SLOTS = 26  # One letter each.
MAX_ROUNDS = 20

TemplateName = Literal["task", "plans", "propose", "refine", "vote", "rewrite", "format"]
VotingRule = Literal["plurality", "borda", "condorcet", "approval"]

Protocol = Literal["classic", "lean", "thorough"]
Writers = Annotated[int, Field(ge=1, le=MAX_SLOTS, strict=True)]

PRESETS: dict[Protocol, dict[str, Any]] = {
    "classic": {},
    "lean": {"writers": [2, 1], "refinement_rounds": 1, "final_rewrite": True},
    "thorough": {"writers": 2, "refinement_rounds": 3, "final_rewrite": True, "prompt_caching": True},
}
# No longer settings, but runs stored earlier have them in their identity.
RETIRED = ("refine_by_reference", "distinct_steps", "peer_detail_chars")

# These change what is written or spent around a run, not what the panel is asked.
OPTIONS = {"generate_report", "budget_usd", "seed", "analyst", "evaluators"}


def _retired() -> Any:
    return Field(default=None, exclude_if=lambda value: value is None)


class Config(Settings):
    """The settings of a run."""

    llm_configs: list[LlmConfig] = Field(
        default_factory=lambda: [LlmConfig(model=DEFAULT_MODEL)] * 3, min_length=1, max_length=MAX_SLOTS
    )
    """The panel. Slots are filled from it in order, cycling. Default: the embedded model, three times."""
    num_proposers: int = Field(default=3, ge=1, le=MAX_SLOTS)
    """Proposer slots. Default: the length of `llm_configs`."""
    num_voters: int = Field(default=3, ge=0, le=MAX_SLOTS)
    """Voter slots; 0 only with one proposer. Default: the length of `voter_configs`, or of `llm_configs`."""
    voter_configs: list[LlmConfig] | None = Field(default=None, min_length=1, max_length=MAX_SLOTS)
    """The voters, if they are not the proposers. Slots are filled from it in order, cycling."""
    protocol: Protocol = "classic"
    """`lean` and `thorough` are presets of other settings, each of which you can still set."""
    refinement_rounds: int = Field(default=1, ge=0, le=MAX_ROUNDS)
    """Rounds after the first drafts."""
    writers: Writers | Annotated[list[Writers], Field(min_length=1)] | None = None
    """How many slots write in a round, taking turns; or a number for each round, the last repeating. Default: all."""
    final_rewrite: bool = False
    """After the vote, one more call writes the plan from the finalists and the votes."""
    ballot_order: Literal["balanced", "fixed"] = "balanced"
    """`balanced` shuffles once and rotates per reader; `fixed` is slot order."""
    repair_attempts: int = Field(default=0, ge=0, le=5)
    """How often to ask again after an invalid answer, quoting the error."""
    prompts: dict[TemplateName, Text] = {}
    """Jinja templates that replace the built-in ones: a file's path, or the text itself."""

    voting_rule: VotingRule = "plurality"
    """`borda` and `condorcet` ask for ranked ballots, `approval` for every acceptable plan."""
    self_vote: bool = True
    """If false, a voter's ballot leaves out the plan of the proposer with its slot number."""
    quorum: int | None = Field(default=None, ge=1)
    """With fewer valid votes than this the run fails, and can be resumed."""
    first_drafts_on_ballot: bool = False
    """Put round 0's proposals on the ballot beside the final ones."""

    peers: int | None = Field(default=None, ge=0)
    """How many plans besides its own a refiner reads. Default: all."""
    straggler_grace: float | None = Field(default=None, ge=0)
    """A round waits for its last call this share of its time so far, then goes on. Default: it waits."""
    stop_when_stable: bool = False
    """Stop refining once a round brings no new plan."""
    merge_identical: bool = False
    """Identical finalists take one place on the ballot."""
    skip_decided_votes: bool = False
    """Under plurality, don't ask voters who can no longer change the winner."""
    prompt_caching: bool = False
    """Ask Anthropic to cache a long task for the later rounds."""

    evaluators: list[Evaluator] = Field(default=[], max_length=20)
    """Who scores every proposal once the run has ended."""
    checker: str | None = None
    """The name of an evaluator that takes part: refiners read its findings, and it screens the ballot."""
    analyst: AnalystConfig | None = None
    """If set, even to `{}`, every completed run is analysed."""
    budget_usd: float | None = Field(default=None, ge=0)
    """A hard cap on the run's cost."""
    seed: int | None = Field(default=None, ge=0, lt=2**31)
    """Sets the order in which plans are shown. Default: drawn for each run, and recorded."""
    generate_report: bool = True
    """Write the run's report and the library page."""

    refine_by_reference: SkipJsonSchema[bool | None] = _retired()
    distinct_steps: SkipJsonSchema[bool | None] = _retired()
    peer_detail_chars: SkipJsonSchema[int | None] = _retired()

    @model_validator(mode="before")
    @classmethod
    def _fill_dependent_defaults(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        proposers = _length(given.get("llm_configs")) or 3
        sizes = {"num_proposers": proposers, "num_voters": _length(given.get("voter_configs")) or proposers}
        counts = {key: size for key, size in sizes.items() if given.get(key) is None}
        # A run stored with a retired setting had other presets, and has every setting of its own day.
        preset = {} if given.keys() & RETIRED else preset_of(given.get("protocol"))
        return preset | given | counts

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.num_voters == 0 and (self.num_proposers > 1 or self.first_drafts_on_ballot):
            raise ValueError("num_voters is 0, so nobody would choose among the plans; set it to 1 or more")
        if self.quorum and self.quorum > self.num_voters:
            raise ValueError(f"quorum can't be met by {self.num_voters} voters; lower it")
        kinds = {evaluator.name: evaluator.type for evaluator in self.evaluators}
        if len(kinds) < len(self.evaluators):
            raise ValueError("two evaluators have the same name; rename one")
        if self.checker is not None and kinds.get(self.checker, "judge") in ("judge", "pairwise"):
            raise ValueError("checker should be the name of one of the evaluators, and not of a judge")
        return self

    def llm_for(self, slot: int) -> LlmConfig:
        return self.llm_configs[(slot - 1) % len(self.llm_configs)]

    def voter_llm(self, slot: int) -> LlmConfig:
        voters = self.voter_configs or self.llm_configs
        return voters[(slot - 1) % len(voters)]

    def is_own_plan(self, voter: int, proposer: int) -> bool:
        """Separate voters have no slot among the proposers, so their model's plans count as theirs."""
        return (
            self.voter_llm(voter).model == self.llm_for(proposer).model
            if self.voter_configs
            else voter == proposer
        )

    def writers_in(self, round_number: int) -> int:
        counts = self.writers if isinstance(self.writers, list) else [self.writers or self.num_proposers]
        return min(counts[min(round_number, len(counts) - 1)], self.num_proposers)

    @property
    def panel(self) -> list[LlmConfig]:
        """The entries of `llm_configs` and `voter_configs` that fill a slot."""
        if self.voter_configs:
            return self.llm_configs[: self.num_proposers] + self.voter_configs[: self.num_voters]
        return self.llm_configs[: max(self.num_proposers, self.num_voters)]

    @property
    def judges(self) -> list[LlmConfig]:
        return [
            each.llm_config
            for each in self.evaluators
            if isinstance(each, JudgeEvaluator | PairwiseEvaluator)
        ]

    @property
    def runs_code(self) -> bool:
        return any(each.type in ("python", "command") for each in self.evaluators)

    @property
    def reaches_outside(self) -> bool:
        """Whether working with it would run code, or pick a server or a key, of its choosing."""
        listed = [*self.llm_configs, *(self.voter_configs or []), *self.all_models]
        return self.runs_code or any(llm.names_a_route for llm in listed)

    @property
    def all_models(self) -> list[LlmConfig]:
        """The panel, the judges and the analysts."""
        return [*self.panel, *self.judges, *(self.analyst.llm_configs if self.analyst else [])]

    @property
    def checking_evaluator(self) -> Evaluator | None:
        return next((each for each in self.evaluators if each.name == self.checker), None)

    def protocol_settings(self) -> dict[str, Any]:
        """What the identity covers. A checker shapes the run, so it belongs; other evaluators don't."""
        checker = self.checking_evaluator
        evaluators = [checker.model_dump(mode="json")] if checker else []
        return self.model_dump(mode="json", exclude=OPTIONS) | {"evaluators": evaluators}

    @property
    def id(self) -> str:
        """Unset settings and unused stages are left out, so adding one changes no other run's identity."""
        return content_hash(
            _without_nulls(self.protocol_settings() | {"final_rewrite": self.final_rewrite or None})
        )


def preset_of(protocol: object) -> dict[str, Any]:
    return next((preset for name, preset in PRESETS.items() if name == protocol), {})


def _length(models: object) -> int:
    return len(models) if isinstance(models, list) and len(models) <= MAX_SLOTS else 0


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(each) for key, each in value.items() if each is not None}
    return [_without_nulls(each) for each in value] if isinstance(value, list) else value
