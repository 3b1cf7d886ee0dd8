"""A study as a table with one row a run: for CSV, JSON Lines and the Python API."""

import csv
import io
import json
from collections import defaultdict
from collections.abc import Iterable

from slow_thinker.models.call import Usage
from slow_thinker.models.pairwise import PairResult
from slow_thinker.models.run import RunRecord
from slow_thinker.protocol.faults import counted_calls, describe, faults_of, outages_of

Row = dict[str, str | int | float | bool | None]

_NAMING_COLUMNS = ("study_id", "case", "arm", "repeat", "run_id", "status")
_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def run_row(run: RunRecord) -> Row:
    """What is unknown is None. `score.NAME` is what that evaluator gave the delivered plan."""
    cell, plan, calls = run.cell, run.plan, run.calls
    counted, faults = counted_calls(run), faults_of(run)
    outages = [fault for fault in faults if fault.kind == "outage"]
    winner = next((each for each in run.proposals if plan and each.id == plan.proposal_id), None)
    # A panel's only finalist has beaten nobody.
    had_rivals = plan and len([*plan.tally, *plan.merged, *plan.screened_out]) > 1
    is_credited = (had_rivals or run.config.num_proposers == 1) and not outages
    has_won = plan and plan.decided_by in ("votes", "unopposed") and is_credited
    return {
        "study_id": cell.study_id if cell else None,
        "case": cell.case if cell else None,
        "arm": cell.arm if cell else None,
        "repeat": cell.repeat if cell else None,
        "run_id": run.id,
        "status": run.status,
        "decided_by": plan.decided_by if plan else None,
        "votes": plan.votes if plan else None,
        "valid_votes": plan.valid_votes if plan else None,
        "winning_slot": winner.slot if winner else None,
        "winning_model": run.config.llm_for(winner.slot).model if winner and has_won else None,
        "steps": len(plan.steps) if plan else None,
        "rounds": len(run.rounds),
        "checker": run.config.checker,
        "calls": len(calls),
        "unanswered_calls": sum(call.outcome != "ok" for call in calls),
        "shared_calls": sum(call.shared_from is not None for call in calls),
        "input_tokens": _total([call.input_tokens for call in counted]),
        "output_tokens": _total([call.output_tokens for call in counted]),
        "cost_usd": _cost(Usage.of(counted)),
        "paid_usd": _cost(Usage.of(call for call in calls if call.shared_from is None)),
        "assessment_usd": _cost(Usage.of(run.assessment_calls)),
        "duration_s": None if run.duration_s is None else round(run.duration_s, 3),
        "created_at": run.created_at.isoformat(),
        "prompt_id": run.prompt_id,
        "config_id": run.config_id,
        "seed": run.seed,
        "error": run.error,
        "outage": describe(outages) or None,
        "evaluator_error": describe(fault for fault in faults if fault.kind == "unscored") or None,
        **{f"score.{name}": value for name, value in delivered_scores(run).items()},
    }


def delivered_scores(run: RunRecord) -> dict[str, float | None]:
    """By evaluator. A run that met an outage has no known score."""
    scores = {s.evaluator: s.value for s in run.scores if run.plan and s.proposal_id == run.plan.delivered_id}
    unknown: dict[str, float | None] = dict.fromkeys(
        [*(each.name for each in run.config.evaluators), *scores]
    )
    return unknown if outages_of(run) else unknown | scores


def run_rows(runs: Iterable[RunRecord], pairs: Iterable[PairResult] = ()) -> list[Row]:
    """Rows with the same keys. Pairwise results go in the judged run's row, after its identifying columns."""
    judged: dict[object, Row] = defaultdict(dict)
    for pair in pairs:
        judged[pair.run_id] |= _pair_columns(pair)
    rows = [run_row(run) for run in runs]
    first = [*_NAMING_COLUMNS, *(key for columns in judged.values() for key in columns)]
    empty: Row = dict.fromkeys([*first, *(key for row in rows for key in row)])
    return [empty | row | judged[row["run_id"]] for row in rows]


def _pair_columns(pair: PairResult) -> Row:
    readings = pair.readings
    columns: Row = {
        "against": pair.against,
        "result": pair.result,
        "share": pair.share,
        "cost_ratio": pair.cost_ratio and round(pair.cost_ratio, 4),
        "time_ratio": pair.time_ratio and round(pair.time_ratio, 4),
        "basis": pair.basis,
        "faults": pair.fault_count,
        "against_faults": pair.against_fault_count,
        "fault_list": "\n".join(text for each in readings for text in each.faults) or None,
        "against_fault_list": "\n".join(text for each in readings for text in each.against_faults) or None,
    }
    return {f"pairwise.{pair.evaluator}.{key}": value for key, value in columns.items()}


def as_csv(rows: list[Row]) -> str:
    text = io.StringIO()
    if rows:
        csv.writer(text).writerows([rows[0], *(map(_inert, row.values()) for row in rows)])
    return text.getvalue()


def as_json_lines(rows: list[Row]) -> str:
    return "".join(json.dumps(row) + "\n" for row in rows)


def _inert(value: object) -> object:
    """A spreadsheet would run such text as a formula; after an apostrophe it stays text."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS) else value


def _total(counts: list[int | None]) -> int | None:
    return None if None in counts else sum(filter(None, counts))


def _cost(usage: Usage) -> float | None:
    return None if usage.unpriced_calls else round(usage.known_cost_usd, 10)
