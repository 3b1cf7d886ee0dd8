"""A comparison of two studies as sentences and plain cells."""

from slow_thinker.models.findings import NEGLIGIBLE, Estimate
from slow_thinker.models.trend import ArmChange, StudyComparison, StudyName
from slow_thinker.reports.formatting import counted
from slow_thinker.reports.study.text import p_value, signed, signed_interval


def named(study: StudyName) -> str:
    return f"“{study.name}” ({study.id[:8]})"


def _move(change: ArmChange, difference: Estimate) -> str:
    return f"from {change.first:.2f} to {change.second:.2f} over {counted(difference.cases, 'case')}"


def headline(change: ArmChange) -> str:
    arm = f"“{change.arm}”"
    if change.difference is None:
        return f"{arm} can't be compared: no case has a score in both studies."
    move = _move(change, change.difference)
    if change.verdict in ("better", "worse"):
        return f"{arm} {'fell' if change.fell else 'rose'} {move}."
    if change.fell:
        return f"{arm} fell in every case, {move}, though so few cases can't rule out chance."
    if change.verdict == "same":
        return f"{arm} stayed the same, to within {NEGLIGIBLE}: {move}."
    if change.verdict == "gaps":
        return f"{arm} went {move}, but {counted(change.gaps, 'missing score')} could change the answer."
    return f"{arm} went {move}, which may be chance."


def caveats(comparison: StudyComparison) -> list[str]:
    found = [
        f"Study {each.id[:8]} is {each.status}, so its scores may be partial."
        for each in (comparison.first, comparison.second)
        if each.status in ("running", "interrupted")
    ]
    for study, count in (
        (comparison.first, comparison.only_in_first),
        (comparison.second, comparison.only_in_second),
    ):
        if count:
            found.append(f"Left out: {counted(count, 'case')} that only study {study.id[:8]} has.")
    if comparison.unmatched_arms:
        arms = ", ".join(f"“{arm}”" for arm in comparison.unmatched_arms)
        found.append(f"Left out, as only one study has an arm of that name: {arms}.")
    return found


def fall_reason(comparison: StudyComparison) -> str | None:
    fallen = [
        f"“{each.arm}” {_move(each, each.difference)}"
        for each in comparison.changes
        if each.fell and each.difference
    ]
    return f"The score fell since study {comparison.first.id[:8]}: {'; '.join(fallen)}." if fallen else None


def table(comparison: StudyComparison) -> list[dict[str, str]]:
    return [
        {
            "Arm": each.arm if each.arm == each.first_arm else f"{each.first_arm}, then {each.arm}",
            "A": f"{each.first:.2f}",
            "B": f"{each.second:.2f}",
            "Change": signed(each.difference.mean),
            "95% interval": signed_interval(each.difference),
            "Corrected p": p_value(each.p_value),
            "Up, even, down": f"{each.wins}, {each.ties}, {each.losses}",
        }
        for each in comparison.changes
        if each.difference and each.p_value is not None
    ]
