"""deltaw backup and deltaw restore."""

import os
import secrets
import shutil
import threading
import zipfile
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from tests.support.participant import Visitor, open_study
from tests.support.web import PASSWORD, USERNAME
from webapp import accounts
from webapp.app import create_app
from webapp.backup import back_up
from webapp.backup.snapshot import open_snapshot
from webapp.config import sets_dir
from webapp.database import db
from webapp.jobs import control
from webapp.models.base import Base
from webapp.runs.table import trial_table
from webapp.studies.lifecycle import get_study


def all_rows():
    db.session.rollback()
    return {
        table.name: db.session.execute(sa.select(table).order_by(*table.primary_key)).all()
        for table in Base.metadata.sorted_tables
    }


def set_files():
    return {path.relative_to(sets_dir()): path.read_bytes() for path in sets_dir().rglob("*.*")}


def lose_everything(home):
    db.session.rollback()
    for table in reversed(Base.metadata.sorted_tables):
        db.session.execute(sa.delete(table))
        if db.engine.name == "postgresql" and table.autoincrement_column is not None:
            db.session.execute(sa.text(f"ALTER SEQUENCE {table.name}_id_seq RESTART"))
    db.session.commit()
    db.session.close()
    db.engine.dispose()
    shutil.rmtree(home)


@pytest.fixture
def study(client, researcher):
    study = open_study("memory", title='Ünïcode, "quotes"\nand lines')
    Visitor(client, study, id="finished").complete()
    control.submit("a:b", {"seeds": [1, None]}, title="A job")
    return SimpleNamespace(key=study.key)


@pytest.mark.parametrize("onto", ["the same kind of database", "SQLite"])
def test_a_restored_installation_is_the_same_and_carries_on(study, client, cli, home, tmp_path, monkeypatch, onto):
    midway = Visitor(client, study, id="midway")
    midway.answer(midway.trials[:5])
    rows, files, table, key = (
        all_rows(),
        set_files(),
        trial_table(get_study("memory")),
        (home / "secret-key").read_text(),
    )
    assert "studies: 1, runs: 2, answers: 17, sets: 1" in cli("backup", tmp_path / "backups").output
    [file] = (tmp_path / "backups").iterdir()
    assert file.stat().st_mode & 0o077 == 0

    lose_everything(home)
    if onto == "SQLite":
        monkeypatch.delenv("DATABASE_URL", raising=False)
    assert cli("restore", file).exit_code == 0

    restored = create_app()
    with restored.app_context():
        assert (all_rows(), set_files(), restored.secret_key) == (rows, files, key)
        assert (home / "secret-key").stat().st_mode & 0o077 == 0
        assert trial_table(get_study("memory")).equals(table)
        assert accounts.authenticate(USERNAME, PASSWORD)
    Visitor(restored.test_client(), url=midway.url).complete()
    Visitor(restored.test_client(), study, id="newcomer").complete()


def test_a_backup_of_sqlite_restores_into_postgresql(home, cli, tmp_path, monkeypatch):
    if "DATABASE_URL" not in os.environ:
        pytest.skip("DELTAW_TEST_DATABASE_URL does not name a PostgreSQL server")
    with monkeypatch.context() as patch:
        patch.delenv("DATABASE_URL")
        patch.setenv("DELTAW_HOME", str(tmp_path / "laptop"))
        laptop = create_app()
        with laptop.app_context():
            study = SimpleNamespace(key=open_study("memory").key)
            midway = Visitor(laptop.test_client(), study, id="midway")
            midway.answer(midway.trials[:5])
            rows = all_rows()
            back_up(tmp_path / "backup.zip")

    assert cli("restore", tmp_path / "backup.zip").exit_code == 0
    server = create_app()
    with server.app_context():
        assert (db.engine.name, all_rows()) == ("postgresql", rows)
    Visitor(server.test_client(), url=midway.url).complete()
    Visitor(server.test_client(), study, id="newcomer").complete()


def test_a_backup_made_while_answers_arrive_is_one_instant(app, study, tmp_path):
    finished, stop = threading.Semaphore(0), threading.Event()

    def keep_taking_part():
        for _ in range(500):
            if not stop.is_set():
                Visitor(app.test_client(), study, id=secrets.token_hex(4)).complete()
                finished.release()

    def let_someone_finish(stage, done, total):
        if stage == "Copying rows" or done == 0:
            while finished.acquire(blocking=False):
                pass
            assert finished.acquire(timeout=30)

    participants = threading.Thread(target=keep_taking_part)
    participants.start()
    try:
        assert finished.acquire(timeout=30)
        contents = back_up(tmp_path / "backup.zip", let_someone_finish)
    finally:
        stop.set()
        participants.join()

    assert 2 <= contents.rows["runs"] < len(all_rows()["runs"])
    with zipfile.ZipFile(tmp_path / "backup.zip") as archive:
        archive.extract("database.sqlite", tmp_path)
    with open_snapshot(tmp_path / "database.sqlite") as snapshot:
        assert snapshot.exec_driver_sql("PRAGMA foreign_key_check").all() == []
        answers = "SELECT (SELECT count(*) FROM trials WHERE run_id = runs.id) FROM runs WHERE status = 'completed'"
        assert set(snapshot.exec_driver_sql(answers).scalars()) == {12}


def test_nothing_is_ever_overwritten(study, cli, home, tmp_path):
    file = tmp_path / "backup.zip"
    cli("backup", file)
    rows, written = all_rows(), file.read_bytes()
    assert "already exists" in cli("backup", file).output
    assert "outside the data folder" in cli("backup", home / "backups").output
    assert "already holds data" in cli("restore", file).output
    assert (all_rows(), file.read_bytes()) == (rows, written)


def test_a_damaged_backup_restores_nothing(study, cli, home, tmp_path):
    file = tmp_path / "backup.zip"
    cli("backup", file)
    whole = file.read_bytes()
    lose_everything(home)
    image = whole.rindex(b"JFIF")
    for damaged in (whole[: len(whole) // 2], whole[:image] + b"XXXX" + whole[image + 4 :], os.urandom(100)):
        file.write_bytes(damaged)
        assert "is damaged" in cli("restore", file).output
        assert not sets_dir().exists()
    file.write_bytes(whole)
    assert cli("restore", file).exit_code == 0
