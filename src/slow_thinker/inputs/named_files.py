"""The files that a configuration names, each found from the folder of the layer that names it."""

import os
import re
from pathlib import Path
from typing import Any

from slow_thinker.inputs.documents import located, read_text
from slow_thinker.inputs.validation import Location, dotted
from slow_thinker.models.errors import InputError
from slow_thinker.models.llm_config import EMBEDDED_PREFIX

_TEMPLATE_TEXT = re.compile(r"\n|\{[{%#]")
_HUB_FILE = re.compile(r"(?:\w[\w.-]*+/){2}")
_FILE_NAME = re.compile(r"\A\S++\Z|\w\.\w{1,8}\Z")


def resolved(value: Any, at: Location, folder: Path | None) -> Any:
    """The setting at `at`, with its paths made absolute and its templates read."""
    if isinstance(value, dict):
        if value.get("type") == "command" and at[0] == "evaluators":
            value = {"folder": "."} | value
        return {key: resolved(each, (*at, key), folder) for key, each in value.items()}
    if isinstance(value, list):
        return [resolved(each, (*at, place), folder) for place, each in enumerate(value)]
    try:
        return _resolved_text(value, at, folder) if isinstance(value, str) else value
    except InputError as error:
        raise InputError(f"{dotted(at)}: {error}") from None


def _resolved_text(text: str, at: Location, folder: Path | None) -> str:
    match at:
        case ("prompts", _) if not _TEMPLATE_TEXT.search(text) and _FILE_NAME.search(text):
            return read_text(located(text, folder), "template")
        case ("evaluators", _, "function"):
            file, _, function = text.rpartition(":")
            return f"{_existing(file, folder)}:{function}" if file.endswith(".py") else text
        case ("evaluators", _, "folder"):
            return _existing(text, folder)
        case (*_, "model") if text.startswith(EMBEDDED_PREFIX) and text.lower().endswith(".gguf"):
            file = text.removeprefix(EMBEDDED_PREFIX)
            # OWNER/REPO/FILE.gguf is on Hugging Face, unless there is such a folder here.
            if not _HUB_FILE.match(file) or os.path.isdir(located(file, folder).parent):  # noqa: PTH112
                return EMBEDDED_PREFIX + _existing(file, folder)
    return text


def _existing(given: str, folder: Path | None) -> str:
    path = located(given, folder)
    if not os.path.exists(path):  # noqa: PTH110 (`Path.exists` raises if the name is too long)
        raise InputError(f"{path} doesn't exist. A path is relative to the file that names it.")
    return str(path)
