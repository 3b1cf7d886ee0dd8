"""Bringing a database up to the current schema."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from filelock import FileLock

from slow_thinker.models.errors import StoreError
from slow_thinker.store.database import Store, lock


def alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


def upgrade(store: Store) -> None:
    """One transaction, so a killed or rival upgrade leaves nothing half done."""
    if store.is_sqlite:
        _switch_to_wal(store)
    with store.writing() as db:
        lock(db, "migrations")
        config = alembic_config()
        config.attributes["connection"] = db
        command.upgrade(config, "head")


def _switch_to_wal(store: Store) -> None:
    # The switch doesn't wait for a rival that is making it too, so take turns.
    try:
        with FileLock(f"{store.name}.lock"), store.connected() as db:
            Path(str(store.name)).chmod(0o600)  # Its journal files take the same mode.
            db.exec_driver_sql("PRAGMA journal_mode = WAL")
    except OSError as error:
        raise StoreError(f"Can't write beside {store.name}: {error.strerror}.") from None
