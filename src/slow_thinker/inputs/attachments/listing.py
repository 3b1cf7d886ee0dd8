"""The files in a folder, as git would list them."""

import os
from collections.abc import Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

from slow_thinker.models.errors import InputError

MAX_ENTRIES = 50_000

Rules = list[tuple[str, GitIgnoreSpec]]  # Each with its folder, the outermost first.


def files_in(folder: Path, pattern: str | None = None) -> Iterator[tuple[str, str | None]]:
    """Paths relative to the folder, each with the reason to leave it out, if any. Links aren't followed."""
    root = f"{folder.resolve()}/".replace("//", "/")
    wanted = GitIgnoreSpec.from_lines([f"/{pattern}"]) if pattern else None
    max_depth = pattern.count("/") if pattern and "**" not in pattern else MAX_ENTRIES
    waiting, seen = [("", _inherited_rules(Path(root)))], 0
    while waiting:
        prefix, rules = waiting.pop()
        rules = rules + _rules_in(root + prefix, ".gitignore")
        try:
            entries = sorted(os.scandir(root + prefix), key=lambda entry: entry.name)
        except OSError:
            yield prefix or ".", "unreadable"
            continue
        if (seen := seen + len(entries)) > MAX_ENTRIES:
            raise InputError(f"holds more than {MAX_ENTRIES:,} files. Name a smaller folder.")
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            name = prefix + entry.name + "/" * is_folder
            if is_folder and name.count("/") > max_depth:
                continue
            if not is_folder and wanted and not wanted.match_file(name):
                continue
            if entry.name.startswith((".", "~$")):  # Word's lock files start with ~$.
                yield name, "hidden"
            elif _is_ignored(root + name, rules):
                yield name, "ignored by git"
            elif is_folder:
                waiting.append((name, rules))
            else:
                yield name, None if entry.is_file(follow_symlinks=False) else "not a plain file"


def _inherited_rules(folder: Path) -> Rules:
    """The ignore rules from the enclosing repository, or none if they ignore `folder` itself."""
    outwards = [folder, *folder.parents]
    top = next((at for at, each in enumerate(outwards) if (each / ".git").exists()), None)
    if top is None:
        return []
    rules = _rules_in(f"{outwards[top]}/", ".git/info/exclude")
    for each in reversed(outwards[1 : top + 1]):
        rules += _rules_in(f"{each}/", ".gitignore")
    return [] if top and _is_ignored(f"{folder}/", rules) else rules


def _rules_in(folder: str, file: str) -> Rules:
    if not (path := Path(folder, file)).is_file():
        return []
    try:
        return [(folder, GitIgnoreSpec.from_lines(path.read_text("utf-8-sig").splitlines()))]
    except (OSError, ValueError) as error:
        raise InputError(f"can't follow {path}: {error}. Mend it, or name the files one by one.") from None


def _is_ignored(path: str, rules: Rules) -> bool:
    verdicts = (spec.check_file(path.removeprefix(folder)).include for folder, spec in reversed(rules))
    return next((verdict for verdict in verdicts if verdict is not None), False)
