"""Writing to the terminal. Progress goes to stderr, results to stdout, and no text is ever markup."""

import re

from pydantic_core import to_json
from rich.console import Console
from rich.text import Text

# Escape sequences, other control codes, and the marks that reorder text.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)


def printable(text: str) -> str:
    return _CONTROL.sub("\ufffd", text)


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style=style)


def say(text: str = "", style: str = "") -> None:
    out.print(plain(text, style), soft_wrap=True)


def note(text: str, style: str = "") -> None:
    err.print(plain(text, style), soft_wrap=True)


def print_json(value: object) -> None:
    print(to_json(value, indent=2, ensure_ascii=True).decode())
