"""A study: as users write it, and as it is stored."""

from datetime import datetime

from pydantic import Field, JsonValue

from slow_thinker.models.base import Integer, Number, Record, Settings
from slow_thinker.models.case import Prompt
from slow_thinker.models.config import Config
from slow_thinker.models.run import Status

MAX_STUDY_RUNS = 100_000


class Study(Settings):
    """Cases x arms x repeats. Paths are relative to the file."""

    name: str = Field(min_length=1, max_length=100)
    """The study's name in lists and reports."""
    cases: list[str | dict[str, JsonValue]] = Field(min_length=1)
    """Paths, glob patterns, or cases written in place."""
    base: str | dict[str, JsonValue] | None = None
    """The base configuration: a path, or the settings themselves."""
    arms: dict[str, dict[str, JsonValue]] = {}
    """Each arm's name and the settings that it overrides."""
    matrix: dict[str, list[JsonValue]] = {}
    """A setting's name and its values; each combination is an arm."""
    baselines: list[str] = []
    """Ready-made arms: `one-call`, `self-refine`, `self-consistency`, `vote-only`."""
    baseline: str | None = None
    """The arm that the others are compared with. Default: the first."""
    evaluators: list[dict[str, JsonValue]] = []
    """Evaluators for every arm, added to those of the base. The first is the study's main score."""
    repeats: Integer = Field(default=1, ge=1, le=1000)
    """Runs of each case in each arm."""
    share_first_drafts: bool = False
    """Within a case and repeat, arms that would ask for the same first draft pay for it once."""
    max_concurrent_runs: Integer = Field(default=8, ge=1, le=200)
    """Runs in flight at once, in each shard."""
    shards: Integer = Field(default=1, ge=1, le=1000)
    """Above 1, the study is split into this many deployment runs for the workers of a work pool."""
    budget_usd: Number | None = Field(default=None, ge=0)
    """A hard cap on the whole study's cost."""


class StudyCase(Record):
    name: str
    prompt: Prompt
    config_ids: dict[str, str]  # Arm -> a key of `StudyDesign.configs`.


class StudyDesign(Record):
    """A study with all of its files read, so that any worker can run any part of it."""

    name: str
    cases: list[StudyCase]
    arms: list[str]
    configs: dict[str, Config]  # A case may have settings of its own, so an arm can have several.
    baseline: str
    repeats: int
    share_first_drafts: bool = False


class StudyRecord(Record):
    id: str
    design_id: str  # A hash of the design: an unfinished study with the same one is resumed.
    design: StudyDesign
    status: Status
    budget_usd: float | None = None
    created_at: datetime
    finished_at: datetime | None = None
