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

# Keys of text that models read or that plans are checked for, and of mappings whose values are all such text.
_TEXT_KEYS = {
    *("title", "task", "context", "constraints", "feedback", "persona", "reference"),
    *("must_cover", "must_not_contain", "order"),
}
_TEXT_MAPPINGS = {"rubric", "prompts"}
# YAML takes " #2" for a comment too, though its writer hardly meant one.
_HASH = r"(?P<hash>#)(?![ \t])"
_HASH_BEFORE = re.compile(rf"(?:\s++|#[^\r\n]*+|&\S++)*+[-:,\[](?:[ \t]++&\S++)?[ \t]*+{_HASH}")
_HASH_AFTER = re.compile(rf"(?P<lines>(?:[ \t]*+[\r\n])*+)(?P<indent>[ \t]*+){_HASH}")
_HASH_IN_BRACKETS = re.compile(rf"[ \t,\[]{_HASH}")
_LINE_BREAK = re.compile(r"\r\n?|\n")

Keys = tuple[str, ...]  # The path of keys to a value, without list indexes.


def scalar(text: str) -> Any:
    """An unquoted value. A number that wouldn't print back the same stays text; number fields read it."""
    if match := _NUMBER.fullmatch(text):
        number = float(text) if match["fraction"] else int(text)
        return number if str(number) == text else text
    return _WORDS.get(text, text)


def parse_yaml(text: str, name: str, *, is_document: bool = False) -> Any:
    """Refuses text that a # would cut short: under the text keys if `is_document`, and otherwise anywhere."""
    # The errors' own text quotes the source, which may hold an API key.
    try:
        with warnings.catch_warnings(action="ignore"):
            return _Builder(YAML(typ="safe", pure=True).parse(text), text, name, is_document).document()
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
    if "flow" in str(error.context):  # A comment may have swallowed the closing bracket.
        opened = max(0, *(text.rfind(bracket, 0, error.context_mark.index + 1) for bracket in "[{"))
        if cut := _HASH_IN_BRACKETS.search(text, opened, error.problem_mark.index):
            return _cut_text_error(text, name, cut.end())
    if pasted := re.search(r"^ *+[-]?\xa0|:\xa0", text, re.MULTILINE):
        at = text.count("\n", 0, pasted.start()) + 1
        advice = f"Line {at} has a non-breaking space, as pasted text often does; type a plain one."
    return InputError(f"{name}, line {line}: is not valid YAML: {problem}{start}. {advice}")


def _cut_text_error(text: str, name: str, position: int) -> InputError:
    line = len(_LINE_BREAK.findall(text, 0, position)) + 1
    return InputError(
        f"{name}, line {line}: YAML takes the # in this text for a comment, and would drop the rest of the "
        "line. Put quotes round the text or, if it is a comment, a space after the #."
    )


class _Builder:
    def __init__(self, parsed: Iterator[Any], text: str, name: str, is_document: bool) -> None:
        self._events = parsed
        self._text = text
        self._is_document = is_document
        self._read_to = 0  # The end of the last key or value, or the start of a collection that has none yet.
        self._anchored_cuts: dict[str, int | None] = {}
        self._name = name
        self._anchors: dict[str, Any] = {}
        self._allowance = Allowance(name)

    def document(self) -> Any:
        found = None
        for event in self._events:
            if isinstance(event, events.NodeEvent):
                self._anchors.clear()
                value = self._value(event, 0, (), 0)
                if found is not None and value is not None:
                    raise self._error(event, "starts a second document. Keep one in each file")
                found = value if found is None else found
        return found

    def _value(self, event: Any, depth: int, keys: Keys, indent: int) -> Any:
        """`indent` is the column of the key or dash that the value belongs to."""
        self._allowance.spend(depth)
        self._refuse_cut_text(event, keys, indent)
        opens = isinstance(event, events.CollectionStartEvent)
        self._read_to = (event.start_mark if opens else event.end_mark).index
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(event, "has an alias to nothing above it. Quote text that starts with *")
            return self._anchors[event.anchor]
        if event.tag not in (None, _TEXT_TAG):
            raise self._error(event, "has a tag, and tags are not read. Quote text that starts with !")
        if isinstance(event, events.ScalarEvent):
            value = event.value if event.style or event.tag else scalar(event.value)
        elif isinstance(event, events.SequenceStartEvent):
            dash = indent if event.flow_style or event.anchor else event.start_mark.column
            value = [self._value(each, depth + 1, keys, dash) for each in self._children(keys)]
        else:
            value = self._mapping(depth + 1, keys)
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _refuse_cut_text(self, event: Any, keys: Keys, indent: int) -> None:
        if isinstance(event, events.AliasEvent):
            cut = self._anchored_cuts.get(event.anchor)
        else:
            cut = self._cut(event, indent)
            if isinstance(event, events.ScalarEvent) and event.anchor:
                self._anchored_cuts[event.anchor] = cut
        is_text = not (_TEXT_KEYS.isdisjoint(keys[-1:]) and _TEXT_MAPPINGS.isdisjoint(keys[-2:-1]))
        if cut is not None and (is_text or not self._is_document):
            raise _cut_text_error(self._text, self._name, cut)

    def _cut(self, event: Any, indent: int) -> int | None:
        """Where a # with no space after it takes away part of an unquoted value."""
        is_plain = isinstance(event, events.ScalarEvent) and not event.style
        if not (is_plain or isinstance(event, events.SequenceEndEvent)):
            return None
        if before := _HASH_BEFORE.match(self._text, self._read_to):
            return before.start("hash")
        after = _HASH_AFTER.match(self._text, event.end_mark.index) if is_plain and event.value else None
        # On a line of its own, it is part of the text only if it is indented as the text's next line would be.
        if after and (not after["lines"] or len(after["indent"]) > indent):
            return after.start("hash")
        return None

    def _children(self, keys: Keys) -> Iterator[Any]:
        while not isinstance(event := next(self._events), events.CollectionEndEvent):
            yield event
        if self._text.startswith("]", event.start_mark.index):  # Its last item may have become a comment.
            self._refuse_cut_text(event, keys, 0)
        self._read_to = event.end_mark.index

    def _mapping(self, depth: int, keys: Keys) -> dict[str, Any]:
        found: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for key in self._children(()):
            if not isinstance(key, events.ScalarEvent):
                raise self._error(key, "has a key that is not text. Quote text that starts with { or [")
            self._read_to = key.end_mark.index
            parts = [part for part in key.value.split(".") if not part.isdigit()] or [key.value]
            # A criterion's name is the user's own, so a dot in it is no path.
            inner = (*keys, key.value) if _TEXT_MAPPINGS.intersection(keys[-1:]) else (*keys, *parts)
            value = self._value(next(self._events), depth, inner[-2:], key.start_mark.column)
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
