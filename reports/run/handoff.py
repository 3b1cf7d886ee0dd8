"""One of a run's plans as a Markdown or CSV file."""

import re
from pathlib import Path

from slow_thinker.models.errors import InputError
from slow_thinker.models.proposal import Proposal
from slow_thinker.models.run import RunRecord
from slow_thinker.reports.run.candidates import Candidates
from slow_thinker.reports.run.steps_csv import steps_csv
from slow_thinker.reports.run.summary import markdown_checklist
from slow_thinker.store.database import Store
from slow_thinker.store.records import find_run, load_run

_RUN_ID = re.compile(
    r'(?:^From Slow Thinker run |^.*?",")([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})[."]', re.M
)


def other_finalist(run: RunRecord, letter: str | None) -> Proposal | None:
    """The finalist with this letter, or None if it is the selected plan."""
    if letter is None or run.plan is None:
        return None
    candidates = Candidates(run)
    finalists = {candidates.short_name(each): each for each in candidates.contenders}
    if (found := finalists.get(letter.strip().upper())) is None:
        raise InputError(
            f"Run {run.id[:8]} has no finalist “{letter}”. Give --plan one of: {', '.join(sorted(finalists))}."
        )
    return None if found is candidates.delivered else found


def document(run: RunRecord, kind: str, finalist: Proposal | None) -> str:
    if run.plan is None:
        raise InputError(f"Run {run.id[:8]} has no plan. Resume it, or export all of it with --format json.")
    return markdown_checklist(run, finalist) if kind == "md" else steps_csv(run, run.plan, finalist)


def file_name(run: RunRecord, kind: str, finalist: Proposal | None) -> str:
    return f"{run.id}-{Candidates(run).short_name(finalist)}.{kind}" if finalist else f"{run.id}.{kind}"


def is_unedited_export(store: Store, path: Path) -> bool:
    """Whether the file equals a fresh export, so that overwriting it loses no edit, such as a ticked box."""
    text = path.read_bytes().decode(errors="replace") if path.is_file() else ""
    if (named := _RUN_ID.search(text)) is None:
        return False
    try:
        run = load_run(store, find_run(store, named[1]), texts=False)
        plans = [None, *Candidates(run).contenders]
        return any(text == document(run, kind, each) for each in plans for kind in ("md", "csv"))
    except InputError:
        return False
