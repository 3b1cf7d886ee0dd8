"""All that the run report shows."""

from slow_thinker.models.run import RunRecord
from slow_thinker.reports import verdict


def run_context(run: RunRecord) -> dict[str, object]:
    decision = verdict.decision(run, run.plan) if run.plan else ""
    return {"run": run, "warnings": verdict.warnings(run), "decision": decision}
