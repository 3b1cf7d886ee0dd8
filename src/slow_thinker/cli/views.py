"""Runs and estimates, as the console shows them."""

from dataclasses import asdict

from rich.segment import Segment, Segments
from rich.style import Style
from rich.text import Text

from slow_thinker.cli.console import out, plain, print_json, printable, say
from slow_thinker.models.run import RunRecord, RunSummary
from slow_thinker.protocol.estimate import METHOD, Estimate
from slow_thinker.protocol.labels import prerequisites
from slow_thinker.reports import formatting
from slow_thinker.reports.run import brief_sections, call_words, verdict
from slow_thinker.reports.run.brief import brief
from slow_thinker.reports.run.candidates import Candidates
from slow_thinker.reports.run.step_words import owner_and_days, plan_text


def show_run(run: RunRecord, *, as_json: bool) -> None:
    if as_json:
        return print_json(run)
    show_plan(run)
    show_footer(run)


def show_plan(run: RunRecord) -> None:
    for warning in verdict.warnings(run):
        say(warning, "bold yellow")
    say(f"\n{run.title}", "bold")
    if run.plan:
        _show_brief(run)
        _show_steps(run)
        say(f"\n{verdict.decision(run, run.plan)}")


def show_footer(run: RunRecord) -> None:
    usage = run.usage
    spent = [
        formatting.counted(usage.calls, "call"),
        f"tokens: {call_words.total_tokens(run.calls)}",
    ]
    say(f"Cost:   {formatting.cost(usage)} ({', '.join(spent)})")
    if run.assessment_calls:
        say(
            f"        and {formatting.cost(usage.of(run.assessment_calls))} for judges, analysts and questions"
        )
    if run.duration_s is not None:
        say(f"Time:   {formatting.duration(run.duration_s)}")
    say(f"Run:    {run.id} ({run.status})")
    if run.report:
        say(f"Report: {run.report}")
    if run.status in ("failed", "interrupted"):
        more = " --set budget_usd=AMOUNT" if run.stopped_by_budget and not run.cell else ""
        say(f"To go on from here: slow-thinker resume {run.id[:8]}{more}")


def _show_brief(run: RunRecord) -> None:
    if (found := brief(run)) is None:
        return
    command = f"slow-thinker export {run.id[:8]} --format md"
    for section in brief_sections.sections(run, found, rest_is_in=command):
        say(f"\n{section.heading}", "bold yellow" if section.is_warning else "bold")
        for item in section.items:
            lead = plain(item.lead and f"{item.lead}: ", "cyan")
            _indented("  - " if section.is_list else "  ", Text.assemble(lead, plain(item.text)))
            for note in item.notes:
                _indented("    ", plain(note))


def _show_steps(run: RunRecord) -> None:
    candidates = Candidates(run)
    steps = candidates.steps()
    needs = prerequisites(steps)
    say("\nSteps", "bold")
    for step in steps:
        title, description, done_when = (
            plan_text(each, candidates.delivered, candidates.by_id)
            for each in (step.title, step.description, step.done_when)
        )
        after = f"  (after {', '.join(map(str, needs[step.id]))})" if step.depends_on else ""
        out.print(
            plain(f"{step.number:>3}. {' '.join(title.split())}", "bold") + plain(after, "not bold dim"),
            soft_wrap=True,
        )
        _indented("     ", plain(owner_and_days(step), "cyan"))
        _indented("     ", plain(description))
        _indented("     ", plain(done_when and f"Done when: {done_when}"))


def _indented(opening: str, text: Text) -> None:
    """Wrapped, with the later lines under the start of the first."""
    for number, line in enumerate(text.wrap(out, max(out.width - len(opening), 20)) if text else []):
        row = Text.assemble(" " * len(opening) if number else opening, line)
        row.rstrip()
        out.print(row, soft_wrap=True)


def show_runs(runs: list[RunSummary]) -> None:
    """A line each. Rich's table would take seconds to lay out thousands."""
    rows = [("Run", "Started", "Status", "Cost", "Case"), *map(_listed, runs)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    styles = {"Status": Style(bold=True), "completed": None}
    lines = [
        Segment(
            printable("  ".join(map(str.ljust, row, widths)).rstrip()) + "\n",
            styles.get(row[2], Style(color="yellow")),
        )
        for row in rows
    ]
    out.print(Segments(lines), crop=False)


def _listed(run: RunSummary) -> tuple[str, str, str, str, str]:
    status = "over budget" if run.stopped_by_budget else run.status
    return (
        run.id[:8],
        f"{run.created_at.astimezone():%Y-%m-%d %H:%M}",
        "fallback" if run.decided_by == "fallback" else status,
        formatting.cost(run.usage),
        " ".join(run.title.split()),
    )


def show_estimate(estimate: Estimate, runs: int, *, as_json: bool) -> None:
    from slow_thinker.llm.embedded.downloads import pending_download

    downloads = {model: size for model in estimate.models if (size := pending_download(model))}
    if as_json:
        unknown = {"high_usd": None} if estimate.unpriced else {}
        figures = asdict(estimate) | {"unpriced": sorted(estimate.unpriced), "downloads": downloads}
        return print_json({"runs": runs, **figures, **unknown})
    say(f"Models: {', '.join(estimate.models)}.")
    for model, size in downloads.items():
        say(f"{model} would be downloaded first ({size}).")
    fewest = f"{estimate.fewest_calls:,} to " if estimate.fewest_calls < estimate.most_calls else ""
    say(f"{formatting.counted(runs, 'run')}, {fewest}{formatting.counted(estimate.most_calls, 'call')}.")
    dollars = f"{formatting.dollars(estimate.low_usd)} to {formatting.dollars(estimate.high_usd)}"
    if estimate.unpriced:
        others = f" The other models: {dollars}." if estimate.high_usd else ""
        say(f"Cost: unknown, as there is no `price` for {', '.join(sorted(estimate.unpriced))}.{others}")
    else:
        say(f"Cost: {dollars if estimate.high_usd else formatting.dollars(0)}.")
    say(f"{METHOD} Nothing was spent.", "dim")
