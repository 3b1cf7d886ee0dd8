"""Reading one JSON object or array out of surrounding text, with only those repairs that can't change its meaning."""

import json
import math
import re
from dataclasses import dataclass, field
from typing import Any, NoReturn

from slow_thinker.models.base import storable

MAX_DEPTH = 50
_MAX_DIGITS = 100
_NEAR_THE_START = 10

# What tells an object from braces in prose.
OPENING = r"""\{(?=\s*+(?:["']|/[/*]|\w++\s*+:|\Z))"""

# Possessive quantifiers never backtrack, which keeps matching linear.
_TOKEN = re.compile(
    r"""\s*+(?:
        (?P<string>"(?:[^"\\]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+')
      | (?P<mark>[{}\[\],:])
      | (?P<cut>(?:"(?:[^"\\]++|\\.)*+\\?|'(?:[^'\\\n]++|\\.)*+\\?|[\w.+-]{0,100}+\s*+(?:```\s*+)?)\Z)
      | (?P<comment>//[^\n]*+|/\*.*?(?:\*/|\Z))
      | (?P<key>[A-Za-z_]\w*+(?=\s*+:))
      | (?P<literal>-?[0-9][0-9.eE+-]*+|(?:true|false|null|True|False|None)\b)
    )""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r'\\(?:u[0-9a-fA-F]{4}|.)|"', re.DOTALL)
_PYTHON_LITERALS = {"True": "true", "False": "false", "None": "null"}
_CLOSERS = {"{": "}", "[": "]"}
_RELAXED = "Read JSON with comments, trailing commas or another language's quoting."


@dataclass
class Span:
    """An object or array that is whole (`value`), broken (`problem`) or cut off (neither)."""

    start: int
    end: int
    value: Any = None
    problem: str | None = None
    notes: list[str] = field(default_factory=list)


def quoted(value: object) -> str:
    """A piece of a reply, short and printable enough for a message."""
    text = json.dumps(value)
    return text if len(text) <= 60 else text[:57] + "..."


def same(one: object, other: object) -> bool:
    """Equality in which `true` is not 1."""
    return json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)


def read_span(text: str, start: int) -> Span:
    """Read the object or array that opens at `start`. The search for the next one goes on from the span's end."""
    return _read_strictly(text, start) or _read_by_tokens(text, start)


def _read_strictly(text: str, start: int) -> Span | None:
    """The usual case, many times faster: valid JSON that needs no note."""
    # An error costs time in proportion to all the text before it, so only an object near the start is tried.
    if start > _NEAR_THE_START:
        return None
    try:
        value, end = _DECODER.raw_decode(text, start)
        return Span(start, end, value) if _storable(value) == value else None
    except (ValueError, RecursionError):
        return None


def _read_by_tokens(text: str, start: int) -> Span:
    tokens: list[str] = []
    closers: list[str] = []
    notes: dict[str, None] = {}
    position = resume = start
    while match := _TOKEN.match(text, position):
        kind = str(match.lastgroup)
        token, position = match[kind], match.end()
        # If what follows a string makes no sense, its closing quote may have opened something else.
        resume = match.start(kind) + 1 if kind == "string" else position
        if kind == "cut":
            return Span(start, position)
        if kind == "comment":
            notes[_RELAXED] = None
            continue
        if token in _CLOSERS:
            closers.append(_CLOSERS[token])
            if len(closers) > MAX_DEPTH:
                return Span(start, position, problem=f"it is nested more than {MAX_DEPTH} deep")
        elif token in ("}", "]"):
            if token != closers.pop():
                return Span(start, position, problem=f"a bracket is closed by the wrong {token}")
            if tokens[-1] == "," and tokens[-2] not in _CLOSERS:
                tokens.pop()
                notes[_RELAXED] = None
        strict = _strict(kind, token)
        if strict != token:
            notes["Kept a stray backslash as text." if token[0] == '"' else _RELAXED] = None
        tokens.append(strict)
        if not closers:
            return _decoded(Span(start, position, notes=list(notes)), " ".join(tokens))
    return Span(start, resume, problem=f"it breaks at {quoted(text[position : position + 30])}")


def _strict(kind: str, token: str) -> str:
    if kind == "key":
        return f'"{token}"'
    if kind != "string":
        return _PYTHON_LITERALS.get(token, token)
    body = token[1:-1]
    escapes = {each[1] for each in _ESCAPE.findall(body) if len(each) == 2}
    stray = escapes - set("\"'\\/bfnrt")
    if stray and escapes & set("bfnrt"):
        return token  # In C:\Users\new, nobody can tell whether \n is a new line; the decoder refuses it.

    def rewrite(match: re.Match[str]) -> str:
        escape = match[0]
        if escape == '"' or (len(escape) == 2 and escape[1] in stray):
            return "\\" + escape
        return "'" if escape == "\\'" else escape

    return f'"{_ESCAPE.sub(rewrite, body)}"'


def _decoded(span: Span, source: str) -> Span:
    try:
        value = _DECODER.decode(source)
    except json.JSONDecodeError as error:
        span.problem = f"{error.msg.removesuffix(' at')} at {quoted(source[error.pos : error.pos + 30])}"
    except ValueError as error:
        span.problem = str(error)
    else:
        span.value = _storable(value)
        if span.value != value:
            span.notes.append("Replaced characters that can't be stored.")
    return span


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found and not same(found[key], value):
            raise ValueError(f"it gives {quoted(key)} twice, with different values")
        found[key] = value
    return found


def _number(text: str) -> int | float:
    if len(text) > _MAX_DIGITS or math.isinf(float(text)):
        raise ValueError("it holds a number that is too large")
    return int(text) if text.lstrip("-").isdigit() else float(text)


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


def _storable(value: Any, depth: int = 1) -> Any:
    if isinstance(value, str):
        return storable(value)
    if not isinstance(value, dict | list):
        return value
    if depth > MAX_DEPTH:
        raise RecursionError
    if isinstance(value, list):
        return [_storable(each, depth + 1) for each in value]
    return {storable(key): _storable(each, depth + 1) for key, each in value.items()}


_DECODER = json.JSONDecoder(
    strict=False, object_pairs_hook=_unique, parse_int=_number, parse_float=_number, parse_constant=_refuse
)
