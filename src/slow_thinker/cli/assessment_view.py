"""An analysis and evaluators' scores, as the console shows them."""

from collections import Counter, defaultdict
from statistics import fmean

from slow_thinker.cli.console import print_json, say
from slow_thinker.cli.study_view import show_pairwise
from slow_thinker.cli.tables import show_table
from slow_thinker.models.assessment import Analysis
from slow_thinker.models.call import Call, Usage
from slow_thinker.models.run import RunRecord
from slow_thinker.reports import formatting
from slow_thinker.reports.run.assessment_view import analyses
from slow_thinker.reports.run.candidates import Candidates
from slow_thinker.reports.study import pairwise_text
from slow_thinker.studies.publishing import pairwise_findings


def show_analysis(run: RunRecord, analysis: Analysis, *, as_json: bool) -> None:
    candidates = Candidates(run)
    view = next(each for each in analyses(run, candidates) if each.analysis.id == analysis.id)
    if as_json:
        about = {"run_id": run.id, "report": run.report, "usage": Usage.of(view.calls), "calls": view.calls}
        return print_json(dict(analysis) | about)
    if analysis.error:
        say(analysis.error, "bold yellow")
    say(f"\n{run.title}", "bold")
    if analysis.places:
        rows = []
        for proposal_id, place in sorted(analysis.places.items(), key=lambda each: each[1]):
            selected = "selected" if run.plan and run.plan.proposal_id == proposal_id else ""
            mark = f"{fmean(view.marks[proposal_id].values()):.1f}"
            plan = candidates.name(proposal_id)
            rows.append(
                {
                    "Place": str(place),
                    "Plan": plan,
                    "Mean mark, 1 to 5": mark,
                    "": selected,
                }
            )
        show_table(rows)
        say(f"\n{view.agreement}\n{view.verdict}")
        if analysis.best_first_draft_id:
            say(f"Its best first draft is {candidates.name(analysis.best_first_draft_id)}.")
    say(f"\nAnalyst: {', '.join(llm.model for llm in analysis.config.llm_configs)} ({analysis.status})")
    say(f"Cost:    {_spent(view.calls)}")
    if run.report:
        say(f"Report:  {run.report}")


def show_scores(runs: list[RunRecord], names: list[str], *, as_json: bool) -> None:
    judge_calls = {r.id: [c for c in r.assessment_calls if c.stage in ("judge", "pairwise")] for r in runs}
    comparisons = pairwise_findings(runs[0].cell, names) if runs else []
    pairs = defaultdict(list)
    for pair in (pair for each in comparisons for pair in each.pairs):
        pairs[pair.run_id].append(pair)
    if as_json:
        return print_json(
            [
                {
                    "id": run.id,
                    "report": run.report,
                    "pairwise": pairs[run.id],
                    "scores": run.scores,
                    "judge_usage": Usage.of(judge_calls[run.id]),
                }
                for run in runs
            ]
        )
    scores = [each for run in runs for each in run.scores if each.evaluator in names]
    causes = Counter((each.evaluator, each.error) for each in scores if each.value is None)
    for (name, cause), count in causes.most_common():
        say(f"“{name}” left {formatting.counted(count, 'proposal')} unscored. {cause}", "bold yellow")
    for each in comparisons:
        if each.unjudged:
            say(pairwise_text.gap_warning(each), "bold yellow")
    show_pairwise(comparisons)
    scoring = [name for name in names if all(each.evaluator != name for each in comparisons)]
    show_table([_score_row(run, name) for run in runs for name in scoring])
    if calls := [call for each in judge_calls.values() for call in each]:
        say(f"\nAll judging of these runs has cost {_spent(calls)}.")


def _score_row(run: RunRecord, name: str) -> dict[str, str]:
    values = {s.proposal_id: s.value for s in run.scores if s.evaluator == name and s.value is not None}
    selected = _value(values.get(run.plan.delivered_id)) if run.plan else "no plan"
    return {
        "Run": run.id[:8],
        "Evaluator": name,
        "Selected": selected,
        "Best": _value(max(values.values(), default=None)),
        "Scored": f"{len(values)} of {len(run.proposals)}",
        "Case": f"{run.cell.case} · {run.cell.arm} #{run.cell.repeat}" if run.cell else run.title,
    }


def _value(value: float | None) -> str:
    return "unscored" if value is None else f"{value:.2f}"


def _spent(calls: list[Call]) -> str:
    return f"{formatting.cost(Usage.of(calls))} ({formatting.counted(len(calls), 'call')})"
