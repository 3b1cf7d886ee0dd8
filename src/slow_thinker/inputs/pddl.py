"""A case's PDDL files. Their text is stored with the prompt, so a run can be scored without them."""

import os
from pathlib import Path

from slow_thinker.inputs.attachments.places import inside
from slow_thinker.inputs.documents import Document, as_it_looks, read_text
from slow_thinker.models.base import tidy
from slow_thinker.models.case import Attachment, Prompt
from slow_thinker.models.errors import InputError

PARTS = ("domain", "problem")
STEP_FORMAT = (
    "Write one step per action, in order, and add no other steps. A step's title is only the action's name"
    " and then its objects, in the order of its parameters, like (action object1 object2)."
)


def with_pddl(prompt: Prompt, document: Document) -> Prompt:
    """The prompt with the files' text in its puzzle, and with what the models need to write a plan."""
    if not prompt.puzzle or prompt.puzzle.get("kind") != "pddl":
        return prompt
    texts = {}
    for part in PARTS:
        try:
            texts[part] = tidy(as_it_looks(_text(prompt.puzzle.get(part), document.folder)))
        except InputError as error:
            raise InputError(f"{document.name}: puzzle.{part}: {error}") from None
    shown = [Attachment(name=f"PDDL {part}", text=text) for part, text in texts.items()]
    return prompt.model_copy(
        update={
            "puzzle": prompt.puzzle | texts,
            "constraints": [*prompt.constraints, STEP_FORMAT],
            "attachments": prompt.attachments + (shown if prompt.puzzle.get("show", True) else []),
        }
    )


def _text(given: object, folder: Path | None) -> str:
    if not isinstance(given, str) or not given.strip():
        raise InputError("should be the name of a PDDL file in the case's folder, or the PDDL itself.")
    if given.lstrip().startswith(("(", ";")):
        return given
    if folder is None:
        raise InputError("a case given without a file has no folder. Put the PDDL itself here.")
    try:
        place = inside([folder], given)
    except InputError as error:
        raise InputError(f"{given[:200]}: {error}") from None
    if place.pattern or not os.path.isfile(place.path):  # noqa: PTH113 (Path.is_file raises on a long name)
        raise InputError(f"{given[:200]}: is not a file in {folder}. Check the path.")
    return read_text(place.path, "PDDL")
