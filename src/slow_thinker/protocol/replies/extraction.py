"""Finding the answer in a model's reply. It reads what is unambiguous, in linear time, and never guesses."""

import re
from collections.abc import Callable, Iterator
from typing import Any, Literal

from slow_thinker.protocol.replies.json_spans import OPENING, Span, quoted, read_span, same

RESPELLED = "Corrected the spelling of keys."

_OBJECT = re.compile(OPENING)
_OBJECT_OR_ARRAY = re.compile(rf"{OPENING}|\[(?=\s*+(?://[^\n]{{0,200}}+\s*+)?{OPENING})")
_TAG = re.compile(
    r"<(?P<slash>/?)(?P<name>think|thinking|thought|reasoning)>|\[(?P<bar>/?)(?-i:THINK)\]", re.IGNORECASE
)
_OBJECT_OR_TAG = re.compile(f"{OPENING}|{_TAG.pattern}", re.IGNORECASE)
_TOOL_CALL_ARGUMENTS = ("arguments", "parameters", "input")
_MAX_WRAPPERS = 3
_INSTRUCTION = re.compile(
    r"(?<=\.) (?:Give (?:one|only one|it once|at most|each step|every step|a list of step)|Number every step"
    r"|Name one that was|Do one or the other|Remove a dependency|Approve at least one)\b[^.\n]*\."
)
_GOES_ON = re.compile(r'\s*+,\s*+["{]')

# Given a JSON value without the required keys: the answer that it amounts to and a note, or None.
OtherForm = Callable[[Any], tuple[dict[str, Any], str] | None]


class Unreadable(Exception):
    """A reply that holds no usable answer. The message may end with an instruction for a repair prompt."""

    def __init__(self, message: str, outcome: Literal["invalid", "truncated", "empty"] = "invalid") -> None:
        super().__init__(message)
        self.outcome = outcome


def without_instructions(error: str) -> str:
    """A stored error as a user should read it: what was wrong with a reply, without what the model is to do."""
    return _INSTRUCTION.sub("", error)


def split_thinking(content: str) -> tuple[str, str | None]:
    """A reply's answer and its thinking, if any. Tags inside JSON strings are text."""
    if not _TAG.search(content):  # Spares reading the JSON.
        return content.strip(), None
    answer: list[str] = []
    thinking: list[str] = []
    inside: str | None = None
    position = 0
    for tag in _tags(content):
        name, closes = (tag["name"] or "think").lower(), bool(tag["slash"] or tag["bar"])
        if inside and not (closes and name == inside):
            continue
        if closes and not inside:
            # Some chat templates write the opening tag themselves, so the reply has only the closing one.
            thinking += answer
            answer = []
        (thinking if closes else answer).append(content[position : tag.start()])
        inside, position = None if closes else name, tag.end()
    (thinking if inside else answer).append(content[position:])
    return "".join(answer).strip(), "\n\n".join(filter(None, map(str.strip, thinking))) or None


def _tags(content: str) -> Iterator[re.Match[str]]:
    position = 0
    while match := _OBJECT_OR_TAG.search(content, position):
        if match[0] == "{":
            position = read_span(content, match.start()).end
        else:
            position = match.end()
            yield match


def read_object(
    content: str, required: set[str], other_form: OtherForm | None = None
) -> tuple[dict[str, Any], list[str]]:
    """The one JSON object in a reply that has the required keys, and notes of what was normalised.

    With `other_form`, an array of objects is read whole, as it may be the answer.
    """
    answer, thinking = split_thinking(content)
    if not answer:
        said = (
            "The reply holds only thinking, and no answer was given." if thinking else "The reply is empty."
        )
        raise Unreadable(said, "empty")
    notes: list[str] = []
    if answer.startswith('"') and isinstance(text := decoded_string(answer), str):
        answer = text
        notes.append("Decoded an answer that was given as a string.")

    spans, rest = _objects(answer, required, _OBJECT_OR_ARRAY if other_form else _OBJECT)
    found = [each for span in spans if (each := _unwrapped(span, required, other_form))]
    keys = ", ".join(map(quoted, sorted(required)))
    if not found:
        raise Unreadable(f"The reply holds no JSON object with {keys}. Give one, as the format asks.")
    value, span_notes = found[-1]
    essence = [value[key] for key in required] or value
    if not all(same(essence, [other[key] for key in required] or other) for other, _ in found[:-1]):
        raise Unreadable(f"The reply holds several answers that differ in {keys}. Give only one.")
    if len(found) > 1:
        notes.append("The answer was given more than once.")
    if rest.strip() or len(spans) > len(found):
        notes.append("Left out the text around the JSON.")
    return value, notes + span_notes


def decoded_string(text: str) -> Any:
    """The value of a text that is nothing but JSON, or else None."""
    wrapped = f'{{"value": {text}\n}}'
    span = read_span(wrapped, 0)
    whole = span.value is not None and len(span.value) == 1 and span.end == len(wrapped)
    return span.value["value"] if span.value and whole else None


def _objects(answer: str, required: set[str], opening: re.Pattern[str]) -> tuple[list[Span], str]:
    """The whole, outermost objects and the text around them. A damaged one that may be the answer raises."""
    whole: list[Span] = []
    rest: list[str] = []
    problem = None
    position = unclosed = 0
    while match := opening.search(answer, position):
        span = read_span(answer, match.start())
        between = answer[position : span.start]
        position = span.end
        rest.append(between)
        if unclosed:
            unclosed = max(0, unclosed + _open_brackets(between))
        if span.value is not None and not unclosed:
            whole.append(span)
            continue
        if span.value is None and span.problem is None and not unclosed:
            raise Unreadable(
                "The reply ends in the middle of its JSON. It needs a shorter answer or a higher max_tokens.",
                "truncated",
            )
        # Whatever lies inside a broken object is a fragment of it, never an answer.
        problem = problem or span.problem
        rest.append(answer[span.start : span.end])
        unclosed = max(0, unclosed + _open_brackets(rest[-1]))
    around = "".join(rest) + answer[position:]
    named = any(re.search(rf"""["'{{,]{re.escape(key)}["']?\s*+:""", around, re.I) for key in required)
    if problem and (named or not whole):
        raise Unreadable(f"The reply's JSON is not valid: {problem}. Give one valid JSON object.")
    # An object that was closed too early is valid JSON, but lacks what follows it.
    closed_early = _open_brackets(around) < 0 and any(_GOES_ON.match(answer, span.end) for span in whole)
    if closed_early or (named and whole):
        raise Unreadable("Part of the answer stands outside its JSON object. Give one valid JSON object.")
    return whole, around


def _open_brackets(text: str) -> int:
    return sum(map(text.count, "{[")) - sum(map(text.count, "}]"))


def _unwrapped(
    span: Span, required: set[str], other_form: OtherForm | None
) -> tuple[dict[str, Any], list[str]] | None:
    """The object with the required keys: this one, or one under a single key or in a tool call."""
    value: Any = span.value
    notes = list(span.notes)
    for _ in range(_MAX_WRAPPERS + 1):
        if other_form and (other := other_form(value)):
            return other[0], [*notes, other[1]]
        if isinstance(value, list) and len(value) == 1:
            value = value[0]
            notes.append("Unwrapped the answer from a list.")
            continue
        if not isinstance(value, dict):
            break
        fields = respelled(value, {spelling(key): key for key in required})
        if required <= fields.keys():
            return fields, notes + ([RESPELLED] if fields.keys() != value.keys() else [])
        inner = [key for key in value if len(value) == 1 or ("name" in value and key in _TOOL_CALL_ARGUMENTS)]
        if len(inner) != 1 or isinstance(value[inner[0]], list):
            break
        value = value[inner[0]]
        value = decoded_string(value) if isinstance(value, str) else value
        notes.append(f"Unwrapped the answer from {quoted(inner[0])}.")
    return None


def spelling(key: str) -> str:
    """What `depends_on`, `dependsOn` and `Depends on` have in common."""
    return "".join(key.split()).replace("_", "").replace("-", "").lower()


def respelled(given: dict[str, Any], known: dict[str, str]) -> dict[str, Any]:
    """`given`, with each key whose `spelling` is in `known` under its proper name."""
    fields: dict[str, Any] = {}
    for key, value in given.items():
        name = known.get(spelling(key), key)
        if name in fields and not same(fields[name], value):
            raise Unreadable(f"The reply gives {quoted(name)} twice, with different values. Give it once.")
        fields[name] = value
    return fields
