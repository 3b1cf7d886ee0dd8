"""A plan's steps as CSV, for a tracker."""

import csv
import io
import re

from slow_thinker.models.proposal import Plan
from slow_thinker.models.run import RunRecord
from slow_thinker.protocol import lineage
from slow_thinker.protocol.labels import prerequisites
from slow_thinker.reports.run.candidates import Candidates

_FORMULA = re.compile(r"\s*[-=+@\uff0d\uff1d\uff0b\uff20]|\t")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def _cell(text: str) -> str:
    """A spreadsheet reads a cell that starts with an apostrophe as text."""
    text = _CONTROLS.sub(" ", text)
    return "'" + text if _FORMULA.match(text) else text


def steps_csv(run: RunRecord, plan: Plan) -> str:
    winner = Candidates(run).winner
    steps = winner.steps if winner else plan.steps
    origins, after = lineage.trace(run.proposals), prerequisites(steps)
    text = io.StringIO()
    table = csv.writer(text, quoting=csv.QUOTE_ALL)
    table.writerow(["Step", "Title", "Description", "Depends on", "Introduced by", "Decided by", "Run"])
    for step in steps:
        needs = ", ".join(map(str, after[step.id]))
        credit = origins[step.id].credit if step.id in origins else ""
        row = [str(step.number), step.title, step.description, needs, credit, plan.decided_by, run.id]
        table.writerow(map(_cell, row))
    return text.getvalue()
