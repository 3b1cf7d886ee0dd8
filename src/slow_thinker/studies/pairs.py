"""A study's pairs: which arms each pairwise judge compares, and how each pair stands in the store."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from slow_thinker.assessment.pairs import STAGE, Pair, has_ended
from slow_thinker.models.errors import SlowThinkerError
from slow_thinker.models.evaluators import PairwiseEvaluator
from slow_thinker.models.pairwise import PairResult
from slow_thinker.models.run import RunRecord, RunRequest
from slow_thinker.models.study import StudyRecord
from slow_thinker.reports.formatting import counted
from slow_thinker.store.database import Store
from slow_thinker.store.records import load_run, stored_status
from slow_thinker.store.studies import stored_replies
from slow_thinker.studies.statistics.run_figures import amount_ratio


@dataclass(frozen=True)
class Pairing:
    """Two runs of one case and repeat, which need not have begun."""

    judge: PairwiseEvaluator
    run: RunRequest
    against: RunRequest

    def with_settings(self, settings: dict[str, object]) -> "Pairing":
        """For the run that the judge's calls are booked to."""
        return replace(
            self, run=self.run.model_copy(update={"config": self.run.config.model_copy(update=settings)})
        )


def pairings(
    study: StudyRecord, judges: Sequence[PairwiseEvaluator], arms: dict[str, RunRequest]
) -> list[Pairing]:
    """`arms` holds the runs of one case and repeat."""
    return [
        Pairing(judge, arms[arm], arms[against])
        for judge in judges
        for arm, against in study.design.compared_by(judge)
        if arm in arms and against in arms
    ]


def load_pair(store: Store, pairing: Pairing) -> Pair | None:
    """None until both runs have ended."""
    return _pair(store, pairing.judge, _stored(store, pairing.run), _stored(store, pairing.against))


def pair_results(
    store: Store, study: StudyRecord, judges: Sequence[PairwiseEvaluator]
) -> Iterator[PairResult]:
    """In the study's order."""
    for arms in study.run_groups() if judges else ():
        runs = {request.id: _stored(store, request) for request in arms.values()}
        for pairing in pairings(study, judges, arms):
            yield _result(store, pairing, runs[pairing.run.id], runs[pairing.against.id])


def judging_failure(
    store: Store, study: StudyRecord, judges: Sequence[PairwiseEvaluator]
) -> SlowThinkerError | None:
    """Why the judging is unfinished. Invalid answers count only if a judge has given nothing else."""
    results, causes = list(pair_results(store, study, judges)), []
    for judge in judges:
        own = [each for each in results if each.evaluator == judge.name]
        has_judged = any(each.basis == "judged" for each in own)
        if due := [each for each in own if each.is_due and not (has_judged and each.basis == "invalid")]:
            cause = next((f": {each.error}" for each in due if each.error), ".")
            causes.append(
                f"The judge “{judge.name}” has {counted(len(due), 'pair')} of plans left to compare{cause}"
            )
    advice = "Fix the cause and run the same command again. Only the missing readings are then paid for."
    return SlowThinkerError("\n".join([*causes, advice])) if causes else None


def _stored(store: Store, request: RunRequest) -> RunRecord | None:
    return load_run(store, request.id, texts=False) if stored_status(store, request.id) else None


def _pair(
    store: Store, judge: PairwiseEvaluator, run: RunRecord | None, against: RunRecord | None
) -> Pair | None:
    if not (run and against and has_ended(run) and has_ended(against)):
        return None
    was_read = any(call.stage == STAGE for call in run.assessment_calls)
    return Pair(judge, run, against, stored_replies(store, run.id) if was_read else {})


def _result(store: Store, pairing: Pairing, run: RunRecord | None, against: RunRecord | None) -> PairResult:
    cell, other = pairing.run.cell, pairing.against.cell
    assert cell and other
    waiting = PairResult(
        evaluator=pairing.judge.name,
        case=cell.case,
        repeat=cell.repeat,
        arm=cell.arm,
        against=other.arm,
        run_id=run.id if run else None,
        against_run_id=against.id if against else None,
        basis="waiting",
    )
    if (pair := _pair(store, pairing.judge, run, against)) is None:
        return waiting
    basis, share, error = pair.outcome()
    return waiting.model_copy(
        update={
            "basis": basis,
            "share": None if share is None else float(share),
            "error": error,
            "readings": [] if pair.unread else list(pair.readings.values()),
            "cost_ratio": amount_ratio(pair.run, pair.against, "cost"),
            "time_ratio": amount_ratio(pair.run, pair.against, "time"),
        }
    )
