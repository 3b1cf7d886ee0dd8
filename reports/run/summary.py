"""A run in Markdown: the artifacts for the Prefect UI, and the plan as a checklist."""

import re

from slow_thinker.models.run import RunRecord
from slow_thinker.protocol import labels, tally
from slow_thinker.protocol.labels import prerequisites
from slow_thinker.reports import formatting
from slow_thinker.reports.run import call_words, verdict
from slow_thinker.reports.run.candidates import Candidates

# Inline markup and HTML; what starts an automatic link; what starts a list or underlines a heading.
_MARKUP = re.compile(r"[\\`*_{}\[\]<>#!|~&$@]|:(?=//)|(?<=www)\.|^[-+=]", re.IGNORECASE)
_LIST_NUMBER = re.compile(r"^(\d+)([.)])")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def markdown_text(text: str) -> str:
    """One line of Markdown that shows the text as it is, also inside a table cell."""
    line = " ".join(_CONTROLS.sub(" ", text).split())
    return _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", line))


def _opening(run: RunRecord) -> list[str]:
    blocks = [f"# {markdown_text(run.title)}"]
    blocks += [f"> **{markdown_text(warning)}**" for warning in verdict.warnings(run)]
    if run.plan:
        blocks.append(markdown_text(verdict.decision(run, run.plan)))
    return blocks


def _plan(run: RunRecord, bullet: str) -> list[str]:
    if run.plan is None:
        return []
    after = prerequisites(run.plan.steps)
    lines = []
    for step in run.plan.steps:
        needs = f" (after {', '.join(map(str, after[step.id]))})" if after[step.id] else ""
        heading = f"**{step.number}. {markdown_text(step.title)}**{needs}"
        lines.append(f"{bullet} {heading}: {markdown_text(step.description)}".rstrip(": "))
    blocks = ["## Steps", "\n".join(lines)]
    winner = Candidates(run).winner
    if winner and winner.success_metrics:
        metrics = (f"{bullet} {markdown_text(metric)}" for metric in winner.success_metrics)
        blocks += ["## Success metrics", "\n".join(metrics)]
    return blocks


def markdown_summary(run: RunRecord) -> str:
    usage = run.usage
    figures = {
        "Status": run.status,
        "Time": formatting.duration(run.duration_s),
        "Calls": str(usage.calls),
        "Tokens": call_words.total_tokens(run.calls),
        "Cost": formatting.cost(usage),
    }
    table = [figures.keys(), ["---"] * len(figures), map(markdown_text, figures.values())]
    legend = (
        f"- {labels.letter(slot)} ({labels.agent(slot)}): {markdown_text(run.config.llm_for(slot).model)}"
        for slot in range(1, run.config.num_proposers + 1)
    )
    blocks = [
        *_opening(run),
        "\n".join(f"| {' | '.join(row)} |" for row in table),
        *_plan(run, "-"),
        "## Proposers",
        "\n".join(legend),
        *([f"Report: {markdown_text(run.report)}"] if run.report else []),
        f"Run {run.id}. No step was carried out.",
    ]
    return "\n\n".join(blocks) + "\n"


def markdown_checklist(run: RunRecord) -> str:
    return "\n\n".join([*_opening(run), *_plan(run, "- [ ]"), f"From Slow Thinker run {run.id}."]) + "\n"


def vote_table(run: RunRecord) -> list[dict[str, str]]:
    """A row for each valid vote. The Prefect UI reads cells as Markdown, so they are escaped."""
    candidates = Candidates(run)
    rows = [
        {
            "Voter": labels.voter(vote.slot),
            "Model": run.config.llm_for(vote.slot).model,
            "Voted for": (", then " if vote.ranking else ", ").join(map(candidates.name, tally.named(vote))),
            "Winner": "yes"
            if run.plan and run.plan.proposal_id in (vote.approved or [vote.proposal_id])
            else "no",
            "Justification": vote.justification,
        }
        for vote in run.votes
    ]
    return [{column: markdown_text(cell) for column, cell in row.items()} for row in rows]
