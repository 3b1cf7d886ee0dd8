"""What a reader must know of a study that was piloted, extended or given another baseline."""

from slow_thinker.models.findings import StudyFindings
from slow_thinker.reports.formatting import counted


def notes(findings: StudyFindings) -> list[str]:
    found = []
    if findings.extensions:
        found.append(f"This study was extended {counted(findings.extensions, 'time')}.")
    elif findings.began_as_pilot:
        found.append("This is a pilot on the first cases; `--extend` adds the others.")
    if findings.planned_baseline:
        found.append(f"The baseline was chosen afterwards, in place of “{findings.planned_baseline}”.")
    if found and (findings.comparisons or findings.pairwise):
        found.append(
            f"Each further look is a chance of a false alarm, so verdicts are tested at {100 * findings.level:.2g}%."
            " The corrected p-values and the intervals of differences allow for that."
        )
    said = [" ".join(found)] if found else []
    runs = {arm.name: sum(arm.endings.values()) for arm in findings.arms}
    if partial := [f"“{name}”" for name, count in runs.items() if count < max(runs.values())]:
        said.append(
            f"Some cases or repeats were not run in {', '.join(partial)}, so the arms' means can't be set side by"
            " side. Each difference is over the runs that both of its arms have."
        )
    return said
