"""A plan's steps as CSV, for a tracker."""

import csv
import io
import re

from slow_thinker.models.proposal import Plan, Proposal
from slow_thinker.models.run import RunRecord
from slow_thinker.protocol import lineage
from slow_thinker.protocol.labels import prerequisites
from slow_thinker.reports.run.candidates import Candidates
from slow_thinker.reports.run.step_words import plan_text

_COLUMNS = (
    *("Step", "Title", "Description", "Depends on", "Introduced by", "Decided by", "Run"),
    *("Owner", "Start day", "End day", "Done when", "Plan"),
)
_FORMULA = re.compile(r"\s*[-=+@\uff0d\uff1d\uff0b\uff20]|\t")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def _cell(text: str) -> str:
    """A spreadsheet reads a cell that starts with an apostrophe as text."""
    text = _CONTROLS.sub(" ", text)
    return "'" + text if _FORMULA.match(text) else text


def steps_csv(run: RunRecord, plan: Plan, finalist: Proposal | None = None) -> str:
    """The steps of `finalist` if given, else of the delivered plan."""
    candidates = Candidates(run)
    source, steps = finalist or candidates.delivered, candidates.steps(finalist)
    origins, after = lineage.trace(run.proposals), prerequisites(steps)
    text = io.StringIO()
    table = csv.writer(text, quoting=csv.QUOTE_ALL)
    table.writerow(_COLUMNS)
    for step in steps:
        title, description, done_when = (
            plan_text(each, source, candidates.by_id)
            for each in (step.title, step.description, step.done_when)
        )
        row = [
            *(step.number, title, description, ", ".join(map(str, after[step.id]))),
            origins[step.id].credit if step.id in origins else "",
            "not selected" if finalist else plan.decided_by,
            *(run.id, step.owner, step.start_day, step.end_day, done_when),
            candidates.short_name(source) if source else "",
        ]
        table.writerow(_cell("" if each is None else str(each)) for each in row)
    return text.getvalue()
