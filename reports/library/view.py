"""What the library page shows."""

from collections import defaultdict

from slow_thinker.home import study_report_path
from slow_thinker.models.base import now
from slow_thinker.models.run import RunSummary
from slow_thinker.models.study import StudyRecord
from slow_thinker.reports.study.saved_scores import saved_scores
from slow_thinker.reports.study.text import fault_sentence


def library_context(
    runs: list[RunSummary], studies: list[StudyRecord], tasks: dict[str, str] | None = None
) -> dict[str, object]:
    """Runs are grouped by prompt identity; the newest come first. `tasks` is for the search, by prompt id."""
    groups = defaultdict(list)
    for run in sorted(runs, key=lambda run: run.created_at, reverse=True):
        groups[run.prompt_id].append(run)
    return {
        "run_count": len(runs),
        "groups": list(groups.values()),
        "configurations": {run.config_id: run for group in groups.values() for run in group}.values(),
        "statuses": sorted({run.status for run in runs}),
        "models": sorted({model for run in runs for model in run.models}),
        "studies": sorted(studies, key=lambda study: study.created_at, reverse=True),
        "reported": {study.id for study in studies if study_report_path(study.id).exists()},
        "scores": {study.id: saved_scores(study) for study in studies},
        "budget_stops": {run.cell.study_id for run in runs if run.cell and run.stopped_by_budget},
        "study_names": {study.id: study.design.name for study in studies},
        "task_words": {prompt_id: _words([task]) for prompt_id, task in (tasks or {}).items()},
        "study_words": {study.id: _study_words(study) for study in studies},
        "fault_sentence": fault_sentence,
        "made_at": now(),
    }


def _study_words(study: StudyRecord) -> str:
    design = study.design
    return _words([study.id, *design.arms, *(case.name for case in design.cases)])


def _words(texts: list[str]) -> str:
    """The distinct lower-case words of the texts, which is all that the page's search needs."""
    return " ".join(dict.fromkeys(" ".join(texts).lower().split()))
