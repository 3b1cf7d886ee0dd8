"""A case as users write it, and the prompt that is stored for it."""

import json
from collections.abc import Mapping
from typing import Annotated

from pydantic import AfterValidator, Field, JsonValue

from slow_thinker.models.base import Record, Settings, Text, content_hash
from slow_thinker.models.replies import PlanText, StepText


def _not_blank(text: str) -> str:
    if not text:
        raise ValueError("is empty; say what is to be planned")
    return text


class Case(Settings):
    """A task to plan."""

    title: Text | None = None
    """A short name for lists and reports."""
    task: Annotated[Text, AfterValidator(_not_blank)]
    """What is to be planned."""
    context: Text | None = None
    """Background that the models should know."""
    constraints: list[Text] = []
    """Conditions that the plan must meet."""
    reference: JsonValue = None
    """A known good answer, for evaluators and judges. Proposers, voters and the checker don't see it."""
    attachments: list[str] = Field(default=[], max_length=1000)
    """Files, folders and patterns in the case's own folder, given to the models as context."""
    start_from: str | None = None
    """An earlier run whose plan is the starting point: its id, a unique prefix, or `last`."""
    feedback: Text | None = None
    """What to change in the plan of `start_from`."""
    puzzle: dict[str, JsonValue] | None = None
    """A checkable task, for the `puzzle` evaluator. Models see none of it but a PDDL domain and problem."""
    config: dict[str, JsonValue] = {}
    """Settings that override the base configuration."""


class Attachment(Record):
    name: str
    text: str


def rough_tokens(size_bytes: int) -> int:
    return -(-size_bytes // 4)


def largest_files(sizes: Mapping[str, int], most: int = 5) -> str:
    """From their sizes in bytes, such as "a.py (1,200 tokens), b.py (300 tokens)"."""
    names = sorted(sizes, key=lambda name: -sizes[name])
    listed = ", ".join(f"{name} ({rough_tokens(sizes[name]):,} tokens)" for name in names[:most])
    return listed + (f" and {len(names) - most:,} more" if len(names) > most else "")


class EarlierStep(StepText):
    number: int
    depends_on: list[int]


class EarlierPlan(PlanText):
    run_id: str
    steps: list[EarlierStep]
    flaws: list[str] = Field(default=[], title="Flaws that its voters named, and that remain")
    earlier_feedback: list[str] = Field(
        default=[], title="Earlier feedback, which holds unless it is overruled"
    )
    feedback: str


class Prompt(Record):
    """All that the models are told about the task, and what only evaluators and judges get."""

    title: str | None = None
    task: str
    context: str | None = None
    constraints: list[str] = []
    attachments: list[Attachment] = []
    reference: JsonValue = None
    earlier_plan: EarlierPlan | None = None
    puzzle: dict[str, JsonValue] | None = None

    @property
    def id(self) -> str:
        return content_hash(self.model_dump(mode="json", exclude_defaults=True))

    @property
    def reference_text(self) -> str | None:
        given = self.reference
        return given if given is None or isinstance(given, str) else json.dumps(given, ensure_ascii=False)

    @property
    def without_reference(self) -> "Prompt":
        return self.model_copy(update={"reference": None})

    @property
    def texts(self) -> dict[str, str]:
        """All of its text, by what an error calls each part."""
        parts = {"the title": self.title, "the task": self.task, "the context": self.context}
        parts["the constraints"] = "\n".join(self.constraints)
        parts["the reference"] = self.reference_text
        parts["the feedback"] = self.earlier_plan.feedback if self.earlier_plan else None
        parts |= {f"the attachment {each.name}": each.text for each in self.attachments}
        return {place: text for place, text in parts.items() if text}

    @property
    def name(self) -> str:
        """The title, or else the start of the task."""
        first_line = self.task.partition("\n")[0].lstrip("# ")
        return self.title or (first_line if len(first_line) <= 80 else first_line[:79].rstrip() + "…")
