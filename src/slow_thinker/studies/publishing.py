"""Writing a study's exports and report from what is stored. This needs no flow."""

import shutil
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from slow_thinker.files import write_atomically
from slow_thinker.home import run_report_path, study_report_path
from slow_thinker.inputs.study_arms import label
from slow_thinker.models.errors import InputError
from slow_thinker.models.findings import PairwiseComparison, StudyFindings
from slow_thinker.models.run import RunRecord, StudyCell
from slow_thinker.models.study import StudyDesign, StudyRecord
from slow_thinker.models.study_outcome import StudyOutcome, StudyResults
from slow_thinker.reports.publishing import publish_library, publish_run
from slow_thinker.reports.study.page import write_study_report
from slow_thinker.reports.study.proposal_rows import proposal_rows
from slow_thinker.reports.study.rows import Row, as_csv, as_json_lines, run_rows
from slow_thinker.store.database import Store, open_store
from slow_thinker.store.records import list_runs, load_run
from slow_thinker.store.studies import load_study, run_statuses, score_settings, stored_study, study_progress
from slow_thinker.studies.groups import split_column
from slow_thinker.studies.pairs import pair_results


def study_runs(store: Store, study: StudyRecord) -> Iterator[RunRecord]:
    """One at a time, in the study's order, without prompts and replies."""
    stored = run_statuses(store, study.id)
    return (load_run(store, each.id, texts=False) for each in study.run_requests() if each.id in stored)


def study_rows(store: Store, study: StudyRecord) -> list[Row]:
    rows = run_rows(study_runs(store, study), pair_results(store, study, study.design.all_pairwise))
    return with_metadata(rows, study.design)


def with_metadata(rows: list[Row], design: StudyDesign) -> list[Row]:
    columns = design.metadata_columns
    by_case: dict[object, Row] = {
        case.name: {f"metadata.{column}": case.metadata.get(column) for column in columns}
        for case in design.cases
    }
    return [row | by_case[row["case"]] for row in rows]


def findings_of(store: Store, study: StudyRecord, baseline: str | None = None) -> StudyFindings:
    from slow_thinker.studies.statistics.findings import study_findings  # SciPy is slow to import.

    pairs = list(pair_results(store, study, study.design.all_pairwise))
    found = study_findings(study, study_runs(store, study), score_settings(store, study.id), pairs, baseline)
    if study.design.extensions:  # The unfinished runs that an extension dropped were paid for too.
        return found.model_copy(update={"spent": study_progress(store, study).spent})
    return found


def pairwise_findings(cell: StudyCell | None, names: Collection[str]) -> list[PairwiseComparison]:
    """What the pairwise judges with these names found in a run's study."""
    store = open_store()
    study = stored_study(store, cell.study_id) if cell else None
    if study is None or not any(each.name in names for each in study.design.all_pairwise):
        return []
    return [each for each in findings_of(store, study).pairwise if each.evaluator in names]


def refresh_studies(store: Store, study_ids: Iterable[str], notice: Callable[[str], None]) -> None:
    """Call it when their runs have changed. An imported run's study may not be stored."""
    for study_id in dict.fromkeys(study_ids):
        if stored_study(store, study_id):
            publish_study(store, study_id, notice, with_library=False)


def publish_study(
    store: Store,
    study_id: str,
    notice: Callable[[str], None],
    *,
    with_library: bool = True,
    baseline: str | None = None,
    split_by: str | None = None,
) -> StudyResults:
    """Each part is written even if another can't be. `baseline` and `split_by` hold for this report only."""
    study = load_study(store, study_id)
    if baseline is not None and (baseline := label(baseline, "--baseline")) not in study.design.arms:
        raise InputError(f"--baseline: should be one of the arms: {', '.join(study.design.arms)}.")
    if split_by is not None:
        column = split_column([case.metadata for case in study.design.cases], split_by)
        study = study.model_copy(update={"design": study.design.model_copy(update={"split_by": column})})
    written: dict[str, object] = {}

    def exports() -> None:
        rows, page = study_rows(store, study), study_report_path(study_id)
        written["csv"] = str(write_atomically(page.with_suffix(".csv"), as_csv(rows)))
        written["jsonl"] = str(write_atomically(page.with_suffix(".jsonl"), as_json_lines(rows)))
        rows = with_metadata(proposal_rows(study_runs(store, study)), study.design)
        for kind, text in (("csv", as_csv), ("jsonl", as_json_lines)):
            path = page.with_suffix(f".proposals.{kind}")
            written[f"proposals_{kind}"] = str(write_atomically(path, text(rows)))

    def report() -> None:
        from slow_thinker.studies.trends import trend_of  # SciPy is slow to import.

        _write_missing_reports(store, study, notice)
        written["findings"] = findings = findings_of(store, study, baseline)
        trend = trend_of(store, study, findings)
        written["change"] = trend.change
        written["report"] = str(write_study_report(findings, study.design, trend))

    def library() -> None:
        if with_library and any(config.generate_report for config in study.design.configs.values()):
            publish_library(store)

    for part in (exports, report, library):
        try:
            part()
        except Exception as error:
            notice(
                f"The {part.__name__} could not be written: {error}. Try `slow-thinker studies {study_id[:8]}`."
            )
    return StudyResults.model_validate(written)


def _write_missing_reports(store: Store, study: StudyRecord, notice: Callable[[str], None]) -> None:
    """A run's report may lie on another worker's machine, or have been put off by Ctrl-C."""
    design = study.design
    config_ids = {(case.name, arm): id_ for case in design.cases for arm, id_ in case.config_ids.items()}
    for run in list_runs(store, study_id=study.id):
        assert run.cell
        path = run_report_path(run.id)
        is_current = path.exists() and run.finished_at and path.stat().st_mtime >= run.finished_at.timestamp()
        if design.configs[config_ids[run.cell.case, run.cell.arm]].generate_report and not is_current:
            try:
                publish_run(store, run.id)
            except Exception as error:
                notice(f"The report of run {run.id[:8]} could not be written: {error}.")


def study_outcome(store: Store, study_id: str, results: StudyResults) -> StudyOutcome:
    study = load_study(store, study_id)
    progress = study_progress(store, study)
    return StudyOutcome(
        id=study_id, name=study.design.name, status=study.status, progress=progress, **dict(results)
    )


def copy_exports(outcome: StudyOutcome, folder: Path) -> list[Path]:
    """Named by the study's id, so that no other file is overwritten."""
    exports = {
        folder: (outcome.csv, outcome.jsonl),
        folder / "proposals": (outcome.proposals_csv, outcome.proposals_jsonl),
    }
    copies = []
    for target, paths in exports.items():
        for path in map(Path, filter(None, paths)):
            target.mkdir(exist_ok=True)
            copies.append(Path(shutil.copyfile(path, target / f"study-{outcome.id[:8]}{path.suffix}")))
    return copies
