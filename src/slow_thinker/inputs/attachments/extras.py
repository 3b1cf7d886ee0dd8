"""Attachments given beside a case: with `-a`, through the API, or by an MCP client."""

from collections.abc import Callable, Sequence
from pathlib import Path

from slow_thinker.inputs.attachments.collection import Collection
from slow_thinker.inputs.attachments.places import Place, anywhere
from slow_thinker.models.case import Attachment, Prompt
from slow_thinker.models.errors import InputError

Attachable = str | Path | Attachment


def with_attachments(
    prompt: Prompt, given: Sequence[Attachable], find: Callable[[str], Place] = anywhere
) -> tuple[Prompt, list[str]]:
    """The prompt, and notes on what was left out."""
    collection = Collection(prompt.attachments)
    for each in [given] if isinstance(given, str | Path) else given:
        name = each.name if isinstance(each, Attachment) else str(each)
        try:
            if isinstance(each, Attachment):
                collection.add_text(each.name, each.text)
                collection.check_size()
            elif not name.strip():  # An unset shell variable must not attach the working folder.
                raise InputError("is empty. Name a file, a folder or a pattern.")
            else:
                collection.add(find(name))
        except InputError as error:
            raise InputError(f"Attachment “{name[:200]}”: {error}") from None
    return prompt.model_copy(update={"attachments": collection.attachments}), collection.notes
