"""Reading stored runs. A run is named by its UUID, a unique prefix of it, or `last`."""

from slow_thinker.models.run import RunRecord, RunSummary
from slow_thinker.store import records
from slow_thinker.store.database import open_store


def load_run(run: str, *, texts: bool = True) -> RunRecord:
    """Without `texts`, the calls' prompts and replies are left out."""
    store = open_store()
    return records.load_run(store, records.find_run(store, run), texts=texts)


def list_runs(limit: int | None = None) -> list[RunSummary]:
    return records.list_runs(open_store(), limit=limit)
