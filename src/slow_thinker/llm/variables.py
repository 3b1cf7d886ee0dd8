"""Filling `${VAR}` in a model's settings from the environment. The result is sent, and never stored."""

import os
import re
from typing import Any

from slow_thinker.models.errors import InputError
from slow_thinker.models.llm_config import LlmConfig, check_address
from slow_thinker.models.request_extras import VARIABLE


def filled(value: Any, llm: LlmConfig) -> Any:
    def read(match: re.Match[str]) -> str:
        return variable(match[1], f"{llm.model} needs {match[0]}")

    if isinstance(value, dict):
        return {key: filled(each, llm) for key, each in value.items()}
    if isinstance(value, list):
        return [filled(each, llm) for each in value]
    return VARIABLE.sub(read, value) if isinstance(value, str) else value


def api_base(llm: LlmConfig) -> str | None:
    if llm.api_base is None:
        return None
    try:
        return check_address(filled(llm.api_base, llm))
    except ValueError as error:
        raise InputError(f"The api_base of {llm.model}, {llm.api_base}, {error}.") from None


def variable(name: str, need: str) -> str:
    """`need` opens the error, as in "openai/gpt-5 needs a key"."""
    value = os.getenv(name, "").strip()
    if not value:
        raise InputError(
            f"{need}, and {name} is not set. Run `export {name}=...`, "
            f"or put the line {name}=... in a file named .env in this folder."
        )
    return sendable(value, name)


def sendable(value: str, source: str) -> str:
    if not (value.isascii() and value.isprintable()):
        raise InputError(f"The value in {source} holds a line break or a non-ASCII character. Copy it again.")
    return value
