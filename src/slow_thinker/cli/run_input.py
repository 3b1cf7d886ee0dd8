"""What `run` takes from standard input and from its repeated options."""

import sys
from collections.abc import Sequence

from slow_thinker.inputs.attachments.extras import Attachable
from slow_thinker.inputs.documents import decoded
from slow_thinker.inputs.limits import MAX_BYTES
from slow_thinker.models.case import Attachment
from slow_thinker.models.errors import InputError

STDIN = "-"


def check_one_reader(*values: str | None) -> None:
    if values.count(STDIN) > 1:
        raise InputError(
            "Standard input can be read only once. Give `-` to one option, and a file to the other."
        )


def text_or_stdin(given: str) -> str:
    if given != STDIN:
        return given
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError(
            "`-` reads standard input, but nothing is piped in. Pipe the text: git diff | slow-thinker …"
        )
    return decoded(sys.stdin.buffer.read(MAX_BYTES + 1), "standard input")


def attachments(names: Sequence[str]) -> list[Attachable]:
    return [Attachment(name="stdin", text=text_or_stdin(name)) if name == STDIN else name for name in names]


def answers(given: Sequence[str]) -> dict[int, str]:
    found = {}
    for each in given:
        number, equals, text = (part.strip() for part in each.partition("="))
        if not (equals and number.isdecimal() and len(number) < 5) or int(number) in found:
            raise InputError(
                '--answer takes each question\'s number once, with your answer: --answer "1=Yes, in May".'
            )
        found[int(number)] = text
    return found
