"""Raw prompts repeat each other, so a report holds each long text once and points back to it."""

from dataclasses import dataclass, field

_WORTH_A_POINTER = 160  # Characters.
# A message is divided into passages. A passage is divided into lines only if it is longer than a plan,
# as a list of all distinct steps is, which each reader gets in another order.
_DIVISIONS = (("\n\n", 0), ("\n", 30_000))


@dataclass(frozen=True)
class Piece:
    text: str
    number: int | None = None  # Set for a long text.
    is_repeat: bool = False
    parts: list["Piece"] = field(default_factory=list)  # If any, they make up the text.
    separator: str = ""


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
            if len(text) > longer_than and separator in text:
                parts = list(map(self.piece, text.split(separator)))
                return Piece(text, number, parts=parts, separator=separator)
        return Piece(text, number)
