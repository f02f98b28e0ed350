"""The fault drills mean something only if these servers really die and really come back."""

import psycopg
import pytest
import redis

from tests.support.servers import Postgres, Redis


def test_killed_postgres_drops_its_clients_and_comes_back_with_its_data(tmp_path):
    with Postgres(tmp_path) as server:
        url = server.new_database()
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("CREATE TABLE kept AS SELECT 'naïve' AS word")
            server.kill()
            with pytest.raises(psycopg.OperationalError):
                connection.execute("SELECT 1")
        server.start()
        with psycopg.connect(url) as connection:
            assert connection.execute("SELECT length(word) FROM kept").fetchall() == [(5,)]


def test_redis_forgets_when_flushed_or_killed(tmp_path):
    with Redis(tmp_path) as server, redis.Redis.from_url(server.url) as client:
        client.set("message", 1)
        server.flush()
        assert client.get("message") is None
        client.set("message", 1)
        server.kill()
        with pytest.raises(redis.ConnectionError):
            client.ping()
        server.start()
        assert client.get("message") is None
