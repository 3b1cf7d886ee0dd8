"""A run: what is asked for, and all that is recorded."""

from datetime import datetime
from typing import Literal

from pydantic import Field, computed_field

from slow_thinker.models.assessment import Analysis, Score
from slow_thinker.models.base import Record, new_id
from slow_thinker.models.call import Call, Usage
from slow_thinker.models.case import Prompt
from slow_thinker.models.config import Config
from slow_thinker.models.errors import BudgetReached, Interrupted
from slow_thinker.models.proposal import Plan, Proposal, Round, Vote

Status = Literal["running", "completed", "failed", "interrupted"]

# Raise one when that component's behaviour changes in a way that a comparison of runs should know of.
COMPONENT_VERSIONS = {"executor": "2", "analyst": "2", "report": "2"}
FALLBACK_EXIT_CODE = 3


class StudyCell(Record):
    """A run's place in a study."""

    study_id: str
    case: str
    arm: str
    repeat: int  # From 1.
    shares_first_drafts: bool = False


class RunRequest(Record):
    """Checked input. If a run with this id is stored already, it is resumed."""

    id: str = Field(default_factory=new_id)
    prompt: Prompt
    config: Config
    cell: StudyCell | None = None
    notes: list[str] = []  # For the user, before anything is spent.


class RunHeader(Record):
    id: str
    status: Status
    error: str | None = None
    stopped_by_budget: bool = False  # Then the status is `interrupted`.
    prompt_id: str
    config_id: str
    title: str
    created_at: datetime
    finished_at: datetime | None = None
    duration_s: float | None = None  # Time spent running, summed over resumes.
    report: str | None = None
    cell: StudyCell | None = None


class RunSummary(RunHeader):
    """A line in a list of runs."""

    protocol: str
    models: list[str]
    decided_by: str | None = None
    evaluator_errors: dict[str, str] = {}  # Each evaluator that left a plan unscored, and a cause.
    usage: Usage


class RunRecord(RunHeader):
    seed: int
    versions: dict[str, str]
    flow_run_id: str | None = None
    flow_run_url: str | None = None
    prompt: Prompt
    config: Config
    rounds: list[Round] = []
    proposals: list[Proposal] = []  # By round, then slot.
    votes: list[Vote] = []  # Valid ones, by slot.
    plan: Plan | None = None
    calls: list[Call] = []  # The protocol's own.
    scores: list[Score] = []
    analyses: list[Analysis] = []  # Oldest first.
    assessment_calls: list[Call] = []  # The analysts' and judges', told apart by `job_id`.

    @computed_field  # type: ignore[prop-decorator]
    @property
    def usage(self) -> Usage:
        return Usage.of(self.calls)

    @property
    def exit_code(self) -> int:
        if self.stopped_by_budget:
            return BudgetReached.exit_code
        if self.error == str(Interrupted()):
            return Interrupted.exit_code
        if self.status != "completed" or self.plan is None:
            return 1
        return FALLBACK_EXIT_CODE if self.plan.decided_by == "fallback" else 0
