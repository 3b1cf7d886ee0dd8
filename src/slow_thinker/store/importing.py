"""Reading an exported run. The folder may come from anyone: it is only parsed and checked, never run."""

import math
import re
from collections.abc import Hashable, Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError
from pydantic_core import from_json

from slow_thinker.models.base import content_hash
from slow_thinker.models.config import MAX_ROUNDS, MAX_SLOTS, Config
from slow_thinker.models.errors import InputError
from slow_thinker.models.run import RunRecord
from slow_thinker.protocol.replies.step_reading import MAX_STEPS
from slow_thinker.store.exporting import INDEX, PLAN, WHOLE_LISTS, config_file, prompt_file

MAX_BYTES = 500_000_000  # For all the files of one run.

_HASH = r"^[0-9a-f]{32}$"
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_FILE = re.compile(rf"(proposals/r\d+-P\d+|votes/V\d+|plan|{'|'.join(WHOLE_LISTS)})\.json")
_ID_FIELDS = {
    *(
        "id",
        "run_id",
        "study_id",
        "job_id",
        "call_id",
        "proposal_id",
        "parent_id",
        "rewrite_id",
        "rewrites",
        "previous_id",
        "continues",
        "preferred_id",
    ),
    *("best_first_draft_id", "shared_from", "proposal_ids", "shown", "ranking", "approved", "screened_out"),
    *("tally", "merged", "places"),
}
_HUGE = 2**53
_RANGES = {
    "slot": (1, MAX_SLOTS),
    "round": (0, MAX_ROUNDS + 1),  # A final rewrite follows the last round.
    "seed": (0, 2**31 - 1),
    "repeat": (1, 2**31 - 1),
    "number": (-math.inf, math.inf),  # A step's, which is as its model wrote it.
}


class _Index(BaseModel):
    """What task.json must hold for the other files to be found."""

    model_config = ConfigDict(extra="allow", defer_build=True)

    format: Literal[1]
    prompt_id: str = Field(pattern=_HASH)
    config_id: str = Field(pattern=_HASH)
    options: dict[str, JsonValue]
    files: dict[str, str]


class _Reader:
    """Reads JSON files that lie within the export, up to the limit on size."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._bytes = 0

    def read(self, name: str) -> Any:
        path = (self._root / name).resolve()
        if not (path.is_relative_to(self._root) and path.is_file()):
            raise ValueError(f"{name} is missing, or is not a plain file within the export")
        self._bytes += path.stat().st_size
        if self._bytes > MAX_BYTES:
            raise ValueError(f"its files are larger than the limit of {MAX_BYTES // 1_000_000} MB")
        try:
            return from_json(path.read_bytes(), allow_inf_nan=False)
        except ValueError as error:
            raise ValueError(f"{name} is not JSON: {error}") from None


def _assemble(folder: Path) -> RunRecord:
    reader = _Reader(folder.parent)
    index = _Index.model_validate(reader.read(f"{folder.name}/{INDEX}"))
    parts = {}
    for name, expected in index.files.items():
        if not _FILE.fullmatch(name):
            raise ValueError(f"{INDEX} lists {name[:80]!r}, which is no file of an export")
        parts[name] = reader.read(f"{folder.name}/{name}")
        if content_hash(parts[name]) != expected:
            raise ValueError(f"{name} does not match its hash in {INDEX}")
    settings = reader.read(config_file(index.config_id))
    if Config.model_validate(settings).id != index.config_id:
        raise ValueError(f"{config_file(index.config_id)} does not match the hash that names it")
    config = Config.model_validate(settings | index.options)
    if config.id != index.config_id:
        raise ValueError("its options would change the configuration's identity")
    lists = {name: parts.get(f"{name}.json") for name in WHOLE_LISTS} | {
        kind: [content for name, content in parts.items() if name.startswith(f"{kind}/")]
        for kind in ("proposals", "votes")
    }
    documents = {"prompt": reader.read(prompt_file(index.prompt_id)), "config": config}
    return RunRecord.model_validate(
        index.model_dump() | lists | documents | {"plan": parts.get(PLAN), "report": None}
    )


def _fields(record: object) -> Iterator[tuple[str, Any]]:
    """Every field of every record within, by name. A configuration has its own checks."""
    if isinstance(record, list):
        for each in record:
            yield from _fields(each)
    elif isinstance(record, BaseModel):
        for name, value in record:
            if name != "config":
                yield name, value
                yield from _fields(value)


def _check_value(name: str, value: Any) -> None:
    if name in _ID_FIELDS and value is not None:
        ids = value if isinstance(value, list | dict) else [value]
        if not all(_UUID.fullmatch(each) for each in ids):
            raise ValueError(f"{name} holds an id that is not a UUID")
    if isinstance(value, datetime) and (value.tzinfo is None or not 1970 < value.year < 9999):
        raise ValueError(f"{name} is not a plausible time with a time zone")
    least, most = _RANGES.get(name, (0, _HUGE))
    for number in value.values() if name in ("tally", "places") else [value]:
        if isinstance(number, int | float) and not least <= number <= most:
            raise ValueError(f"{name} is out of range")


def _distinct(keys: Iterable[Hashable]) -> bool:
    listed = list(keys)
    return len(set(listed)) == len(listed)


def _check_relations(run: RunRecord, folder: Path) -> None:
    config, proposals = run.config, run.proposals
    step_lists = [each.steps for each in [*proposals, run.plan] if each]
    step_ids = [{step.id for step in steps} for steps in step_lists]
    marks = [
        mark
        for each in run.analyses
        for r in each.rankings
        for row in r.scores.values()
        for mark in row.values()
    ]
    faults = {
        "an analyst's mark is out of range": any(not 1 <= mark <= 5 for mark in marks),
        "the folder is not named by the run's id": folder.name != run.id,
        "the prompt does not match the hash that names it": run.prompt.id != run.prompt_id,
        "a proposal or a vote has a slot that the configuration lacks": any(
            proposal.slot > config.num_proposers for proposal in proposals
        )
        or any(vote.slot > config.num_voters for vote in run.votes),
        "something is recorded twice": not (
            _distinct(proposal.id for proposal in proposals)
            and _distinct(call.id for call in [*run.calls, *run.assessment_calls])
            and _distinct(step.id for proposal in proposals for step in proposal.steps)
            and _distinct((proposal.round, proposal.slot) for proposal in proposals)
            and _distinct(vote.slot for vote in run.votes)
            and _distinct(ended.number for ended in run.rounds)
        ),
        "a round's number is out of range": any(not 0 <= each.number <= MAX_ROUNDS for each in run.rounds),
        f"a plan has no steps, or more than {MAX_STEPS}": any(
            not 0 < len(steps) <= MAX_STEPS for steps in step_lists
        ),
        "a step depends on one that is not in its plan": any(
            not ids.issuperset(step.depends_on)
            for steps, ids in zip(step_lists, step_ids, strict=True)
            for step in steps
        ),
        "the run's own calls and those of its assessments are mixed": any(call.job_id for call in run.calls)
        or not all(call.job_id for call in run.assessment_calls),
    }
    for fault, found in faults.items():
        if found:
            raise ValueError(fault)


def read_export(folder: Path) -> RunRecord:
    """The run in a folder that `export_folder` wrote."""
    resolved = folder.resolve()
    try:
        run = _assemble(resolved)
        for name, value in _fields(run):
            _check_value(name, value)
        _check_relations(run, resolved)
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc'])) or INDEX}: {first['msg']}"
    except (ValueError, TypeError) as error:
        cause = str(error)
    else:
        return run
    raise InputError(
        f"Can't import {folder}: {cause}. Export the run again, and leave its files as they are."
    )


def run_folders(path: Path) -> list[Path]:
    """The folder itself if it is a run's, or else the runs' folders in it."""
    found = [path] if (path / INDEX).exists() else sorted(each.parent for each in path.glob(f"*/{INDEX}"))
    if not found:
        raise InputError(f"{path} holds no exported run. Name a folder that `slow-thinker export` wrote.")
    return found
