"""Raw prompts repeat each other, so a report holds each long passage once and points back to it."""

from dataclasses import dataclass

SEPARATOR = "\n\n"
_WORTH_A_POINTER = 160  # Characters.


@dataclass
class Piece:
    text: str
    number: int | None = None  # Set for a long passage.
    repeats: int = 0  # If not 0, the piece stands for this many earlier passages, from `number` on.


class Passages:
    """The passages that one page has shown so far."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def split(self, text: str) -> list[Piece]:
        pieces: list[Piece] = []
        for passage in text.split(SEPARATOR):
            number = self._numbers.get(passage)
            last = pieces[-1] if pieces else None
            if len(passage) < _WORTH_A_POINTER:
                pieces.append(Piece(passage))
            elif number is None:
                self._numbers[passage] = len(self._numbers)
                pieces.append(Piece(passage, self._numbers[passage]))
            elif last and last.repeats and last.number == number - last.repeats:
                last.repeats += 1
            else:
                pieces.append(Piece(passage, number, repeats=1))
        return pieces
