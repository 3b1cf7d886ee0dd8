"""A run in progress, as its tasks see it."""

import time
from collections.abc import Iterable
from typing import Self

from slow_thinker.models.assessment import Analysis, Score
from slow_thinker.models.call import Call
from slow_thinker.models.errors import (
    EvaluatorOutage,
    Outage,
)
from slow_thinker.models.proposal import Plan
from slow_thinker.models.run import RunRecord
from slow_thinker.protocol import faults, labels
from slow_thinker.protocol.prompts import Prompter
from slow_thinker.runtime.asking import Asker
from slow_thinker.runtime.task_runs import Ending, TaskRuns
from slow_thinker.runtime.workspace import Workspace
from slow_thinker.store.records import load_run
from slow_thinker.store.results import Result, save
from slow_thinker.store.runs import end_run, rewind


class Session:
    """Leaving it by an exception ends the run as failed or interrupted, once its calls are stored."""

    def __init__(self, workspace: Workspace, stored: RunRecord) -> None:
        self.workspace = workspace
        self.id = stored.id
        self.config = stored.config
        self.prompter = Prompter(stored.prompt, stored.config)
        self._start_from(stored)
        self.suffix = labels.cell_suffix(stored.cell)
        self._began = time.monotonic()
        self.task_runs = TaskRuns(workspace, in_study=stored.cell is not None)

    def _start_from(self, stored: RunRecord) -> None:
        self.stored = stored  # As it stood when this session began: empty, unless it is resumed.
        self.asker = Asker(self.workspace, stored)
        self.checks = {s.proposal_id: s for s in stored.scores if s.evaluator == self.config.checker}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if error is not None:
            self.task_runs.wind_down(error, self.end)

    def save(self, *results: Result) -> None:
        save(self.workspace.store, self.id, *results)
        self.checks |= {
            r.proposal_id: r for r in results if isinstance(r, Score) and r.evaluator == self.config.checker
        }

    def save_plan(self, plan: Plan) -> Plan:
        """An earlier analysis keeps its blind rankings, but not its verdict on a plan that this one replaces."""
        earlier = self.stored.plan
        outdated = self.stored.analyses if earlier and earlier.delivered_id != plan.delivered_id else []
        self.save(plan, *map(_without_verdict, outdated))
        return plan

    @property
    def findings(self) -> dict[str, list[str]]:
        """The checker's, by proposal id."""
        return {id_: check.findings for id_, check in self.checks.copy().items() if check.value is not None}

    def rewind(self, number: int) -> None:
        self._start_from(rewind(self.workspace.store, self.id, number))

    def stop_if_unanswered(self, calls: Iterable[Call]) -> None:
        """Stop a study's run if a provider gave no answer. Going on would pay for a result it can't use."""
        if self.stored.cell and (missing := faults.unanswered(c for c in calls if not c.set_aside)):
            raise Outage(faults.describe(faults.call_outages(missing)))

    def stop_if_unjudged(self) -> None:
        """Stop a study's run if a judge or the checker gave no answer."""
        if self.stored.cell:
            found = faults.score_faults(load_run(self.workspace.store, self.id, texts=False))
            if outages := [fault for fault in found if fault.kind == "outage"]:
                raise EvaluatorOutage(faults.describe(outages))

    def end(self, ending: Ending) -> None:
        seconds = time.monotonic() - self._began
        end_run(
            self.workspace.leases, self.id, ending.status, seconds, ending.error, by_budget=ending.by_budget
        )


def _without_verdict(analysis: Analysis) -> Analysis:
    note = "A resume delivered another plan, so this analysis has no verdict on the winner."
    error = " ".join(filter(None, [analysis.error, note]))
    return analysis.model_copy(update={"comparisons": [], "verdict": None, "error": error})
