"""Writing generated tasks as case files."""

from pathlib import Path

from slow_thinker.models.errors import InputError
from slow_thinker.puzzles.catalog import generate


def write_cases(kind: str, difficulty: int, seeds: range, folder: Path) -> list[Path]:
    """Writes nothing at all if any of the names is taken by a different file."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file. Name a folder with --out.")
    contents = {}
    for seed in seeds:
        text = generate(kind, difficulty, seed).model_dump_json(indent=2, exclude_defaults=True)
        contents[folder / f"{kind}-d{difficulty}-s{seed:03}.json"] = f"{text}\n".encode()
    present = {path for path in contents if path.exists() or path.is_symlink()}
    for path in sorted(present):
        if not path.is_file() or path.read_bytes() != contents[path]:
            raise InputError(
                f"{path}: exists with other content, so nothing was written. Move it, or choose another --out."
            )
    folder.mkdir(parents=True, exist_ok=True)
    for path in contents.keys() - present:
        with path.open("xb") as file:
            file.write(contents[path])
    return list(contents)
