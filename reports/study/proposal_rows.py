"""A study as a table with one row a proposal, from which score by round can be plotted."""

from collections import Counter
from collections.abc import Iterable, Iterator

from slow_thinker.models.run import RunRecord
from slow_thinker.protocol.faults import outages_of
from slow_thinker.reports.study.rows import Row


def proposal_rows(runs: Iterable[RunRecord]) -> list[Row]:
    """All with the same keys. What is unknown is None."""
    rows = [row for run in runs for row in _rows_of(run)]
    empty: Row = dict.fromkeys(key for row in rows for key in row)
    return [empty | row for row in rows]


def _rows_of(run: RunRecord) -> Iterator[Row]:
    cell, plan = run.cell, run.plan
    assert cell
    # A late proposal counts in the round that it joined.
    joined = {each: ended.number for ended in reversed(run.rounds) for each in ended.proposal_ids}
    calls = {call.id: call for call in run.calls}
    votes = Counter(vote.proposal_id for vote in run.votes)
    finalists = {*plan.tally, *plan.merged, *plan.screened_out, plan.proposal_id} if plan else set()
    scores = {} if outages_of(run) else {(s.proposal_id, s.evaluator): s.value for s in run.scores}
    evaluators = [*(each.name for each in run.config.evaluators), *(name for _, name in scores)]
    for proposal in run.proposals:
        call = calls.get(proposal.call_id)
        yield {
            "study_id": cell.study_id,
            "case": cell.case,
            "arm": cell.arm,
            "repeat": cell.repeat,
            "run_id": run.id,
            "status": run.status,
            "proposal_id": proposal.id,
            "round": None if proposal.rewrites else joined.get(proposal.id, proposal.round),
            "slot": proposal.slot,
            "model": run.config.llm_for(proposal.slot).model,
            "steps": len(proposal.steps),
            "finalist": proposal.id in finalists,
            "votes": votes[proposal.id] if run.votes and plan and proposal.id in plan.tally else None,
            "selected": plan is not None and proposal.id == plan.proposal_id,
            "rewrite": proposal.rewrites is not None,
            "delivered": plan is not None and proposal.id == plan.delivered_id,
            "input_tokens": call.input_tokens if call else None,
            "output_tokens": call.output_tokens if call else None,
            "cost_usd": call.cost_usd if call else None,
            **{f"score.{name}": scores.get((proposal.id, name)) for name in dict.fromkeys(evaluators)},
        }
