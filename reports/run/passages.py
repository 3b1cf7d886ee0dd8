"""Raw prompts repeat each other, so a report holds each long text once and points back to it."""

import re
from dataclasses import dataclass, field

_WORTH_A_POINTER = 160  # Characters.
# A message is divided into passages. Only a passage longer than a plan is divided further, into steps or else
# lines. The list of all distinct steps needs that, as each model gets it in another order, under other labels.
_DIVISIONS = ((r"(\n\n)", 0), (r"(\n\[S\d+\] )", 30_000), (r"(\n)", 30_000))


@dataclass(frozen=True)
class Piece:
    text: str
    number: int | None = None  # Set for a long text.
    is_repeat: bool = False
    parts: list["Piece"] = field(default_factory=list)  # If any, they make up the text.


class Passages:
    """The long texts that one page has shown so far."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def piece(self, text: str) -> Piece:
        if len(text) < _WORTH_A_POINTER:
            return Piece(text)
        if text in self._numbers:
            return Piece(text, self._numbers[text], is_repeat=True)
        number = self._numbers[text] = len(self._numbers)
        for separator, longer_than in _DIVISIONS:
            if len(text) > longer_than and len(parts := re.split(separator, text)) > 1:
                return Piece(text, number, parts=list(map(self.piece, parts)))
        return Piece(text, number)
