"""A stored study's scores beside those of other studies."""

from slow_thinker.models.errors import InputError
from slow_thinker.models.findings import StudyFindings
from slow_thinker.models.study import StudyRecord
from slow_thinker.models.trend import StudyComparison, StudyScores, Trend
from slow_thinker.reports.study.saved_scores import save_scores, saved_scores
from slow_thinker.store.database import Store
from slow_thinker.store.lookups import earlier_namesakes
from slow_thinker.store.studies import load_study, score_settings
from slow_thinker.studies.publishing import findings_of
from slow_thinker.studies.statistics.changes import compare_scores, study_scores

FIRINGS_SHOWN = 20


def scores_of(store: Store, study: StudyRecord, findings: StudyFindings | None = None) -> StudyScores:
    """Computed from the store, and saved for the library and later trends."""
    scores = study_scores(study, findings or findings_of(store, study), score_settings(store, study.id))
    save_scores(scores)
    return scores


def trend_of(store: Store, study: StudyRecord, findings: StudyFindings) -> Trend:
    own = scores_of(store, study, findings)
    ids = earlier_namesakes(store, study, FIRINGS_SHOWN - 1) if own.evaluator else []
    namesakes = (load_study(store, each) for each in ids)
    earlier = [saved_scores(each) or scores_of(store, each) for each in namesakes]
    comparisons = (compare_scores(each, own) for each in earlier if each.status == "completed")
    change = next((each for each in comparisons if each.changes), None)
    return Trend(firings=[*reversed(earlier), own], change=change)


def compare_studies(store: Store, first_id: str, second_id: str) -> StudyComparison:
    """Raises, with the reason, if no scores can be paired."""
    if first_id == second_id:
        raise InputError(
            f"Both are study {first_id[:8]}. A name stands for its latest study, so give the other's id;"
            " see `slow-thinker studies`."
        )
    first, second = (scores_of(store, load_study(store, each)) for each in (first_id, second_id))
    for each in (first, second):
        if each.evaluator is None:
            raise InputError(f"Study {each.id[:8]} has no scores to compare. {_advice(each)}")
    comparison = compare_scores(first, second)
    if not comparison.shared_cases:
        raise InputError(
            "These studies have no case in common that the same evaluator scored with the same settings."
            f" Their main scores are by “{first.evaluator}” and “{second.evaluator}”. {_advice(second)}"
        )
    if not comparison.changes:
        arms = " and ".join(", ".join(f"“{arm}”" for arm in each.arms) for each in (first, second))
        raise InputError(f"Arms are matched by name, and these studies have none in common: {arms}.")
    return comparison


def _advice(scores: StudyScores) -> str:
    return f"To score its plans again: slow-thinker evaluate --study {scores.id[:8]} --base FILE"
