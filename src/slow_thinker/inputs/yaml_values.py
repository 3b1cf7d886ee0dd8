"""YAML 1.2 as plain values.

ruamel.yaml parses; the values are built here from its events, so that limits hold while it reads, and so that
nothing that may be meant as text (2025-03-01, 1.10, 007) loses its spelling.
"""

import re
import warnings
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from slow_thinker.inputs.limits import Allowance
from slow_thinker.inputs.validation import shown_key
from slow_thinker.models.errors import InputError

_WORDS = {"": None, "~": None} | {
    spelling: value
    for word, value in (("null", None), ("true", True), ("false", False))
    for spelling in (word, word.title(), word.upper())
}
_NUMBER = re.compile(r"-?[0-9]{1,30}(?P<fraction>(?:\.[0-9]{1,30})?(?:e[-+][0-9]{1,3})?)")
_TEXT_TAG = "tag:yaml.org,2002:str"


def scalar(text: str) -> Any:
    """An unquoted value. A number that wouldn't print back the same stays text; number fields read it."""
    if match := _NUMBER.fullmatch(text):
        number = float(text) if match["fraction"] else int(text)
        return number if str(number) == text else text
    return _WORDS.get(text, text)


def parse_yaml(text: str, name: str) -> Any:
    # The errors' own text quotes the source, which may hold a key.
    try:
        with warnings.catch_warnings(action="ignore"):
            return _Builder(YAML(typ="safe", pure=True).parse(text), name).document()
    except MarkedYAMLError as error:
        raise _syntax_error(error, text, name) from None
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise InputError(f"{name}, line {line}: holds a control character. Remove it.") from None
    except (AssertionError, ValueError, OverflowError):
        raise InputError(f"{name}: has a %YAML version or a \\U escape that doesn't exist. Fix it.") from None


def _syntax_error(error: MarkedYAMLError, text: str, name: str) -> InputError:
    line = (error.problem_mark or error.context_mark).line + 1
    first = error.context_mark.line + 1 if error.context_mark else line
    start = f" (in what starts on line {first})" if first != line else ""
    problem = re.sub(r"'[^' ]{20,}'", "that", str(error.problem))
    advice = "Indent with spaces, and put quotes round text that holds a colon or starts with a symbol."
    if pasted := re.search(r"^ *+[-]?\xa0|:\xa0", text, re.MULTILINE):
        at = text.count("\n", 0, pasted.start()) + 1
        advice = f"Line {at} has a non-breaking space, as pasted text often does; type a plain one."
    return InputError(f"{name}, line {line}: is not valid YAML: {problem}{start}. {advice}")


class _Builder:
    def __init__(self, parsed: Iterator[Any], name: str) -> None:
        self._events = parsed
        self._name = name
        self._anchors: dict[str, Any] = {}
        self._allowance = Allowance(name)

    def document(self) -> Any:
        found = None
        for event in self._events:
            if isinstance(event, events.NodeEvent):
                self._anchors.clear()
                value = self._value(event, 0)
                if found is not None and value is not None:
                    raise self._error(event, "starts a second document. Keep one in each file")
                found = value if found is None else found
        return found

    def _value(self, event: Any, depth: int) -> Any:
        self._allowance.spend(depth)
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(event, "has an alias to nothing above it. Quote text that starts with *")
            return self._anchors[event.anchor]
        if event.tag not in (None, _TEXT_TAG):
            raise self._error(event, "has a tag, and tags are not read. Quote text that starts with !")
        if isinstance(event, events.ScalarEvent):
            value = event.value if event.style or event.tag else scalar(event.value)
        elif isinstance(event, events.SequenceStartEvent):
            value = [self._value(each, depth + 1) for each in self._children()]
        else:
            value = self._mapping(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), events.CollectionEndEvent):
            yield event

    def _mapping(self, depth: int) -> dict[str, Any]:
        found: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for key in self._children():
            if not isinstance(key, events.ScalarEvent):
                raise self._error(key, "has a key that is not text. Quote text that starts with { or [")
            value = self._value(next(self._events), depth)
            if key.value == "<<" and not key.style:
                for merged in reversed(value) if isinstance(value, list) else [value]:
                    if not isinstance(merged, dict):
                        raise self._error(key, "merges something that is not a mapping. Check the alias")
                    self._allowance.spend(depth, values=len(merged) + 1)
                    inherited |= merged
            elif key.value in found:
                raise self._error(key, f"gives {shown_key(key.value)} a second time. Keep one")
            else:
                found[key.value] = value
        return inherited | found

    def _error(self, event: Any, problem: str) -> InputError:
        return InputError(f"{self._name}, line {event.start_mark.line + 1}: {problem}.")
