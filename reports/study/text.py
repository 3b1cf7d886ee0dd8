"""A study's findings as sentences and plain cells, the same in the console, in Prefect and on the page."""

from slow_thinker.models.faults import StudyFault
from slow_thinker.models.findings import (
    NEGLIGIBLE,
    ArmComparison,
    ArmFindings,
    Bias,
    Ending,
    Estimate,
    GridRun,
    Measure,
    StudyFindings,
)
from slow_thinker.protocol.faults import failing
from slow_thinker.reports import formatting
from slow_thinker.reports.formatting import counted
from slow_thinker.reports.study import looks_text, pairwise_text

NO_EVALUATOR = "This study has no evaluator, so it says nothing about which arm's plans are better."
MISHAPS: dict[Ending, str] = {
    "failed": "failed",
    "fallback": "by fallback",
    "unfinished": "unfinished",
    "missing": "not run",
}


def signed(value: float) -> str:
    return f"{value:+.2f}".replace("-", "\N{MINUS SIGN}") if round(value, 2) else "0.00"


def points(share: float) -> str:
    """A difference between two shares, in percentage points."""
    return f"{100 * share:+.0f}".replace("-", "\N{MINUS SIGN}")


def interval(estimate: Estimate) -> str:
    return f"{estimate.low:.2f} to {estimate.high:.2f}"


def signed_interval(estimate: Estimate) -> str:
    return f"{signed(estimate.low)} to {signed(estimate.high)}"


def p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def quantity(value: float, measure: Measure) -> str:
    if measure == "tokens":
        return f"{value:,.0f}"
    return formatting.dollars(value) if measure == "cost" else formatting.duration(value)


def per_plan(arm: ArmFindings, measure: Measure) -> str:
    amount = arm.per_plan.get(measure)
    if amount is None:
        return "no plan"
    if not amount.lower_bound:
        return quantity(amount.mean, measure)
    return f"at least {quantity(amount.mean, measure)}" if amount.mean else "unknown"


def plans(arm: ArmFindings) -> str:
    return f"{arm.endings['completed'] + arm.endings['fallback']:,} of {sum(arm.endings.values()):,}"


def grid_label(findings: StudyFindings, run: GridRun) -> str:
    if run.ending not in ("completed", "fallback"):
        return MISHAPS[run.ending]
    result = "unscored" if findings.main_evaluator else f"run {run.repeat}"
    return (result if run.score is None else f"{run.score:.2f}") + " fallback" * (run.ending == "fallback")


def mishaps(findings: StudyFindings, arm: ArmFindings) -> list[str]:
    counts = {words: arm.endings[ending] for ending, words in MISHAPS.items()}
    counts["unscored"] = arm.scores[findings.main_evaluator].unscored if findings.main_evaluator else 0
    return [f"{count:,} {words}" for words, count in counts.items() if count]


def fault_sentence(fault: StudyFault) -> str:
    where = ", ".join(f"{count:,} in “{arm}”" for arm, count in fault.runs.items())
    others = f" (and {counted(fault.other_causes, 'other message')})" if fault.other_causes else ""
    runs = counted(sum(fault.runs.values()), "run")
    return f"{fault.source} {failing(fault)} in {runs} ({where}): {fault.cause}{others}"


def warnings(findings: StudyFindings) -> list[str]:
    """All that is degraded about the study, the gravest first."""
    main = findings.main_evaluator
    total = sum(sum(arm.endings.values()) for arm in findings.arms)
    found = [fault_sentence(fault) for fault in findings.faults]
    if findings.budget_stops and findings.status == "interrupted":
        budget = "" if findings.budget_usd is None else f" of {formatting.dollars(findings.budget_usd)}"
        found.append(
            f"A budget stopped the study, with {formatting.cost(findings.spent)}{budget} spent, so these findings"
            " are partial. To go on, raise budget_usd and run it again."
        )
    elif findings.status != "completed":
        state = "is still running" if findings.status == "running" else f"ended as {findings.status}"
        found.append(f"The study {state}, so these findings are partial.")

    def report(counts: list[int], what: str) -> None:
        if any(counts):
            named = zip(findings.arms, counts, strict=True)
            where = ", ".join(f"{count:,} in “{arm.name}”" for arm, count in named if count)
            found.append(f"{sum(counts):,} of {counted(total, 'run')} {what}: {where}.")

    def endings(*kinds: Ending) -> list[int]:
        return [sum(arm.endings[kind] for kind in kinds) for arm in findings.arms]

    outages = [arm.outages for arm in findings.arms]
    report(outages, "met an outage, and will be unscored until the study is run again")
    report(endings("failed"), "failed and scored 0" if main else "failed")
    report(endings("fallback"), "ended by fallback, with a plan that no voter chose")
    undone = zip(endings("unfinished", "missing"), outages, strict=True)
    report([count - hit for count, hit in undone], "didn't finish or never started")
    if main:
        report([arm.scores[main].unscored for arm in findings.arms], "gave a plan that is unscored")
    found += [pairwise_text.gap_warning(each) for each in findings.pairwise if each.unjudged]
    if findings.spent.unpriced_calls:
        unpriced = counted(findings.spent.unpriced_calls, "call")
        found.append(f"The cost of {unpriced} is unknown, so the study's cost is only a lower bound.")
    return found + looks_text.notes(findings)


def checker_note(findings: StudyFindings) -> str | None:
    checked = [arm for arm in findings.arms if arm.checker]
    if not checked:
        return None
    everyone = len(checked) == len(findings.arms)
    who = "Every arm" if everyone else ", ".join(f"“{arm.name}”" for arm in checked)
    note = f"{who} ran with a checker, which advises the refiners and screens the ballot."
    if not findings.arm(findings.baseline).checker:
        note += " The baseline had none, so a gain may be the checker's and not the panel's."
    if any(arm.checker == findings.main_evaluator for arm in checked):
        note += " The checker also gives the main score."
    return note


def main_comparisons(findings: StudyFindings) -> list[ArmComparison]:
    return [each for each in findings.comparisons if each.evaluator == findings.main_evaluator]


def headlines(findings: StudyFindings) -> list[str]:
    """By the main score: one plain sentence for each arm but the baseline."""
    if len(findings.arms) == 1:
        return ["This study has one arm, so there is nothing to compare it with."]
    if findings.main_evaluator:
        return [headline(findings, each) for each in main_comparisons(findings)]
    if findings.pairwise:
        return []
    others = (arm for arm in findings.arms if arm.name != findings.baseline)
    return [NO_EVALUATOR, *(_without_scores(arm, findings.arm(findings.baseline)) for arm in others)]


def headline(findings: StudyFindings, comparison: ArmComparison) -> str:
    arm, baseline, difference = f"“{comparison.arm}”", f"“{findings.baseline}”", comparison.difference
    if comparison.verdict == "outage":
        return _no_verdict(findings.arm(comparison.arm), findings.arm(findings.baseline))
    if difference is None:
        return f"{arm} can't be compared with {baseline}: no case has a score in both."
    cases = counted(difference.cases, "case")
    price = _price(findings.arm(comparison.arm), findings.arm(findings.baseline))
    so_far = f"{_gap(difference.mean)} over {cases}{price}"
    if comparison.verdict == "too_small":
        return (
            f"This study is too small to tell {arm} from {baseline} ({so_far});"
            f" about {comparison.cases_needed:,} cases would be needed."
        )
    if comparison.verdict == "gaps":
        return (
            f"This study can't tell {arm} from {baseline} ({so_far}), because"
            f" {counted(comparison.gaps, 'missing score')} could change the answer."
        )
    if comparison.verdict == "same":
        return f"{arm} scored the same as {baseline}, to within {NEGLIGIBLE}, over {cases}{price}."
    direction = "higher" if comparison.verdict == "better" else "lower"
    size = f"{abs(difference.mean):.2f}" if round(difference.mean, 2) else "less than 0.01"
    doubt = (
        ", though so few cases leave the size of the gap open" if difference.low < 0 < difference.high else ""
    )
    return f"{arm} scored {size} {direction} than {baseline} over {cases}{price}{doubt}."


def _gap(difference: float) -> str:
    if not round(difference, 2):
        return "their scores are level"
    return f"it scored {abs(difference):.2f} {'higher' if difference > 0 else 'lower'}"


def _no_verdict(arm: ArmFindings, baseline: ArmFindings) -> str:
    runs = counted(arm.outages + baseline.outages, "run")
    return f"There is no verdict on “{arm.name}” against “{baseline.name}”: an outage left {runs} unfinished."


def _ratio(arm: ArmFindings, baseline: ArmFindings, measure: Measure) -> str | None:
    if (ratio := arm.ratio_to(baseline, measure)) is None:
        return None
    if round(ratio, 1) == 1:
        return f"about the same {measure}"
    return f"{ratio:.1f} times the {measure}" if ratio > 1 else f"{100 * ratio:.2g}% of the {measure}"


def _price(arm: ArmFindings, baseline: ArmFindings) -> str:
    """In money if both arms have a price, and otherwise in tokens."""
    ratio = _ratio(arm, baseline, "cost") or _ratio(arm, baseline, "tokens")
    return f", for {ratio}" if ratio else ""


def _without_scores(arm: ArmFindings, baseline: ArmFindings) -> str:
    if arm.outages or baseline.outages:
        return _no_verdict(arm, baseline)
    spent = _ratio(arm, baseline, "cost") or _ratio(arm, baseline, "tokens")
    ratios = " and ".join(filter(None, (spent, _ratio(arm, baseline, "time"))))
    if not ratios:
        return f"Too little is known to compare the cost or time of “{arm.name}” with “{baseline.name}”."
    agreement = f"; its winners got {arm.agreement.mean:.0%} of the votes" if arm.agreement else ""
    return f"For each plan, “{arm.name}” took {ratios} compared with “{baseline.name}”{agreement}."


def bias_sentence(biases: list[Bias], what: str) -> str:
    """Describes the bias of all voters pooled if one was found, else that of the first biased model."""
    found = [bias for bias in biases if bias.found]
    if not found and any(bias.excess.excludes_zero for bias in biases):
        return f"The votes differ, but a preference for {what} can't be told from judging better or worse."
    if not found:
        return f"No preference for {what} was found; the intervals show how large one could still be."
    bias = found[0]
    return (
        f"{bias.model or 'Voters'} {'favoured' if bias.excess.mean > 0 else 'avoided'} {what}:"
        f" {bias.observed:.0%} of votes, against {bias.expected:.0%} expected."
    )


def arm_table(findings: StudyFindings) -> list[dict[str, str]]:
    """A row for each arm, from column heading to plain text."""
    rows = []
    for arm in findings.arms:
        row = {
            "Arm": arm.name + (" (baseline)" if arm.name == findings.baseline else ""),
            "Plans": ", ".join([plans(arm), *mishaps(findings, arm)]),
        }
        if findings.main_evaluator:
            score = findings.main_score(arm)
            row["Score (95% interval)"] = f"{score.mean:.2f} ({interval(score)})" if score else "unscored"
        rows.append(
            row
            | {
                "Cost per plan": per_plan(arm, "cost"),
                "Tokens per plan": per_plan(arm, "tokens"),
                "Time per plan": per_plan(arm, "time"),
                "Agreement": f"{arm.agreement.mean:.0%}" if arm.agreement else "no vote",
            }
        )
    return rows
