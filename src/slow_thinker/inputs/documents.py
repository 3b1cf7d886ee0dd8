"""Reading what users write: a JSON or YAML file, or the content itself."""

import json
import os
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from slow_thinker.inputs.limits import MAX_BYTES, plain, too_deep, too_large
from slow_thinker.inputs.validation import shown_key
from slow_thinker.inputs.yaml_values import parse_yaml, scalar
from slow_thinker.models.errors import InputError

Source = str | Path | dict[str, Any]

_CONTENT = re.compile(r"""\s*\{|["']?[\w$.]+["']?:\s|.*\n\s*+\S""")
_JSON_CONTENT = re.compile(r'\s*\{\s*"')


@dataclass(frozen=True)
class Document:
    data: dict[str, Any]
    name: str  # What errors call it.
    folder: Path | None  # Where its relative paths start; None for content given without a file.


def path_of(source: Source) -> Path | None:
    """The file that a source names, or None if it is the content itself."""
    if isinstance(source, str):
        # Unlike `Path.is_file`, this takes text that is too long to be a path.
        is_content = not source.strip() or (_CONTENT.match(source) and not os.path.isfile(source))  # noqa: PTH113
        return None if is_content else _at_home(source.strip("\r\n"))
    return _at_home(source) if isinstance(source, Path) else None


def _at_home(path: str | Path) -> Path:
    # `Path.expanduser` raises for "~$case.json", and leaving such a name alone is right.
    return Path(os.path.expanduser(path))  # noqa: PTH111


def located(path: str, folder: Path | None) -> Path:
    """A path that a document names, made absolute. Without a folder it starts from the working one."""
    return Path(os.path.normpath((folder or Path.cwd()) / _at_home(path.replace("\\", "/"))))


def load_document(source: Source, what: str) -> Document:
    """`what` is the kind of document, for errors: "case", "configuration" or "study"."""
    path = path_of(source)
    name = str(path) if path else f"the {what}"
    data: object = source
    if path:
        data = _parse(read_text(path, what), name, path.suffix.lower())
    elif isinstance(source, str):
        if len(source) > MAX_BYTES:
            raise too_large(name)
        data = _parse(source.removeprefix("\ufeff"), name, "")
    if data is None:
        raise InputError(
            f"{name}: is empty. Write the {what} as JSON or YAML; `slow-thinker init` makes one."
        )
    if not isinstance(data, dict):
        found = "a list" if isinstance(data, list) else "a single value"
        raise InputError(f"{name}: should hold the keys and values of one {what}, but holds {found}.")
    fields = plain(data, name)
    fields.pop("$schema", None)
    return Document(fields, name, path.resolve().parent if path else None)


def read_text(path: Path, what: str) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such {what} file. Check the path.") from None
    except IsADirectoryError:
        raise InputError(f"{path}: is a folder. Name the {what} file in it.") from None
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"{str(path)[:200]}: can't be read as the {what} file: {cause}.") from None
    return decoded(raw, str(path))


def decoded(raw: bytes, name: str) -> str:
    if len(raw) > MAX_BYTES:
        raise too_large(name)
    try:
        text = raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}, line {line}: is not UTF-8 text. Save it as plain text in UTF-8.") from None
    if "\x00" in text:
        raise InputError(f"{name}: is not a text file. Save it as plain text in UTF-8.")
    return text


def as_it_looks(text: str | None) -> str:
    """Normalises accents (NFC) and non-breaking spaces, so that texts that look the same hash the same."""
    return unicodedata.normalize("NFC", text or "").replace("\xa0", " ")


def _parse(text: str, name: str, suffix: str) -> Any:
    if not text.strip():
        return None
    if text.lstrip().startswith("```"):
        raise InputError(f"{name}: is inside a Markdown code fence. Remove the two lines with ```.")
    if suffix == ".json" or (suffix not in (".yaml", ".yml") and _JSON_CONTENT.match(text)):
        return parse_json(text, name)
    return parse_yaml(text, name, is_document=True)


def parse_json(text: str, name: str, first_line: int | None = None) -> Any:
    """`first_line` is for text that is only a part of its file."""
    where = f"{name}, line {first_line}" if first_line else name

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = {}
        for key, value in pairs:
            if key in found:
                raise InputError(f"{where}: gives {shown_key(key)} twice in one object. Keep one.")
            found[key] = value
        return found

    try:
        return json.loads(text, object_pairs_hook=unique, parse_int=scalar)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name}, line {error.lineno + (first_line or 1) - 1}, column {error.colno}: is not valid JSON: "
            f"{error.msg.removesuffix(' at').removesuffix(' starting')}. "
            "JSON takes straight double quotes, and no comments or trailing commas."
        ) from None
    except RecursionError:
        raise too_deep(where) from None
