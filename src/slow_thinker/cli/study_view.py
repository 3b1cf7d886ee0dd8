"""Studies, as the console shows them."""

from slow_thinker.cli.console import print_json, say
from slow_thinker.cli.tables import show_table
from slow_thinker.cli.views import show_estimate
from slow_thinker.models.findings import PairwiseComparison
from slow_thinker.models.study import StudyDesign, StudyProgress, StudyRecord
from slow_thinker.models.study_outcome import StudyOutcome
from slow_thinker.protocol.estimate import Estimate
from slow_thinker.reports import formatting
from slow_thinker.reports.study import pairwise_text, split_text
from slow_thinker.reports.study import text as study_text


def shape(design: StudyDesign) -> str:
    counts = {"case": len(design.cases), "arm": len(design.arms), "repeat": design.repeats}
    return " x ".join(formatting.counted(number, noun) for noun, number in counts.items())


def show_outcome(outcome: StudyOutcome, *, as_json: bool) -> None:
    if as_json:
        return print_json(outcome)
    findings, progress = outcome.findings, outcome.progress
    warnings = study_text.warnings(findings) if findings else []
    faults = len(findings.faults) if findings else 0
    for warning in filter(None, [*warnings[:faults], outcome.error, *warnings[faults:]]):
        say(warning, "bold yellow")
    say(f"\n{outcome.name}", "bold")
    if findings:
        show_pairwise(findings.pairwise)
        for sentence in filter(None, [*study_text.headlines(findings), study_text.checker_note(findings)]):
            say(sentence)
        show_table(study_text.arm_table(findings))
        if findings.split:
            say(f"By {findings.split.column}", "bold")
            show_table(split_text.table(findings))
    left = progress.runs - progress.finished
    counts = {"completed": progress.completed, "failed": progress.failed, "still to do": left}
    say(f"Runs:   {', '.join(f'{number:,} {what}' for what, number in counts.items() if number)}")
    say(f"Spent:  {formatting.cost(progress.spent)} ({formatting.counted(progress.spent.calls, 'call')})")
    say(f"Study:  {outcome.id} ({outcome.status})")
    for name, path in {"Report:": outcome.report, "CSV:": outcome.csv, "JSONL:": outcome.jsonl}.items():
        if path:
            say(f"{name:<8}{path}")
    if outcome.status == "interrupted" or (findings and any(arm.outages for arm in findings.arms)):
        say("To go on from here, run the same study file again.")
        if not findings:
            say(f"For a report on the runs so far: slow-thinker studies {outcome.id[:8]}")


def show_pairwise(comparisons: list[PairwiseComparison]) -> None:
    for each in comparisons:
        say(pairwise_text.headline(each))
    show_table(pairwise_text.table(comparisons))
    if any(each.faults_per_plan is not None for each in comparisons):
        say("The study's report and its CSV file list the faults.\n", "dim")


def show_studies(studies: list[tuple[StudyRecord, StudyProgress]], *, as_json: bool) -> None:
    if as_json:
        return print_json(
            [
                study.model_dump(exclude={"design"}) | {"name": study.design.name, "progress": progress}
                for study, progress in studies
            ]
        )
    if not studies:
        return say("No studies yet. Start one with `slow-thinker study FILE`.")
    for study, _ in studies:
        for fault in study.faults:
            say(f"Study {study.id[:8]}: {study_text.fault_sentence(fault)}", "yellow")
    show_table(
        [
            {
                "Study": study.id[:8],
                "Started": f"{study.created_at.astimezone():%Y-%m-%d %H:%M}",
                "Status": study.status,
                "Runs": f"{done.finished:,}/{done.runs:,}"
                + (f", {done.failed:,} failed" if done.failed else ""),
                "Spent": formatting.cost(done.spent),
                "Name": study.design.name,
            }
            for study, done in studies
        ]
    )


def show_study_estimate(
    design: StudyDesign, arms: dict[str, Estimate], pairs: dict[str, int], *, as_json: bool
) -> None:
    from slow_thinker.studies.estimates import judging_estimate, with_equal_cost  # LiteLLM is slow to import.

    parts = list(with_equal_cost(design, arms).items())
    parts += [
        (f"(judge “{each.name}”)", judging_estimate(design, each, pairs[each.name]))
        for each in design.pairwise
    ]
    if not as_json:
        say(f"{design.name}: {shape(design)}", "bold")
        show_table([_estimate_row(name, estimate) for name, estimate in parts])
        if design.pairwise:
            say("Unlike other judges, the pairwise ones are included in these figures.", "dim")
    show_estimate(sum((estimate for _, estimate in parts), Estimate()), design.run_count, as_json=as_json)


def _estimate_row(arm: str, estimate: Estimate) -> dict[str, str]:
    calls = dict.fromkeys(f"{each:,}" for each in (estimate.fewest_calls, estimate.most_calls))
    dollars = dict.fromkeys(map(formatting.dollars, (estimate.low_usd, estimate.high_usd)))
    return {
        "Arm": arm,
        "Calls": " to ".join(calls),
        "Cost": "unknown" if estimate.unpriced else " to ".join(dollars),
    }
