"""Opening the database, and transactions whose failures read as plain errors."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache
from importlib import import_module
from typing import Any, Self

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event, inspect, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError
from sqlmodel import SQLModel

from slow_thinker.env_file import environment
from slow_thinker.home import home, make_home
from slow_thinker.models.errors import InputError, StoreError

SCHEMA_REVISION = "0002"
LOCK_WAIT_S = 15
URL_VARIABLE = "SLOW_THINKER_DATABASE_URL"

_upgrading = threading.Lock()  # Alembic keeps the migration in progress in a global.

_DAMAGED = (
    "It is damaged and was left untouched. Restore a backup, or set SLOW_THINKER_HOME to a new folder."
    " If there is a store.db-wal beside it, keep the two together: it may hold the newest runs."
)
_SQLITE_ADVICE = {
    "SQLITE_FULL": "Free some disk space; what was stored before is intact.",
    "SQLITE_IOERR": "Check that the disk isn't full or failing; what was stored before is intact.",
    "SQLITE_BUSY": "Another program holds it locked. Close that program and try again.",
    "SQLITE_READONLY": "Make the folder writable, or set SLOW_THINKER_HOME to one that is.",
    "SQLITE_CANTOPEN": "Make the folder writable, or set SLOW_THINKER_HOME to one that is.",
    "SQLITE_CORRUPT": _DAMAGED,
    "SQLITE_NOTADB": _DAMAGED,
}


class StoreBusy(StoreError):
    """The database is locked or out of reach, which may pass."""


class Store:
    """SQLite merges its write-ahead log into store.db as the last connection closes.

    So a connection lasts for one transaction, except within `kept_open`, and nothing is left to do at exit.
    """

    def __init__(self, url: URL) -> None:
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.name = url.database if self.is_sqlite else url.set(query={}).render_as_string(hide_password=True)
        if self.is_sqlite:
            self.engine = _sqlite_engine(url, poolclass=NullPool)
        else:
            self.engine = create_engine(
                url, connect_args={"connect_timeout": LOCK_WAIT_S}, pool_pre_ping=True, pool_timeout=300
            )
        # SQLite makes rival writers sleep and poll; our own threads queue here instead.
        self._one_writer: AbstractContextManager[Any] = threading.Lock() if self.is_sqlite else nullcontext()

    @contextmanager
    def kept_open(self) -> Iterator[Self]:
        """Reuse connections, for work of many transactions."""
        usual = self.engine
        if self.is_sqlite:
            # The connection used last still has the pages in its cache; any other would read them again.
            self.engine = _sqlite_engine(usual.url, max_overflow=-1, pool_use_lifo=True)
        try:
            yield self
        finally:
            pooled, self.engine = self.engine, usual
            if self.is_sqlite:
                # Checkpoint now, as ours may not be the last connection. If that fails, the WAL keeps the data.
                with suppress(DBAPIError), pooled.connect() as db:
                    db.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)")
            pooled.dispose()

    @contextmanager
    def connected(self) -> Iterator[Connection]:
        with self._plain_errors(), self.engine.connect() as db:
            yield db

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """One consistent view, also of a run that is being written."""
        with self.connected() as db:
            snapshot = "BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            db.exec_driver_sql(snapshot)
            yield db

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self._one_writer, self.connected() as db, db.begin():
            if self.is_sqlite:
                db.exec_driver_sql("BEGIN IMMEDIATE")
            yield db

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except IntegrityError as error:
            raise StoreError(
                f"The database refused a record that clashes with another: {error.orig}"
            ) from None
        except DBAPIError as error:
            code = "_".join(getattr(error.orig, "sqlite_errorname", "").split("_")[:2])
            advice = (
                _SQLITE_ADVICE.get(code, "") if self.is_sqlite else f"Check the server and {URL_VARIABLE}."
            )
            cause = " ".join(str(error.orig).split())
            kind = StoreBusy if code == "SQLITE_BUSY" or not self.is_sqlite else StoreError
            raise kind(f"Can't use the database {self.name}: {cause}. {advice}".strip()) from None


def _sqlite_engine(url: URL, **pooling: Any) -> Engine:
    engine = create_engine(url, connect_args={"timeout": LOCK_WAIT_S}, **pooling)
    event.listen(engine, "connect", _configure_sqlite)
    return engine


def _configure_sqlite(connection: Any, _record: object) -> None:
    connection.isolation_level = None  # We begin transactions ourselves, DDL included.
    connection.execute("PRAGMA foreign_keys = ON")


def insert_new(db: Connection, table: type[SQLModel], *rows: dict[str, Any]) -> None:
    """Insert those rows that aren't there yet."""
    if rows:
        db.execute(_insert_new(db.dialect.name, table), list(rows))


@cache
def _insert_new(dialect: str, table: type[SQLModel]) -> Any:
    return import_module(f"sqlalchemy.dialects.{dialect}").insert(table).on_conflict_do_nothing()


def lock(db: Connection, name: str) -> None:
    """Within a write, keep out others who lock the same name. SQLite has one writer anyway."""
    if db.dialect.name == "postgresql":
        db.execute(text("SELECT pg_advisory_xact_lock(hashtext(:name))"), {"name": name})


def open_store() -> Store:
    """The store that the environment names, created or migrated if need be."""
    make_home()
    store = Store(_database_url())
    with store.reading() as db:
        revision = None
        if inspect(db).has_table("alembic_version"):
            revision = db.scalar(text("SELECT version_num FROM alembic_version"))
    if revision is not None and revision > SCHEMA_REVISION:
        raise StoreError(
            f"The database {store.name} was written by a newer Slow Thinker and was left untouched."
            " Upgrade Slow Thinker, or set SLOW_THINKER_HOME to another folder."
        )
    if revision != SCHEMA_REVISION:
        from slow_thinker.store.migrations.upgrade import upgrade  # Alembic is slow to import.

        with _upgrading:
            upgrade(store)
    return store


def check_integrity(store: Store) -> None:
    with store.writing() as db:
        if store.is_sqlite and (verdict := db.scalar(text("PRAGMA quick_check(1)"))) != "ok":
            raise StoreError(f"Can't use the database {store.name}: {verdict}. {_DAMAGED}")


def _database_url() -> URL:
    if not (given := environment().get(URL_VARIABLE)):
        return URL.create("sqlite", database=str(home() / "store.db"))
    try:
        url = make_url(given)
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgresql", "postgres"):
        raise InputError(f"{URL_VARIABLE} should look like postgresql://user:password@host/database.")
    return url.set(drivername="postgresql+psycopg")
