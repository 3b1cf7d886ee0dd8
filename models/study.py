"""A study: as users write it, and as it is stored."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice, product
from typing import Any, Literal
from uuid import UUID, uuid5

from pydantic import Field, JsonValue

from slow_thinker.models.base import Record, Settings, content_hash
from slow_thinker.models.call import Usage
from slow_thinker.models.case import Prompt
from slow_thinker.models.config import Config
from slow_thinker.models.evaluators import PairwiseEvaluator
from slow_thinker.models.faults import StudyFault
from slow_thinker.models.llm_config import LIMITS
from slow_thinker.models.run import RunRequest, Status, StudyCell

MAX_STUDY_RUNS = 100_000
MAX_ARMS = 200
MAX_GROUPS = 50

Metadata = dict[str, str | int | float | bool | None]
CaseColumn = Literal["task", "id", "title", "context", "constraints", "reference"]
BaselineName = Literal["one-call", "self-refine", "self-consistency", "vote-only", "equal-cost"]
EQUAL_COST = "equal-cost"

# These say how fast and how far a study goes, not what it measures, so they can change when it resumes.
_PACE = {"budget_usd", "generate_report", "timeout_s", *LIMITS}


class Study(Settings):
    """Cases x arms x repeats. Paths are relative to the file."""

    name: str = Field(min_length=1, max_length=100)
    """The study's name in lists and reports."""
    cases: list[str | dict[str, JsonValue]] = Field(min_length=1)
    """Paths, glob patterns, or cases written in place. A `.csv` or `.jsonl` file holds a case in each row."""
    columns: dict[CaseColumn, str] = {}
    """The columns of those files that hold `task`, `id`, `title`, `context`, `constraints` and `reference`."""
    encoding: str | None = None
    """The encoding of those files if it isn't Unicode, such as `cp1252`."""
    split_by: str | None = None
    """A metadata column. The report then gives the results for each of its values."""
    base: str | dict[str, JsonValue] | None = None
    """The base configuration: a path, or the settings themselves."""
    arms: dict[str, dict[str, JsonValue]] = {}
    """Each arm's name and the settings that it overrides."""
    matrix: dict[str, list[JsonValue]] = {}
    """A setting's name and its values; each combination is an arm."""
    baselines: list[BaselineName] = []
    """Ready-made arms: `one-call`, `self-refine`, `self-consistency`, `vote-only`, `equal-cost`."""
    equal_cost_to: str | None = None
    """The arm whose spending `equal-cost` matches. Default: the first of `arms` or `matrix`."""
    baseline: str | None = None
    """The arm that the others are compared with. Default: the first."""
    evaluators: list[dict[str, JsonValue]] = []
    """Evaluators for every arm, added to those of the base. The first that isn't `pairwise` gives the main score."""
    repeats: int = Field(default=1, ge=1, le=1000)
    """Runs of each case in each arm."""
    share_first_drafts: bool = False
    """Within a case and repeat, arms that would ask for the same first draft pay for it once."""
    max_concurrent_runs: int = Field(default=8, ge=1, le=200)
    """Runs in flight at once, in each shard."""
    shards: int = Field(default=1, ge=1, le=1000)
    """Above 1, the study is split into this many deployment runs for the workers of a work pool."""
    budget_usd: float | None = Field(default=None, ge=0)
    """A hard cap on the whole study's cost."""


class StudyCase(Record):
    name: str
    prompt: Prompt
    config_ids: dict[str, str]  # Arm -> a key of `StudyDesign.configs`.
    metadata: Metadata = {}
    is_numbered: bool = False  # Then its name only tells its place in the file.
    # Where an extension left an arm with fewer than the study's repeats: those that it has, if any.
    only_repeats: dict[str, list[int]] = {}


class StudyDesign(Record):
    """A study with all of its files read, so that any worker can run any part of it."""

    name: str
    cases: list[StudyCase]
    arms: list[str]
    configs: dict[str, Config]  # A case may have settings of its own, so an arm can have several.
    baseline: str
    repeats: int
    share_first_drafts: bool = False
    equal_cost_to: str | None = None  # Set if it has the `equal-cost` baseline.
    pairwise: list[PairwiseEvaluator] = []  # They compare runs, so no run's configuration holds them.
    added_pairwise: list[PairwiseEvaluator] = []  # By `evaluate`. One replaces its namesake above.
    split_by: str | None = None
    extensions: int = 0
    began_as_pilot: bool = False
    file_design_id: str | None = None  # The identity of the file that last extended it.
    dropped_configs: list[str] = []  # Those that this file no longer has. Their runs are finished.

    def repeats_of(self, case: StudyCase, arm: str) -> Sequence[int]:
        return case.only_repeats.get(arm, range(1, self.repeats + 1))

    def runs_in(self, *arms: str) -> int:
        """The number of cases and repeats that all of these arms have."""
        return sum(
            len(set.intersection(*(set(self.repeats_of(case, arm)) for arm in arms)))
            if case.only_repeats
            else self.repeats
            for case in self.cases
        )

    @property
    def metadata_columns(self) -> list[str]:
        return list(dict.fromkeys(column for case in self.cases for column in case.metadata))

    @property
    def all_pairwise(self) -> list[PairwiseEvaluator]:
        return list({each.name: each for each in (*self.pairwise, *self.added_pairwise)}.values())

    @property
    def has_run_budgets(self) -> bool:
        return any(config.budget_usd is not None for config in self.configs.values())

    def compared_by(self, judge: PairwiseEvaluator) -> list[tuple[str, str]]:
        """Each arm that it judges, and the arm that it is set against."""
        against = judge.against or self.baseline
        return [(arm, against) for arm in self.arms if arm != against and arm in (judge.arms or self.arms)]

    @property
    def id(self) -> str:
        """Unset settings are left out, so that a new optional one changes no study's identity.

        So are pairwise judges: an unfinished study can take another one without paying for its runs again.
        """
        configs = {key: settings_id(config) for key, config in self.configs.items()}
        cases = {
            c.name: [c.prompt.id, {arm: configs[key] for arm, key in c.config_ids.items()}]
            for c in self.cases
        }
        matched = [self.equal_cost_to] if self.equal_cost_to else []
        partial = [[case.name, case.only_repeats] for case in self.cases if case.only_repeats]
        return content_hash(
            [self.name, cases, self.baseline, self.repeats, self.share_first_drafts, *matched, *partial]
        )

    @property
    def run_count(self) -> int:
        return sum(map(self.runs_in, self.arms))


def settings_id(config: Config) -> str:
    """The same for settings that differ only in budgets, limits and deadlines."""
    return content_hash(_without_pace(config.model_dump(mode="json")))


def _without_pace(settings: Any) -> Any:
    if isinstance(settings, dict):
        return {k: _without_pace(v) for k, v in settings.items() if k not in _PACE and v is not None}
    return [_without_pace(each) for each in settings] if isinstance(settings, list) else settings


class StudyRequest(Record):
    """Checked input. Without an id, it resumes the latest study of this design if that is unfinished."""

    id: str | None = None
    design: StudyDesign
    budget_usd: float | None = None
    max_concurrent_runs: int
    shards: int = 1
    extends: str | None = None  # The identity of the stored design that this one was built on.
    rescored_run_ids: list[str] = []  # Finished runs whose evaluators the extension changes.
    notes: list[str] = []  # For the user, before anything is spent.


def study_run_id(study_id: str, case: str, arm: str, repeat: int) -> str:
    return str(uuid5(UUID(study_id), content_hash([case, arm, repeat])))


class StudyRecord(Record):
    id: str
    design_id: str  # The design's identity, as the version that last ran the study computed it.
    design: StudyDesign
    status: Status
    budget_usd: float | None = None
    created_at: datetime
    finished_at: datetime | None = None
    faults: list[StudyFault] = []  # Filled in lists of studies only.

    def run_id(self, case: str, arm: str, repeat: int) -> str:
        return study_run_id(self.id, case, arm, repeat)

    def run_requests(self, shard: int = 0, shards: int = 1) -> Iterator[RunRequest]:
        return (request for arms in self.run_groups(shard, shards) for request in arms.values())

    def run_groups(self, shard: int = 0, shards: int = 1) -> Iterator[dict[str, RunRequest]]:
        """A shard's runs for each case and repeat, by arm. Shards count from 0.

        The arms of one case and repeat stay together, so they can share drafts and meet the same conditions.
        Every case has its first repeat before any has its second, so a study that stops early is still broad.
        """
        design = self.design
        for repeat, case in islice(product(range(1, design.repeats + 1), design.cases), shard, None, shards):
            yield {
                arm: RunRequest(
                    id=self.run_id(case.name, arm, repeat),
                    prompt=case.prompt,
                    config=design.configs[case.config_ids[arm]],
                    cell=StudyCell(
                        study_id=self.id,
                        case=case.name,
                        arm=arm,
                        repeat=repeat,
                        shares_first_drafts=design.share_first_drafts,
                    ),
                )
                for arm in design.arms
                if repeat in design.repeats_of(case, arm)
            }


class StudyProgress(Record):
    """How far a study has come, by the store."""

    runs: int
    completed: int = 0
    failed: int = 0
    stopped_by_budget: int = 0
    spent: Usage = Field(default_factory=Usage)  # Judges included, and shared drafts counted once.

    @property
    def finished(self) -> int:
        return self.completed + self.failed
