"""A study's results for each value of a metadata column, as plain cells."""

from slow_thinker.models.findings import Group, StudyFindings
from slow_thinker.reports.study.text import signed, signed_interval


def table(findings: StudyFindings) -> list[dict[str, str]]:
    """A row for each group and arm, from column heading to text."""
    rows = [
        _row(findings, group, arm.name)
        for group in (findings.split.groups if findings.split else [])
        for arm in findings.arms
    ]
    empty = {heading: "" for row in rows for heading in row}
    return [empty | row for row in rows]


def _row(findings: StudyFindings, group: Group, arm: str) -> dict[str, str]:
    row = {"Group": group.value or "(no value)", "Cases": f"{group.cases:,}", "Arm": arm}
    if group.scores:
        row["Score"] = f"{score.mean:.2f}" if (score := group.scores[arm]) else "unscored"
    for each in group.comparisons:
        if each.arm == arm and each.difference:
            figures = f"{signed(each.difference.mean)} ({signed_interval(each.difference)})"
            row[f"Difference from {findings.baseline}"] = figures + _verdict(each.verdict)
    for judged in group.pairwise:
        if judged.arm == arm and (rate := judged.win_rate):
            figures = f"{rate.mean:.0%} ({rate.low:.0%} to {rate.high:.0%})"
            row[f"Wins against {judged.against}, by {judged.evaluator}"] = figures + _verdict(judged.verdict)
    return row


def _verdict(verdict: str) -> str:
    return f", {verdict}" if verdict in ("better", "worse", "same") else ", can't tell"
