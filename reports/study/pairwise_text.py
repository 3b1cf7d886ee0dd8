"""A pairwise judge's findings as sentences and plain cells."""

from slow_thinker.models.findings import NEGLIGIBLE, PairwiseComparison
from slow_thinker.models.pairwise import PairReading, PairResult
from slow_thinker.reports.formatting import counted

_WITHOUT_READINGS = {
    "identical": "the plans are identical",
    "failed_run": "a run failed",
    "waiting": "a run hasn't finished",
    "unread": "not read in both orders yet",
    "outage": "the judge gave no answer",
    "invalid": "the judge's answer was invalid",
}


def headline(each: PairwiseComparison) -> str:
    arm, against, rate = f"“{each.arm}”", f"“{each.against}”", each.win_rate
    judge = f"Judge “{each.evaluator}”: "
    if each.verdict == "outage":
        left = counted(each.unjudged, "pair")
        return f"{judge}no verdict on {arm} against {against}, as an outage left {left} without a result."
    if rate is None:
        return f"{judge}{arm} can't be compared with {against}, as no pair of plans has a result."
    figures = (
        f"a win rate of {rate.mean:.0%} ({interval(each)}) over {counted(rate.cases, 'case')}{_price(each)}"
    )
    if each.verdict == "too_small":
        needed = f"About {each.cases_needed:,} cases would be needed."
        return f"{judge}this study is too small to tell {arm} from {against}. {arm} has {figures}. {needed}"
    if each.verdict == "gaps":
        gaps = f"{counted(each.unjudged, 'pair')} without a result could change the answer"
        return f"{judge}this study can't tell {arm} from {against}, as {gaps}. {arm} has {figures}."
    if each.verdict == "same":
        return (
            f"{judge}{arm} is even with {against}, to within {100 * NEGLIGIBLE:.0f} points, with {figures}."
        )
    doubt = " So few cases leave the size of the lead open." if rate.low < 0.5 < rate.high else ""
    return (
        f"{judge}{arm} {'beat' if each.verdict == 'better' else 'lost to'} {against}, with {figures}.{doubt}"
    )


def interval(each: PairwiseComparison) -> str:
    return f"{each.win_rate.low:.0%} to {each.win_rate.high:.0%}" if each.win_rate else ""


def times(ratio: float | None) -> str:
    return "unknown" if ratio is None else f"{ratio:.2f}x"


def cost(each: PairwiseComparison) -> str:
    """In money if both arms have a price, and otherwise in tokens."""
    if each.cost_ratio is None and each.token_ratio:
        return f"{times(each.token_ratio)} in tokens"
    return times(each.cost_ratio)


def faults(each: PairwiseComparison) -> str:
    if each.faults_per_plan is None:
        return "none read"
    return f"{each.faults_per_plan:.1f} against {each.against_faults_per_plan:.1f}"


def pair_label(pair: PairResult) -> str:
    result = (pair.result or "no result").capitalize()
    if pair.readings:
        return f"{result}; {pair.fault_count:g} against {pair.against_fault_count:g} faults"
    return f"{result}: {_WITHOUT_READINGS[pair.basis]}"


def choice(pair: PairResult, reading: PairReading) -> str:
    first, second = (pair.arm, pair.against) if reading.arm_shown_first else (pair.against, pair.arm)
    chosen = {1.0: f"“{pair.arm}”", 0.0: f"“{pair.against}”"}.get(reading.share, "neither")
    return f"With “{first}” as plan 1 and “{second}” as plan 2, it chose {chosen}."


def gap_warning(each: PairwiseComparison) -> str:
    pairs = counted(each.wins + each.ties + each.losses + each.unjudged, "pair")
    return (
        f"{each.unjudged:,} of {pairs} of “{each.arm}” against “{each.against}” got no result from the judge"
        f" “{each.evaluator}”."
    )


def table(comparisons: list[PairwiseComparison]) -> list[dict[str, str]]:
    """A row for each comparison, from column heading to plain text."""
    has_several = len({each.evaluator for each in comparisons}) > 1
    return [
        {
            "Arm": each.arm,
            "Against": each.against,
            **({"Judge": each.evaluator} if has_several else {}),
            "Win rate (95% interval)": f"{each.win_rate.mean:.0%} ({interval(each)})"
            if each.win_rate
            else "none",
            "Won, tied, lost": f"{each.wins}, {each.ties}, {each.losses}",
            "Faults per plan": faults(each),
            "Cost": cost(each),
            "Time": times(each.time_ratio),
        }
        for each in comparisons
    ]


def _price(each: PairwiseComparison) -> str:
    spent = ("cost", each.cost_ratio) if each.cost_ratio else ("tokens", each.token_ratio)
    known = [f"{times(ratio)} the {what}" for what, ratio in (spent, ("time", each.time_ratio)) if ratio]
    return f", for {' and '.join(known)}" if known else ""
