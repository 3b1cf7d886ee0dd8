"""Looking into a home folder as a file search would, and unpacking one that a release made."""

import json
import shutil
import sqlite3
import tarfile
from contextlib import closing

from tests.support.commands import ROOT

ARCHIVES = sorted((ROOT / "tests" / "data" / "released").glob("*.tar.xz"))


def unpack(archive, folder):
    """Makes `home` and `export` in the folder, and gives what the release printed about them."""
    with tarfile.open(archive) as files:
        for member in files:
            if member.isfile():
                (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
                (folder / member.name).write_bytes(files.extractfile(member).read())
    return json.loads((folder / "output.json").read_text())


def holding(home, *texts):
    """The files in which any of the texts occurs."""
    wanted = [each if isinstance(each, bytes) else each.encode() for each in texts]
    files = {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}
    return {str(path.relative_to(home)) for path, data in files.items() if any(w in data for w in wanted)}


def rows(database, query, *values):
    with closing(sqlite3.connect(database)) as db:
        return db.execute(query, values).fetchall()


def compressed_texts(home, run_id):
    """Stretches of the run's prompts and replies as they are stored, which a search for words would miss."""
    query = (
        "SELECT exchange FROM calls WHERE run_id = ?1 UNION SELECT compressed FROM passages WHERE run_id = ?1"
    )
    return [blob[-60:-20] for (blob,) in rows(home / "store.db", query, run_id)]


def statuses_in_a_copy(home):
    """Of the runs in store.db, copied without the files beside it."""
    copy = shutil.copyfile(home / "store.db", home.parent / "copy.db")
    return [status for (status,) in rows(copy, "SELECT status FROM runs ORDER BY created_at")]
