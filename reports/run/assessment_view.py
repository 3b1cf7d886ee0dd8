"""What evaluators and analysts said, set beside the vote."""

from collections import Counter
from dataclasses import dataclass
from itertools import permutations
from statistics import fmean

from slow_thinker.models.assessment import Analysis, Score
from slow_thinker.models.call import Call
from slow_thinker.models.run import RunRecord
from slow_thinker.reports.run.candidates import Candidates

VERDICTS = {
    "winner_better": "The delivered plan is better than the best first draft.",
    "draft_better": "The best first draft is better than the delivered plan.",
    "no_clear_difference": "There is no clear difference between the delivered plan and the best first draft.",
    "same_plan": "The delivered plan is the same as the best first draft.",
    None: "There is no valid comparison of the delivered plan with the best first draft.",
}


@dataclass(frozen=True)
class AnalysisView:
    name: str
    analysis: Analysis
    calls: list[Call]
    agreement: str
    reversed_pairs: list[tuple[str, str]]  # The vote put the first above the second; the analyst, below.
    marks: dict[str, dict[str, float]]  # Proposal id -> criterion -> mean over the rankings.
    verdict: str

    def shown_in(self, call_id: str) -> list[str]:
        return next((call.shown for call in self.calls if call.id == call_id), [])

    def model(self, slot: int) -> str:
        panel = self.analysis.config.llm_configs
        return panel[(slot - 1) % len(panel)].model


def score_columns(run: RunRecord) -> dict[str, dict[str, Score]]:
    """Scores by evaluator, then by proposal id. Evaluators that share a name but not settings stay apart."""
    versions = Counter(name for name, _ in {(score.evaluator, score.evaluator_id) for score in run.scores})
    columns: dict[str, dict[str, Score]] = {}
    for score in run.scores:
        suffix = f" ({score.evaluator_id[:6]})" if versions[score.evaluator] > 1 else ""
        columns.setdefault(score.evaluator + suffix, {})[score.proposal_id] = score
    return columns


def _points(run: RunRecord) -> dict[str, float]:
    """Each plan's points in the vote. A merged duplicate gets the points of its twin on the ballot."""
    if run.plan is None or run.plan.decided_by not in ("votes", "tie_break"):
        return {}
    points = run.plan.tally
    return points | {each: points[twin] for each, twin in run.plan.merged.items() if twin in points}


def _agreement(run: RunRecord, analysis: Analysis, candidates: Candidates) -> str:
    if not analysis.places:
        return (
            f"The analyst {'is still at work' if analysis.status == 'running' else 'gave no valid ranking'}."
        )
    best = min(analysis.places.values())
    firsts = [each for each, place in analysis.places.items() if place == best]
    if len(firsts) == len(analysis.places) > 1:
        return "The analyst could not tell the plans apart: over its readings, all share first place."
    names = " and ".join(map(candidates.name, firsts))
    ranks = f"ranks {names} {'joint ' if len(firsts) > 1 else ''}first"
    if run.plan is None or not _points(run):
        return f"The analyst {ranks}. There is no vote to set beside that."
    selected = run.plan.proposal_id
    if selected not in analysis.places:
        return f"The analyst {ranks}. The selected plan was not among those that it ranked."
    backed = {run.plan.merged.get(each, each) for each in firsts}
    if selected in backed:
        return f"The analyst {'agrees' if len(backed) == 1 else 'partly agrees'} with the vote: it {ranks}."
    place = f"place {analysis.places[selected]} of {len(analysis.places)}"
    return f"The analyst disagrees with the vote: it {ranks}, and puts the selected plan in {place}."


def _marks(analysis: Analysis) -> dict[str, dict[str, float]]:
    given: dict[str, dict[str, list[int]]] = {}
    for ranking in analysis.rankings:
        for proposal_id, scores in ranking.scores.items():
            for criterion, mark in scores.items():
                given.setdefault(proposal_id, {}).setdefault(criterion, []).append(mark)
    return {each: {name: fmean(marks) for name, marks in row.items()} for each, row in given.items()}


def analyses(run: RunRecord, candidates: Candidates) -> list[AnalysisView]:
    points = _points(run)
    return [
        AnalysisView(
            name="Analyst" if len(run.analyses) == 1 else f"Analysis {number}",
            analysis=analysis,
            calls=[call for call in run.assessment_calls if call.job_id == analysis.id],
            agreement=_agreement(run, analysis, candidates),
            reversed_pairs=[
                (one, other)
                for one, other in permutations([each for each in analysis.places if each in points], 2)
                if points[one] > points[other] and analysis.places[one] > analysis.places[other]
            ],
            marks=_marks(analysis),
            verdict=VERDICTS[analysis.verdict],
        )
        for number, analysis in enumerate(run.analyses, start=1)
    ]
