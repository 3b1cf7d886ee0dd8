"""A whole run as a folder of JSON files, which importing.py reads back."""

import json
from pathlib import Path
from typing import Any

from slow_thinker.files import write_atomically
from slow_thinker.models.base import content_hash
from slow_thinker.models.config import OPTIONS
from slow_thinker.models.run import RunRecord
from slow_thinker.protocol import labels

FORMAT = 1
INDEX = "task.json"
PLAN = "plan.json"
WHOLE_LISTS = ("calls", "scores", "analyses", "assessment_calls")  # Each has one file, of its own name.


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
