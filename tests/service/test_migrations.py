from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pkgutil import iter_modules

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect, make_url, text

from labelsieve import db, migrations
from labelsieve.db.engine import Database
from labelsieve.db.tables import SEARCH_INDEX, metadata
from labelsieve.errors import InputError
from tests.support.deployment import environment, run_command


def test_the_migrations_make_the_tables(scope):
    for module in iter_modules(db.__path__):  # Several of them add tables to `metadata`.
        import_module(f"labelsieve.db.{module.name}")
    with scope.db.read() as connection:
        options = {"compare_server_default": True, "include_name": lambda n, *_: n != SEARCH_INDEX}
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, metadata) == []
        assert context.get_current_revision() == migrations.REVISIONS[-1]


@pytest.mark.parametrize("may_extend", [True, False])
def test_postgres_indexes_the_texts_where_the_user_may_add_the_extension(postgres, may_extend):
    url = make_url(postgres.new_database())
    database = Database(url)
    if not may_extend:
        with database.write() as connection:
            connection.execute(text("CREATE USER humble; GRANT CREATE ON SCHEMA public TO humble"))
        database.close()
        database = Database(url.set(username="humble"))
    migrations.migrate(database)
    with database.read() as connection:
        names = [index["name"] for index in inspect(connection).get_indexes("findings")]
        assert migrations.stored_revision(connection) == migrations.REVISIONS[-1]
    database.close()
    assert (SEARCH_INDEX in names) == may_extend


def test_several_processes_may_migrate_at_once(database_url, tmp_path):
    env = environment(tmp_path, tmp_path, database_url=database_url)
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: run_command(env, "migrate"), range(3)))
    assert [run.returncode for run in runs] == [0, 0, 0], [run.stderr for run in runs]


def test_a_newer_database_is_refused(scope):
    with scope.db.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    for step in (migrations.prepare, migrations.migrate):
        with pytest.raises(InputError, match="newer labelsieve"):
            step(scope.db)


def test_both_spellings_of_a_postgres_url_work(postgres):
    for scheme in ("postgresql", "postgresql+psycopg"):
        database = Database(postgres.url.replace("postgresql", scheme))
        with database.read() as connection:
            assert connection.scalar(text("SELECT 1")) == 1
        database.close()


@pytest.mark.parametrize("url", ["mysql://host/name", "sqlite://", "nonsense"])
def test_other_urls_are_refused(url):
    with pytest.raises(InputError, match="LABELSIEVE_DATABASE_URL"):
        Database(url)
