"""A run in Markdown: the artifacts for the Prefect UI, and the document that hands a plan over."""

from collections.abc import Iterable, Sequence

from slow_thinker.models.proposal import Proposal, Step
from slow_thinker.models.run import RunRecord
from slow_thinker.protocol import labels, tally
from slow_thinker.protocol.labels import prerequisites
from slow_thinker.reports import formatting
from slow_thinker.reports.markdown_text import list_item, markdown_blocks, markdown_line
from slow_thinker.reports.markdown_text import markdown_text as markdown_text
from slow_thinker.reports.run import brief_sections, call_words, verdict
from slow_thinker.reports.run.brief import Said, brief
from slow_thinker.reports.run.brief_sections import Item, Section
from slow_thinker.reports.run.candidates import Candidates
from slow_thinker.reports.run.mermaid import flowchart
from slow_thinker.reports.run.step_words import owner_and_days, plan_text


def _item(item: Item) -> str:
    lead = item.lead and f"**{markdown_text(item.lead)}**"
    notes = (f"- {markdown_line(note)}" for note in item.notes)
    return "\n".join([": ".join(filter(None, [lead, markdown_line(item.text)])), *notes])


def _sections(sections: Iterable[Section]) -> list[str]:
    blocks = []
    for section in sections:
        items = (list_item("-", _item(each)) if section.is_list else _item(each) for each in section.items)
        blocks += [f"## {section.heading}", "\n".join(items)]
    return blocks


def _opening(run: RunRecord, finalist: Proposal | None = None) -> tuple[list[str], list[str]]:
    """The warnings and the brief, and an appendix with what the brief leaves out."""
    warnings = verdict.warnings(run, finalist)
    blocks = [f"# {markdown_text(run.title)}", *(f"> **{markdown_text(each)}**" for each in warnings)]
    if run.plan:
        blocks.append(markdown_text(verdict.decision(run, run.plan)))
    if (found := brief(run, finalist)) is None:
        return blocks, []
    blocks += _sections(brief_sections.sections(run, found, rest_is_in="see the end of this document."))
    return blocks, _sections(brief_sections.every_objection(run, found))


def _task(run: RunRecord) -> list[str]:
    prompt = run.prompt
    parts = {
        "Task": markdown_blocks(prompt.task),
        "Context": markdown_blocks(prompt.context or ""),
        "Constraints": "\n".join(
            list_item(f"{number}.", markdown_blocks(text))
            for number, text in enumerate(prompt.constraints, 1)
        ),
        "Feedback on an earlier plan": markdown_blocks(
            prompt.earlier_plan.feedback if prompt.earlier_plan else ""
        ),
        "Attachments (not included)": "\n".join(
            f"- {markdown_text(each.name)}" for each in prompt.attachments
        ),
    }
    return _headed(parts)


def _headed(parts: dict[str, str]) -> list[str]:
    return [f"## {heading}\n\n{body}" for heading, body in parts.items() if body]


def _plan(run: RunRecord, finalist: Proposal | None, *, box: str, with_graph: bool) -> list[str]:
    candidates = Candidates(run)
    plan, steps = finalist or candidates.delivered, candidates.steps(finalist)
    after = prerequisites(steps)

    def own(text: str) -> str:
        return plan_text(text, plan, candidates.by_id)

    def listed(texts: Sequence[str], box: str = "") -> str:
        return "\n".join(f"- {box}{markdown_line(own(text))}" for text in texts)

    def entry(step: Step) -> str:
        needs = f" (after {', '.join(map(str, after[step.id]))})" if after[step.id] else ""
        heading = f"{box}**{f'{step.number}. {markdown_line(own(step.title))}'.strip()}**{needs}"
        blocks = [
            "  \n".join(filter(None, [heading, markdown_text(owner_and_days(step))])),
            markdown_blocks(own(step.description)),
            step.done_when and f"**Done when:** {markdown_line(own(step.done_when))}",
        ]
        return list_item("-", "\n\n".join(filter(None, blocks)))

    parts = {"Steps": "\n\n".join(map(entry, steps))}
    if with_graph:
        parts["Order of the steps"] = f"```mermaid\n{flowchart(steps)}\n```"
    if plan:
        parts["Success metrics"] = listed(plan.success_metrics, box)
        parts |= {"Assumptions": listed(plan.assumptions), "Risks": listed(plan.risks)}
    return _headed(parts)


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
    opening, appendix = _opening(run)
    blocks = [
        *opening,
        *_plan(run, None, box="", with_graph=False),
        *appendix,
        "## Run",
        "\n".join(f"| {' | '.join(row)} |" for row in table),
        "## Proposers",
        "\n".join(legend),
        *([f"Report: {markdown_text(run.report)}"] if run.report else []),
        f"Run {run.id}. No step was carried out.",
    ]
    return "\n\n".join(blocks) + "\n"


def markdown_checklist(run: RunRecord, finalist: Proposal | None = None) -> str:
    """The checklist for `finalist` if given, else for the delivered plan."""
    opening, appendix = _opening(run, finalist)
    plan = _plan(run, finalist, box="[ ] ", with_graph=True)
    ending = f"From Slow Thinker run {run.id}. Language models wrote this plan, and no step was carried out."
    return "\n\n".join([*opening, *_task(run), *plan, *appendix, ending]) + "\n"


def vote_table(run: RunRecord) -> list[dict[str, str]]:
    """A row for each valid vote. The Prefect UI reads cells as Markdown, so they are escaped."""
    candidates = Candidates(run)
    rows = [
        {
            "Voter": labels.voter(vote.slot),
            "Model": run.config.voter_llm(vote.slot).model,
            "Voted for": (", then " if vote.ranking else ", ").join(map(candidates.name, tally.named(vote))),
            "Winner": "yes"
            if run.plan and run.plan.proposal_id in (vote.approved or [vote.proposal_id])
            else "no",
            "Justification": brief_sections.in_words(
                Said(vote.justification, vote.shown, labels.voter(vote.slot)), candidates.by_id
            ),
        }
        for vote in run.votes
    ]
    return [{column: markdown_text(cell) for column, cell in row.items()} for row in rows]
