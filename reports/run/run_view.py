"""All that the run report shows."""

import json

from slow_thinker.models.base import now
from slow_thinker.models.call import Usage
from slow_thinker.models.run import COMPONENT_VERSIONS, RunRecord
from slow_thinker.protocol import labels, lineage
from slow_thinker.protocol.labels import prerequisites
from slow_thinker.protocol.lineage import wording
from slow_thinker.protocol.lineage.matching import Matcher
from slow_thinker.reports.run import assessment_view, call_words, graph, process_view, verdict, votes_view
from slow_thinker.reports.run.candidates import Candidates
from slow_thinker.reports.run.passages import Passages
from slow_thinker.reports.run.timeline import timeline


def run_context(run: RunRecord) -> dict[str, object]:
    candidates = Candidates(run)
    matcher = Matcher()
    origins = lineage.trace(run.proposals, matcher)
    analysis_ids = {analysis.id for analysis in run.analyses}
    return {
        "run": run,
        "plan": run.plan,
        "winner": candidates.winner,
        "candidates": candidates,
        "warnings": verdict.warnings(run),
        "decision": verdict.decision(run, run.plan) if run.plan else None,
        "origins": origins,
        "shares": lineage.shares(candidates.winner.steps, origins) if candidates.winner else {},
        "grid": process_view.grid(run, matcher),
        "stopped_early": process_view.stopped_early(run),
        "convergence": process_view.convergence(run, matcher),
        "timeline": timeline(run.calls),
        "voters": votes_view.voters(run),
        "firmness": votes_view.firmness(run, candidates),
        "rule_results": votes_view.under_each_rule(run, candidates),
        "score_columns": assessment_view.score_columns(run),
        "analyses": assessment_view.analyses(run, candidates),
        "judge_calls": [call for call in run.assessment_calls if call.job_id not in analysis_ids],
        "configuration": json.dumps(run.config.model_dump(mode="json"), indent=2, ensure_ascii=False),
        "report_version": COMPONENT_VERSIONS["report"],
        "made_at": now(),
        # What the templates apply to each plan or call as they come to it.
        "passages": Passages(),
        "draw": graph.draw,
        "prerequisites": prerequisites,
        "title_key": wording.key,
        "usage_of": Usage.of,
        "call_name": labels.call_name,
        "words": call_words,
    }
