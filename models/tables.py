"""The database's tables. What is searched or summed has a column; the rest is a record's JSON."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, BigInteger, Index, LargeBinary, UniqueConstraint
from sqlalchemy.orm import registry
from sqlmodel import Field, SQLModel


class Table(SQLModel, registry=registry()):
    """A registry of our own, as a program that imports us may have tables of the same names in SQLModel's."""


def _json() -> Any:
    return Field(sa_type=JSON)


def _of_run(**options: Any) -> Any:
    return Field(foreign_key="runs.id", ondelete="CASCADE", **options)


class PromptRow(Table, table=True):
    __tablename__ = "prompts"
    id: str = Field(primary_key=True)
    name: str
    content: dict[str, Any] = _json()


class ConfigRow(Table, table=True):
    __tablename__ = "configs"
    id: str = Field(primary_key=True)
    protocol: str
    models: list[str] = _json()
    content: dict[str, Any] = _json()


class StudyRow(Table, table=True):
    __tablename__ = "studies"
    id: str = Field(primary_key=True)
    design_id: str = Field(index=True)
    status: str
    budget_usd: float | None = None
    deleted_usd: float = 0  # Spent on runs that were deleted since. The budget still counts it.
    created_at: datetime
    finished_at: datetime | None = None
    design: dict[str, Any] = _json()


class RunRow(Table, table=True):
    __tablename__ = "runs"
    __table_args__ = (UniqueConstraint("study_id", "case_name", "arm", "repeat", name="one_run_per_cell"),)
    id: str = Field(primary_key=True)
    prompt_id: str = Field(foreign_key="prompts.id", index=True)
    config_id: str = Field(foreign_key="configs.id", index=True)
    status: str
    error: str | None = None
    stopped_by_budget: bool = False
    created_at: datetime = Field(index=True)
    finished_at: datetime | None = None
    duration_s: float | None = None
    seed: int
    flow_run_id: str | None = None
    flow_run_url: str | None = None
    study_id: str | None = None  # No foreign key: a run can be imported without its study.
    case_name: str | None = None
    arm: str | None = None
    repeat: int | None = None
    shares_first_drafts: bool = False
    decided_by: str | None = None
    imported: bool = False  # Then its settings may be a stranger's.
    options: dict[str, Any] = _json()
    versions: dict[str, str] = _json()


class CallRow(Table, table=True):
    __tablename__ = "calls"
    __table_args__ = (
        # These hold all that lists and budgets sum, so that neither reads the wide rows.
        Index("calls_usage", "run_id", "job_id", "input_tokens", "output_tokens", "cost_usd"),
        Index("calls_spending", "study_id", "held_usd"),
    )
    id: str = Field(primary_key=True)
    run_id: str = _of_run()
    study_id: str | None = None
    job_id: str | None = None
    draft_key: str | None = Field(default=None, index=True)
    outcome: str
    input_tokens: int | None = Field(default=None, sa_type=BigInteger)
    output_tokens: int | None = Field(default=None, sa_type=BigInteger)
    cost_usd: float | None = None
    held_usd: float  # What budgets count: the cost, else the worst case; nothing for a shared copy.
    content: dict[str, Any] = _json()
    exchange: bytes = Field(sa_type=LargeBinary)


class ServedCallRow(Table, table=True):
    """A call that `serve` paid for. No foreign key: deleting a run doesn't give its money back."""

    __tablename__ = "served_calls"
    __table_args__ = (Index("served_spending", "month", "held_usd"),)
    id: str = Field(primary_key=True)
    month: str
    held_usd: float  # The cost, or the worst case while that is unknown.
    is_priced: bool


class PassageRow(Table, table=True):
    """A stretch of text that a run's prompts repeat, stored once."""

    __tablename__ = "passages"
    run_id: str = _of_run(primary_key=True)
    digest: str = Field(primary_key=True)
    compressed: bytes = Field(sa_type=LargeBinary)


class ProposalRow(Table, table=True):
    __tablename__ = "proposals"
    run_id: str = _of_run(primary_key=True)
    round: int = Field(primary_key=True)
    slot: int = Field(primary_key=True)
    content: dict[str, Any] = _json()


class RoundRow(Table, table=True):
    __tablename__ = "rounds"
    run_id: str = _of_run(primary_key=True)
    number: int = Field(primary_key=True)
    content: dict[str, Any] = _json()


class VoteRow(Table, table=True):
    __tablename__ = "votes"
    run_id: str = _of_run(primary_key=True)
    slot: int = Field(primary_key=True)
    content: dict[str, Any] = _json()


class PlanRow(Table, table=True):
    __tablename__ = "plans"
    run_id: str = _of_run(primary_key=True)
    content: dict[str, Any] = _json()


class ScoreRow(Table, table=True):
    __tablename__ = "scores"
    run_id: str = _of_run(primary_key=True)
    evaluator: str = Field(primary_key=True)
    proposal_id: str = Field(primary_key=True)
    content: dict[str, Any] = _json()


class AnalysisRow(Table, table=True):
    __tablename__ = "analyses"
    run_id: str = _of_run(primary_key=True)
    id: str = Field(primary_key=True)
    content: dict[str, Any] = _json()


class LeaseRow(Table, table=True):
    """The process that is working on a run, a study or an assessment."""

    __tablename__ = "leases"
    id: str = Field(primary_key=True)
    holder: str
    host: str
    pid: int
    renewed_at: datetime
