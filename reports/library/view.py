"""What the library page shows."""

from collections import defaultdict

from slow_thinker.home import study_report_path
from slow_thinker.models.base import now
from slow_thinker.models.run import RunSummary
from slow_thinker.models.study import StudyRecord
from slow_thinker.reports.study.text import fault_sentence


def library_context(runs: list[RunSummary], studies: list[StudyRecord]) -> dict[str, object]:
    """Runs are grouped by prompt identity; the newest come first, in and among groups."""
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
        "fault_sentence": fault_sentence,
        "made_at": now(),
    }
