"""Counting the scores that `evaluate` has added to a study's runs, or made anew, since the study was designed."""

from collections.abc import Iterable, Iterator

from slow_thinker.evaluation.scoring import evaluator_id
from slow_thinker.models.evaluators import ChecksEvaluator, Evaluator
from slow_thinker.models.run import RunRecord
from slow_thinker.models.study import StudyRecord
from slow_thinker.store.database import Store
from slow_thinker.store.studies import score_settings


def with_later_scores(
    store: Store, study: StudyRecord, runs: Iterable[RunRecord]
) -> tuple[StudyRecord, Iterator[RunRecord]]:
    """The study and its runs as if those evaluators had been in its design. For the statistics; never stored.

    A later evaluator counts if all scores under its name were made with the same settings. Only a hash of
    those is stored, so an empty evaluator of that name takes its place.
    """
    configs = study.design.configs
    designed = {evaluator_id(each) for config in configs.values() for each in config.evaluators}
    later = {
        name: ChecksEvaluator(type="checks", name=name)
        for name, settings in score_settings(store, study.id).items()
        if len(settings) == 1 and settings.isdisjoint(designed)
    }
    ids = {name: evaluator_id(each) for name, each in later.items()}

    def joined(evaluators: list[Evaluator]) -> list[Evaluator]:
        return list(({each.name: each for each in evaluators} | later).values())

    def regraded(run: RunRecord) -> RunRecord:
        scores = [
            s.model_copy(update={"evaluator_id": ids.get(s.evaluator, s.evaluator_id)}) for s in run.scores
        ]
        return run.model_copy(update={"scores": scores})

    widened = {key: c.model_copy(update={"evaluators": joined(c.evaluators)}) for key, c in configs.items()}
    design = study.design.model_copy(update={"configs": widened})
    return study.model_copy(update={"design": design}), map(regraded, runs)
