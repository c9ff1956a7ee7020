"""The database: SQLite in WAL mode or PostgreSQL, brought up to date whenever an app starts.

On both, reads see the latest committed data and a transaction holds locks from its first write.
Code that checks and then writes calls `lock` first.
"""

import sqlite3
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config as AlembicConfig
from alembic.util import CommandError
from filelock import FileLock
from flask import Flask
from flask_sqlalchemy import SQLAlchemy

import migrations
from webapp.config import home
from webapp.errors import UserError
from webapp.models.base import Base

MIGRATION_LOCK = 0x64656C746177  # "deltaw", as a PostgreSQL advisory lock
WAIT_SECONDS = 10
HURRIED_TRIES = 500


db = SQLAlchemy(metadata=Base.metadata, session_options={"expire_on_commit": False})


def lock(row: Base) -> None:
    """Keep other writers of this row waiting until commit or rollback, and reload the row."""
    state = sa.inspect(row)
    [key] = state.mapper.primary_key
    touch = sa.update(state.mapper).where(key == getattr(row, key.name)).values({key: key})
    db.session.execute(touch, execution_options={"synchronize_session": False})
    db.session.refresh(row)


def hurry_to_write(connection: sa.Connection) -> None:
    """Go ahead of SQLite's other writers, whose tries for its one lock come up to 100 ms apart."""
    if isinstance(driver := connection.connection.driver_connection, sqlite3.Connection):
        driver.execute("PRAGMA busy_timeout = 1")
        for _ in range(HURRIED_TRIES):
            with suppress(sqlite3.OperationalError):  # if it lasts, the first write reports it
                driver.execute("BEGIN IMMEDIATE")
                break
        driver.execute(f"PRAGMA busy_timeout = {1000 * WAIT_SECONDS}")


def purge_deleted() -> None:
    """Empty SQLite's write-ahead log, which still holds deleted rows. A long read leaves that to a later checkpoint."""
    if db.engine.dialect.name == "sqlite":
        with db.engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA busy_timeout = 50")  # answers wait for as long as this does
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").close()
            connection.invalidate()


def init_database(app: Flask, url: str) -> None:
    """Migrate the database and give the app its `db.session`."""
    migrate(url)
    sqlite = url.startswith("sqlite")
    app.config["SQLALCHEMY_DATABASE_URI"] = url
    app.config["SQLALCHEMY_ENGINE_OPTIONS"] = {
        "connect_args": _connect_args(url),
        "pool_pre_ping": not sqlite,
        "hide_parameters": True,  # participants' ids stay out of error logs
    }
    db.init_app(app)
    if sqlite:
        with app.app_context():
            sa.event.listen(db.engine, "connect", _configure_sqlite)


def _connect_args(url: str) -> dict[str, int]:
    if url.startswith("sqlite"):
        return {"timeout": WAIT_SECONDS}
    # A server that vanishes without closing its connections would otherwise hold up saves for a quarter of an hour.
    return {
        "connect_timeout": WAIT_SECONDS,
        "tcp_user_timeout": 1000 * WAIT_SECONDS,
        "keepalives_idle": WAIT_SECONDS,
        "keepalives_interval": 2,
    }


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA synchronous = FULL")  # a confirmed answer survives a power cut
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON")  # erased rows are overwritten in the file


def alembic_config(connection: sa.Connection) -> AlembicConfig:
    config = AlembicConfig(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(migrations.__file__).parent))
    return config


def migrate(url: str) -> None:
    """Apply pending migrations in one transaction; safe when many processes start at once."""
    # A connection of its own leaves foreign keys off, so rebuilding a table cascades to nothing.
    engine = sa.create_engine(url, poolclass=sa.NullPool, connect_args=_connect_args(url))
    try:
        with FileLock(home() / "migrate.lock"), engine.begin() as connection:
            if engine.dialect.name == "sqlite":
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(MIGRATION_LOCK)))
            command.upgrade(alembic_config(connection), "head")
    except sa.exc.DatabaseError as error:
        raise UserError(f"The database at {engine.url} cannot be used: {error.orig}") from error
    except CommandError as error:
        raise UserError(f"The database belongs to a newer version of deltaw. {error}") from error
