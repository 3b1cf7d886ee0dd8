"""Studies, as the console shows them."""

from collections.abc import Sequence

from rich.table import Column, Table

from slow_thinker.cli.console import out, plain, print_json, say
from slow_thinker.cli.views import show_estimate
from slow_thinker.models.study import StudyDesign, StudyProgress, StudyRecord
from slow_thinker.models.study_outcome import StudyOutcome
from slow_thinker.protocol.estimate import Estimate
from slow_thinker.reports import formatting, study_text


def shape(design: StudyDesign) -> str:
    counts = {"case": len(design.cases), "arm": len(design.arms), "repeat": design.repeats}
    return " x ".join(formatting.counted(number, noun) for noun, number in counts.items())


def show_outcome(outcome: StudyOutcome, *, as_json: bool) -> None:
    if as_json:
        return print_json(outcome)
    findings, progress = outcome.findings, outcome.progress
    for warning in filter(None, [outcome.error, *(study_text.warnings(findings) if findings else [])]):
        say(warning, "bold yellow")
    say(f"\n{outcome.name}", "bold")
    if findings:
        for sentence in filter(None, [*study_text.headlines(findings), study_text.checker_note(findings)]):
            say(sentence)
        _show_table(study_text.arm_table(findings))
    left = progress.runs - progress.finished
    counts = {"completed": progress.completed, "failed": progress.failed, "still to do": left}
    say(f"Runs:   {', '.join(f'{number:,} {what}' for what, number in counts.items() if number)}")
    say(f"Spent:  {formatting.cost(progress.spent)} ({formatting.counted(progress.spent.calls, 'call')})")
    say(f"Study:  {outcome.id} ({outcome.status})")
    for name, path in {"Report:": outcome.report, "CSV:": outcome.csv, "JSONL:": outcome.jsonl}.items():
        if path:
            say(f"{name:<8}{path}")
    if outcome.status == "interrupted":
        say("To go on from here, run the same study file again.")
        if not findings:
            say(f"For a report on the runs so far: slow-thinker studies {outcome.id[:8]}")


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
    _show_table(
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


def show_study_estimate(design: StudyDesign, arms: dict[str, Estimate], *, as_json: bool) -> None:
    if not as_json:
        say(f"{design.name}: {shape(design)}", "bold")
        _show_table([_estimate_row(arm, estimate) for arm, estimate in arms.items()])
    show_estimate(sum(arms.values(), Estimate()), design.run_count, as_json=as_json)


def _estimate_row(arm: str, estimate: Estimate) -> dict[str, str]:
    calls = dict.fromkeys(f"{each:,}" for each in (estimate.fewest_calls, estimate.most_calls))
    dollars = dict.fromkeys(map(formatting.dollars, (estimate.low_usd, estimate.high_usd)))
    return {
        "Arm": arm,
        "Calls": " to ".join(calls),
        "Cost": "unknown" if estimate.unpriced else " to ".join(dollars),
    }


def _show_table(rows: Sequence[dict[str, str]]) -> None:
    table = Table(*(Column(plain(name), overflow="fold") for name in rows[0]), box=None, pad_edge=False)
    table.columns[0].min_width = min(24, max(len(next(iter(row.values()))) for row in rows))
    for row in rows:
        table.add_row(*map(plain, row.values()))
    out.print(table)
