"""Many runs at once, each in a thread of one flow run."""

import threading
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from slow_thinker.models.errors import BudgetReached, EvaluatorOutage, Outage, SlowThinkerError, StoreError
from slow_thinker.models.run import RunRequest
from slow_thinker.models.study import EQUAL_COST, StudyDesign, StudyRecord
from slow_thinker.preflight import check_pairwise
from slow_thinker.readiness import ready_models, ready_run
from slow_thinker.runtime.orchestration.scopes import task_scope
from slow_thinker.runtime.workspace import Workspace
from slow_thinker.store.budget import StudyBudgetReached
from slow_thinker.store.database import Store
from slow_thinker.store.faults import broken_evaluators, working_evaluators
from slow_thinker.store.records import stored_status
from slow_thinker.store.studies import FINISHED, is_being_run, run_statuses
from slow_thinker.studies.judging import PairJudging
from slow_thinker.studies.pairs import pairings
from slow_thinker.studies.scheduling import Work, work_through

OUTAGE_RUNS = 10
UNSCORED_RUNS = 3
_LEASE_POLL_S = 1

Protocol = Callable[[RunRequest], None]


class _CircuitBreaker:
    """Stops a study whose remaining runs would be paid for in vain."""

    def __init__(self, store: Store, study: StudyRecord) -> None:
        self._store, self._study = store, study
        self._streak = 0
        self._unproven = {each.name for config in study.design.configs.values() for each in config.evaluators}
        self._lock = threading.Lock()

    def new_run_ended(self, outage: Exception | None) -> None:
        """Only new runs count. Otherwise ten resumed runs that can never finish would stop every attempt."""
        with self._lock:
            self._streak = self._streak + 1 if outage else 0
            is_unscored = isinstance(outage, EvaluatorOutage) and self._unproven
            if self._streak >= (UNSCORED_RUNS if is_unscored else OUTAGE_RUNS):
                raise SlowThinkerError(
                    f"{self._streak} runs in a row could not finish, so the study has stopped. Fix the cause and"
                    f" run the study again; those runs are then resumed. {outage}"
                )

    def run_scored(self) -> None:
        if not self._unproven:
            return
        with self._store.reading() as db:
            self._unproven = self._unproven - working_evaluators(db, self._study.id)
        # Two cases, as one may be at fault by itself.
        cases = min(2, len(self._study.design.cases))
        if error := evaluator_failure(self._store, self._study.id, UNSCORED_RUNS, cases):
            raise error


def evaluator_failure(store: Store, study_id: str, runs: int = 1, cases: int = 1) -> SlowThinkerError | None:
    with store.reading() as db:
        broken = broken_evaluators(db, study_id, runs, cases)
    if not broken:
        return None
    causes = (f"The evaluator “{name}” has scored no run: {why}" for name, why in broken.items())
    advice = "Fix it and run the study again. The stored plans are then scored, and not paid for again."
    return SlowThinkerError("\n".join([*causes, advice]))


def ready_arms(workspace: Workspace, design: StudyDesign, *, budgeted: bool) -> None:
    """Check every arm's models and keys, and load embedded models. Call it on the main thread."""
    by_size = sorted(design.cases, key=lambda case: sum(map(len, case.prompt.texts.values())))
    longest = {key: case.prompt for case in by_size for key in case.config_ids.values()}
    for key, prompt in longest.items():
        if key not in design.dropped_configs:  # Their models may be gone.
            ready_run(workspace, RunRequest(prompt=prompt, config=design.configs[key]), budgeted=budgeted)
    judges = [each.llm_config for each in design.pairwise]
    ready_models(workspace, judges, budgeted=budgeted or design.has_run_budgets)
    check_pairwise(design, judges)


def run_all(
    workspace: Workspace,
    study: StudyRecord,
    groups: Iterable[dict[str, RunRequest]],
    protocol: Protocol,
    judging: PairJudging,
    at_once: int,
) -> None:
    """The unfinished runs of each case and repeat, and then its pairs."""
    run_one = partial(_run_one, workspace, protocol, _CircuitBreaker(workspace.store, study))
    statuses, panel = run_statuses(workspace.store, study.id), study.design.equal_cost_to

    def run_after(matched: RunRequest, request: RunRequest) -> None:
        if stored_status(workspace.store, matched.id) in FINISHED:  # Otherwise its cost isn't known yet.
            run_one(request)

    def work() -> Iterator[Work]:
        for arms in groups:
            due = {arm: each for arm, each in arms.items() if statuses.get(each.id) not in FINISHED}
            matching = due.pop(EQUAL_COST, None) if panel else None
            yield from (Work(partial(run_one, each), each.id) for each in due.values())
            if matching and panel in arms:
                yield Work(
                    partial(run_after, arms[panel], matching), matching.id, frozenset([arms[panel].id])
                )
            yield from map(judging.work, pairings(study, study.design.pairwise, arms))

    work_through(workspace, work(), at_once)
    if judging.budget_stop:
        raise judging.budget_stop


def _run_one(workspace: Workspace, protocol: Protocol, breaker: _CircuitBreaker, request: RunRequest) -> None:
    """Raises only what the study's other runs would meet too."""
    store, cell = workspace.store, request.cell
    assert cell
    # Someone is resuming it, or the lease of a worker that died on another machine has yet to run out.
    while is_being_run(store, request.id):
        workspace.pause(_LEASE_POLL_S)
    if (earlier := stored_status(store, request.id)) in FINISHED:
        return
    outage = None
    try:
        with task_scope():
            protocol(request)
    except (StudyBudgetReached, StoreError):
        raise
    except Exception as error:
        status = stored_status(store, request.id)
        is_its_own = isinstance(error, BudgetReached | Outage) or not isinstance(error, SlowThinkerError)
        if not (status == "failed" or (status == "interrupted" and is_its_own)):
            raise
        ending = "failed" if status == "failed" else "stopped"
        workspace.listener.notice(
            f"Run {request.id[:8]} ({cell.case}, {cell.arm}, #{cell.repeat}) {ending}: {error}"
        )
        outage = None if status == "failed" or isinstance(error, BudgetReached) else error
    else:
        breaker.run_scored()
    if earlier is None:
        breaker.new_run_ended(outage)
