"""A run as files: all of it as JSON, or its steps as CSV."""

import csv
import io
import json
import re
from pathlib import Path
from typing import Any

from slow_thinker.models.base import content_hash
from slow_thinker.models.config import OPTIONS
from slow_thinker.models.proposal import Plan
from slow_thinker.models.run import RunRecord
from slow_thinker.protocol import labels, lineage
from slow_thinker.reports.candidates import Candidates
from slow_thinker.reports.files import write_atomically
from slow_thinker.reports.summary import prerequisites

FORMAT = 1
INDEX = "task.json"
PLAN = "plan.json"
WHOLE_LISTS = ("calls", "scores", "analyses", "assessment_calls")  # Each has one file, of its own name.

_FORMULA = re.compile(r"\s*[-=+@\uff0d\uff1d\uff0b\uff20]|\t")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def prompt_file(prompt_id: str) -> str:
    return f"prompts/{prompt_id}/prompt.json"


def config_file(config_id: str) -> str:
    return f"configs/{config_id}/config.json"


def _write(path: Path, content: object) -> None:
    write_atomically(path, json.dumps(content, indent=2, ensure_ascii=False) + "\n")


def export_folder(run: RunRecord, destination: Path) -> Path:
    """Write the run's folder, and beside it the prompt and configuration, which other runs may share."""
    folder = destination / run.id
    # The report's path is this machine's own, and the usage is a sum of the calls.
    index: dict[str, Any] = run.model_dump(mode="json", exclude={"report", "usage"})
    _write(destination / prompt_file(run.prompt_id), index.pop("prompt"))
    _write(destination / config_file(run.config_id), run.config.protocol_settings())
    options = {name: value for name, value in index.pop("config").items() if name in OPTIONS}
    files = {f"proposals/r{p['round']}-{labels.agent(p['slot'])}.json": p for p in index.pop("proposals")}
    files |= {f"votes/{labels.voter(vote['slot'])}.json": vote for vote in index.pop("votes")}
    files |= {f"{name}.json": index.pop(name) for name in WHOLE_LISTS}
    if plan := index.pop("plan"):
        files[PLAN] = plan
    else:
        (folder / PLAN).unlink(missing_ok=True)
    for name, content in files.items():
        _write(folder / name, content)
    # The index goes last, so that an export that was cut short can't pass for a whole one.
    hashes = {name: content_hash(content) for name, content in files.items()}
    _write(folder / INDEX, {"format": FORMAT, **index, "options": options, "files": hashes})
    return folder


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
