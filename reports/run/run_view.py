"""All that the run report shows."""

import json

from slow_thinker.models.base import now
from slow_thinker.models.call import Usage
from slow_thinker.models.run import COMPONENT_VERSIONS, RunRecord
from slow_thinker.protocol import labels, lineage
from slow_thinker.protocol.follow_ups import follow_ups
from slow_thinker.protocol.labels import prerequisites
from slow_thinker.protocol.lineage.matching import Matcher
from slow_thinker.protocol.plan_checks import plan_faults
from slow_thinker.protocol.replies.extraction import without_instructions
from slow_thinker.reports.run import (
    assessment_view,
    call_words,
    graph,
    process_view,
    schedule,
    side_by_side,
    verdict,
    votes_view,
)
from slow_thinker.reports.run.brief import brief
from slow_thinker.reports.run.candidates import Candidates
from slow_thinker.reports.run.passages import Passages
from slow_thinker.reports.run.quoting import Quoter, card_id
from slow_thinker.reports.run.revision import revision_changes
from slow_thinker.reports.run.timeline import timeline
from slow_thinker.reports.study.rows import delivered_scores

OUTLINE_LENGTH = 16  # The most steps, owners or checks that are listed where space is short.


def run_context(run: RunRecord, study_name: str | None = None) -> dict[str, object]:
    candidates = Candidates(run)
    matcher = Matcher()
    origins = lineage.trace(run.proposals, matcher)
    asked = follow_ups(run)
    other_jobs = {each.id for each in run.analyses} | {each.id for each in asked}
    earlier = run.prompt.earlier_plan
    delivered = candidates.delivered
    anchor = (delivered or run.proposals[-1]) if len(run.proposals) > 1 else None
    return {
        "run": run,
        "study_name": study_name,
        "study_scores": delivered_scores(run),
        "plan": run.plan,
        "winner": candidates.winner,  # The plan that was voted for.
        "delivered": delivered,
        "brief": brief(run),
        "owners": schedule.by_owner(run.plan.steps) if run.plan else {},
        "schedule": schedule.schedule(run.plan.steps) if run.plan else None,
        "outline_length": OUTLINE_LENGTH,
        "candidates": candidates,
        "warnings": verdict.warnings(run),
        "decision": verdict.decision(run, run.plan) if run.plan else None,
        "origins": origins,
        "shares": lineage.shares(delivered.steps, origins) if delivered else {},
        "grid": process_view.grid(run, matcher),
        "stopped_early": process_view.stopped_early(run),
        "convergence": process_view.convergence(run, matcher),
        "comparisons": anchor and side_by_side.side_by_side(run.proposals, anchor, matcher),
        "first_pair": anchor and side_by_side.first_pair(run.proposals, anchor),
        "timeline": timeline(run.calls),
        "voters": votes_view.voters(run),
        "firmness": votes_view.firmness(run, candidates),
        "rule_results": votes_view.under_each_rule(run, candidates),
        "score_columns": assessment_view.score_columns(run),
        "analyses": assessment_view.analyses(run, candidates),
        "judge_calls": [call for call in run.assessment_calls if call.job_id not in other_jobs],
        "follow_ups": asked,
        "revision": revision_changes(earlier, delivered, matcher) if earlier and delivered else None,
        "configuration": json.dumps(run.config.model_dump(mode="json"), indent=2, ensure_ascii=False),
        "report_version": COMPONENT_VERSIONS["report"],
        "made_at": now(),
        # What the templates apply to each plan or call as they come to it.
        "passages": Passages(),
        "draw": graph.draw,
        "prerequisites": prerequisites,
        "draw_column": graph.draw_column,
        "days": schedule.days_in_words,
        "plan_faults": plan_faults,
        "quote": Quoter(candidates.by_id),
        "card_id": card_id,
        "without_instructions": without_instructions,
        "usage_of": Usage.of,
        "call_name": labels.call_name,
        "words": call_words,
    }
