"""The configuration of a run."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from slow_thinker.models.base import Settings, Text, content_hash
from slow_thinker.models.evaluators import AnalystConfig, Evaluator
from slow_thinker.models.llm_config import DEFAULT_MODEL, LlmConfig

MAX_SLOTS = 26  # One letter each.
MAX_ROUNDS = 20

TemplateName = Literal["task", "plans", "propose", "refine", "vote", "format"]
VotingRule = Literal["plurality", "borda", "condorcet", "approval"]

LEAN_PRESET = {
    "refine_by_reference": True,
    "distinct_steps": True,
    "peers": 2,
    "peer_detail_chars": 120,
    "straggler_grace": 0.1,
    "stop_when_stable": True,
    "merge_identical": True,
    "skip_decided_votes": True,
    "prompt_caching": True,
}

# These change what is written or spent around a run, not what the panel is asked.
OPTIONS = {"generate_report", "budget_usd", "seed", "analyst", "evaluators"}


class Config(Settings):
    """The settings of a run."""

    llm_configs: list[LlmConfig] = Field(
        default_factory=lambda: [LlmConfig(model=DEFAULT_MODEL)] * 3, min_length=1, max_length=MAX_SLOTS
    )
    """The panel. Slots are filled from it in order, cycling. Default: the embedded model, three times."""
    num_proposers: int = Field(default=3, ge=1, le=MAX_SLOTS)
    """Proposer slots. Default: the length of `llm_configs`."""
    num_voters: int = Field(default=3, ge=0, le=MAX_SLOTS)
    """Voter slots; 0 only with one proposer. Default: the length of `llm_configs`."""
    refinement_rounds: int = Field(default=1, ge=0, le=MAX_ROUNDS)
    """Rounds after the first drafts."""
    protocol: Literal["classic", "lean"] = "classic"
    """`lean` is a preset of the settings marked "Lean"; each can also be set by itself."""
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

    refine_by_reference: bool = False
    """Lean: a refiner names the steps that it keeps instead of writing them out. Implies `distinct_steps`."""
    distinct_steps: bool = False
    """Lean: a prompt lists each distinct step once."""
    peers: int | None = Field(default=None, ge=0)
    """Lean (2): how many plans besides its own a refiner reads. Default: all."""
    peer_detail_chars: int | None = Field(default=None, ge=0)
    """Lean (120): with `refine_by_reference`, how much of a peer's step description a refiner reads."""
    straggler_grace: float | None = Field(default=None, ge=0)
    """Lean (0.1): a round waits for its last call this share of its time so far, then goes on."""
    stop_when_stable: bool = False
    """Lean: stop refining once a round brings no new plan."""
    merge_identical: bool = False
    """Lean: identical finalists take one place on the ballot."""
    skip_decided_votes: bool = False
    """Lean: under plurality, don't ask voters who can no longer change the winner."""
    prompt_caching: bool = False
    """Lean: ask Anthropic to cache a long task for the later rounds."""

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

    @model_validator(mode="before")
    @classmethod
    def _fill_dependent_defaults(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        panel = given.get("llm_configs")
        size = len(panel) if isinstance(panel, list) and 0 < len(panel) <= MAX_SLOTS else 3
        counts = {key: size for key in ("num_proposers", "num_voters") if given.get(key) is None}
        return (LEAN_PRESET if given.get("protocol") == "lean" else {}) | given | counts

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.num_voters == 0 and (self.num_proposers > 1 or self.first_drafts_on_ballot):
            raise ValueError("num_voters is 0, so nobody would choose among the plans; set it to 1 or more")
        if self.quorum and self.quorum > self.num_voters:
            raise ValueError(f"quorum can't be met by {self.num_voters} voters; lower it")
        kinds = {evaluator.name: evaluator.type for evaluator in self.evaluators}
        if len(kinds) < len(self.evaluators):
            raise ValueError("two evaluators have the same name; rename one")
        if self.checker is not None and kinds.get(self.checker, "judge") == "judge":
            raise ValueError("checker should be the name of one of the evaluators, and not of a judge")
        return self

    def llm_for(self, slot: int) -> LlmConfig:
        return self.llm_configs[(slot - 1) % len(self.llm_configs)]

    def voter_llm(self, slot: int) -> LlmConfig:
        return self.llm_for(slot)

    @property
    def panel(self) -> list[LlmConfig]:
        """The entries of `llm_configs` that fill a slot."""
        return self.llm_configs[: max(self.num_proposers, self.num_voters)]

    @property
    def judges(self) -> list[LlmConfig]:
        return [each.llm_config for each in self.evaluators if each.type == "judge"]

    @property
    def runs_code(self) -> bool:
        return any(each.type in ("python", "command") for each in self.evaluators)

    @property
    def reaches_outside(self) -> bool:
        """Whether working with it would run code, or pick a server or a key, of its choosing."""
        return self.runs_code or any(llm.names_a_route for llm in [*self.llm_configs, *self.all_models])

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
        """Unset settings are left out, so a new one that defaults to None changes no stored identity."""
        return content_hash(_without_nulls(self.protocol_settings()))


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(each) for key, each in value.items() if each is not None}
    return [_without_nulls(each) for each in value] if isinstance(value, list) else value
