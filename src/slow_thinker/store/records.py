"""Reading runs back."""

from functools import cache
from typing import Any, TypeVar

from sqlalchemy import Connection, Select, bindparam, func, select
from sqlmodel import col

from slow_thinker.home import run_report_path
from slow_thinker.models import tables
from slow_thinker.models.errors import InputError
from slow_thinker.models.proposal import Plan, Proposal
from slow_thinker.models.run import RunRecord, RunSummary
from slow_thinker.models.tables import CallRow, ConfigRow, PromptRow, RunRow, ScoreRow
from slow_thinker.protocol.lineage import previous_ids
from slow_thinker.store.calls import abandoned, read_calls
from slow_thinker.store.database import Store
from slow_thinker.store.leases import live_ids

Holder = TypeVar("Holder", Proposal, Plan)
USAGE_SUMS: list[Any] = [  # The fields of `Usage`.
    func.count().label("calls"),
    func.coalesce(func.sum(col(CallRow.input_tokens)), 0).label("input_tokens"),
    func.coalesce(func.sum(col(CallRow.output_tokens)), 0).label("output_tokens"),
    func.coalesce(func.sum(col(CallRow.cost_usd)), 0).label("known_cost_usd"),
    (func.count() - func.count(col(CallRow.cost_usd))).label("unpriced_calls"),
]
IS_UNSCORED = col(ScoreRow.content)["value"].as_float().is_(None)
_DOCUMENTS: list[Any] = [col(PromptRow.content).label("prompt"), col(ConfigRow.content).label("config")]
_RUN = (
    select(RunRow, col(PromptRow.name), *_DOCUMENTS)
    .join(PromptRow)
    .join(ConfigRow)
    .where(col(RunRow.id) == bindparam("run_id"))
)
_DIED = {"status": "interrupted", "error": "Its process ended without a word, perhaps killed."}


def find_run(store: Store, name: str) -> str:
    """The id of the run that a UUID, a unique prefix or `last` names. `last` is never a study's run."""
    newest_first = select(col(RunRow.id)).order_by(col(RunRow.created_at).desc())
    with store.reading() as db:
        if name == "last":
            found = db.scalars(newest_first.where(col(RunRow.study_id).is_(None)).limit(1)).all()
        else:
            matches = col(RunRow.id).startswith(name.strip().lower(), autoescape=True)
            found = db.scalars(newest_first.where(matches).limit(2)).all() if name.strip() else []
            if name.strip() and not found:  # The Prefect UI shows the flow run's id.
                matches = col(RunRow.flow_run_id).startswith(name.strip().lower(), autoescape=True)
                found = db.scalars(newest_first.where(matches).limit(2)).all()
    if len(found) > 1:
        raise InputError(
            f"More than one run starts with {name!r}. Give more of its id; see `slow-thinker list`."
        )
    if not found and name == "last":
        raise InputError(
            "No stored run matches 'last', which leaves out studies' runs. See `slow-thinker list`."
        )
    if not found:
        raise InputError(f"No stored run matches {name!r}. See `slow-thinker list`.")
    return found[0]


def stored_status(store: Store, run_id: str) -> str | None:
    with store.reading() as db:
        return db.scalar(select(col(RunRow.status)).filter_by(id=run_id))


def is_imported(store: Store, run_id: str) -> bool:
    with store.reading() as db:
        return bool(db.scalar(select(col(RunRow.imported)).filter_by(id=run_id)))


def load_run(store: Store, run_id: str, *, texts: bool = True) -> RunRecord:
    """Without `texts`, the calls come without their prompts and replies, and the steps without `previous_id`."""
    with store.reading() as db:
        return read_run(db, run_id, texts=texts)


def read_run(db: Connection, run_id: str, *, texts: bool = True) -> RunRecord:
    def contents(table: Any) -> list[dict[str, Any]]:
        return list(db.scalars(_contents_in_order(table), {"run_id": run_id}))

    if (row := db.execute(_RUN, {"run_id": run_id}).first()) is None:
        raise InputError(f"No stored run matches {run_id!r}. See `slow-thinker list`.")
    alive = live_ids(db)
    calls = [
        abandoned(call) if call.outcome == "running" and (call.job_id or run_id) not in alive else call
        for call in read_calls(db, run_id, texts=texts)
    ]
    analyses = [
        each | _DIED if each["status"] == "running" and each["id"] not in alive else each
        for each in sorted(contents(tables.AnalysisRow), key=lambda each: each["created_at"])
    ]
    report = run_report_path(run_id)
    run = RunRecord.model_validate(
        _header(row._asdict(), alive)
        | {
            "report": str(report) if report.exists() else None,
            "config": row.config | row.options,
            "rounds": contents(tables.RoundRow),
            "proposals": contents(tables.ProposalRow),
            "votes": contents(tables.VoteRow),
            "plan": next(iter(contents(tables.PlanRow)), None),
            "scores": contents(tables.ScoreRow),
            "analyses": analyses,
            "calls": [call for call in calls if call.job_id is None],
            "assessment_calls": [call for call in calls if call.job_id is not None],
        }
    )
    return _with_previous_ids(run) if texts else run


def _with_previous_ids(run: RunRecord) -> RunRecord:
    """Worked out on reading, so that runs of every release get them from the same matcher."""
    previous = previous_ids(run.proposals)

    def linked(holder: Holder) -> Holder:
        steps = [step.model_copy(update={"previous_id": previous.get(step.id)}) for step in holder.steps]
        return holder.model_copy(update={"steps": steps})

    proposals = [linked(each) for each in run.proposals]
    return run.model_copy(update={"proposals": proposals, "plan": run.plan and linked(run.plan)})


@cache
def _contents_in_order(table: Any) -> Select[Any]:
    return select(table.content).filter_by(run_id=bindparam("run_id")).order_by(*table.__table__.primary_key)


def list_runs(store: Store, *, study_id: str | None = None, limit: int | None = None) -> list[RunSummary]:
    """Newest first."""
    unlisted = ("options", "versions", "seed", "flow_run_id", "flow_run_url", "imported")
    columns = [getattr(RunRow, name) for name in RunRow.model_fields if name not in unlisted]
    query = select(*columns, col(PromptRow.name)).join(PromptRow).order_by(col(RunRow.created_at).desc())
    if study_id:
        query = query.where(col(RunRow.study_id) == study_id)
    query = query.limit(limit)
    usage_query = select(col(CallRow.run_id), *USAGE_SUMS).where(col(CallRow.job_id).is_(None))
    cause = col(ScoreRow.content)["error"].as_string()
    error_query = select(col(ScoreRow.run_id), col(ScoreRow.evaluator), cause).where(IS_UNSCORED)
    if study_id or limit:
        listed = query.with_only_columns(col(RunRow.id))
        usage_query = usage_query.where(col(CallRow.run_id).in_(listed))
        error_query = error_query.where(col(ScoreRow.run_id).in_(listed))
    errors: dict[str, dict[str, str]] = {}
    with store.reading() as db:
        alive = live_ids(db)
        usage = {row["run_id"]: row for row in _dicts(db, usage_query.group_by(col(CallRow.run_id)))}
        panel_query = select(col(ConfigRow.id), col(ConfigRow.protocol), col(ConfigRow.models))
        panels = {row.id: {"protocol": row.protocol, "models": row.models} for row in db.execute(panel_query)}
        rows = _dicts(db, query)
        for run_id, evaluator, error in db.execute(error_query):
            errors.setdefault(run_id, {})[evaluator] = error or ""
    reports = {path.stem: str(path) for path in run_report_path("any").parent.glob("*.html")}
    return [
        RunSummary.model_validate(
            _header(row, alive)
            | panels[row["config_id"]]
            | {"usage": usage.get(row["id"], {}), "report": reports.get(row["id"])}
            | {"evaluator_errors": errors.get(row["id"], {})}
        )
        for row in rows
    ]


def _dicts(db: Connection, query: Select[Any]) -> list[dict[str, Any]]:
    """Several times as fast as calling `_asdict` on each row."""
    result = db.execute(query)
    names = list(result.keys())
    return [dict(zip(names, row, strict=True)) for row in result.all()]


def _header(fields: dict[str, Any], alive: set[str]) -> dict[str, Any]:
    fields["title"] = fields["name"]
    if fields["study_id"]:
        fields["cell"] = fields | {"case": fields["case_name"]}
    return fields | _DIED if fields["status"] == "running" and fields["id"] not in alive else fields
