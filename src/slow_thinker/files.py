"""Writing a file that others may be reading or writing at the same moment."""

from pathlib import Path
from uuid import uuid4

from slow_thinker.home import reports_folder


def write_atomically(path: Path, text: str) -> Path:
    if path.is_relative_to(reports_folder()):
        reports_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid4().hex}.tmp")
    try:
        draft.write_text(text, encoding="utf-8", errors="replace", newline="")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return path
