"""The `equal-cost` baseline: one model rewrites its plan until it has spent what the panel did."""

from collections.abc import Sequence
from functools import lru_cache

from slow_thinker.models.call import Call
from slow_thinker.models.errors import Outage
from slow_thinker.models.study import EQUAL_COST, study_run_id
from slow_thinker.protocol.faults import counted_calls
from slow_thinker.runtime.session import Session
from slow_thinker.store.database import Store
from slow_thinker.store.records import load_run, stored_status
from slow_thinker.store.studies import FINISHED, load_study


def has_matched_panel(run: Session, number: int) -> bool:
    """Whether this is an `equal-cost` run that should stop after this round."""
    cell, store = run.stored.cell, run.workspace.store
    if cell is None or cell.arm != EQUAL_COST:
        return False
    if (panel := _matched_arm(store, cell.study_id)) is None:  # One of the study's own arms has this name.
        return False
    if run.asker.calls_of("propose", number + 1):  # A resume decides as the run did before.
        return False
    if run.stored.plan:
        return True
    panel_id = study_run_id(cell.study_id, cell.case, panel, cell.repeat)
    if stored_status(store, panel_id) not in FINISHED:
        raise Outage(f"It matches the cost of “{panel}”, whose run hasn't finished. Run the study again.")
    own = counted_calls(run.stored.model_copy(update={"calls": run.asker.calls}))
    return is_nearest(own, counted_calls(load_run(store, panel_id, texts=False)), number)


@lru_cache(maxsize=8)  # A design holds every case, so it is too large to read after each round.
def _matched_arm(store: Store, study_id: str) -> str | None:
    return load_study(store, study_id).design.equal_cost_to


def is_nearest(own: Sequence[Call], panel: Sequence[Call], number: int) -> bool:
    """Whether one more round, costing what round `number` did, would end no nearer to the panel's total.

    It compares dollars, else tokens, else calls: the first that is known for every call and nonzero on both sides.
    """
    for measure in (_dollars, _tokens, _one):
        if None in map(measure, [*own, *panel]):
            continue
        last_round = [call for call in own if call.round == number]
        spent, target, step = (sum(measure(c) or 0 for c in calls) for calls in (own, panel, last_round))
        if spent and target:
            return spent + step / 2 >= target
    return True


def _dollars(call: Call) -> float | None:
    return call.cost_usd


def _tokens(call: Call) -> float | None:
    if call.input_tokens is None or call.output_tokens is None:
        return None
    return call.input_tokens + call.output_tokens


def _one(call: Call) -> float | None:
    return 1
