"""Celery on Redis. A message only wakes a worker: the database says whether there is work."""

import os
from functools import cached_property
from typing import Any, Literal
from urllib.parse import parse_qsl, urlencode

from labelsieve.errors import InputError, UnavailableError

TASK = "labelsieve.run_job"
Queue = Literal["jobs", "gpu"]

_TIMEOUTS = {"socket_connect_timeout": 2, "socket_timeout": 5}


class Broker:
    def __init__(self, url: str) -> None:
        if not url.startswith(("redis://", "rediss://")):
            raise InputError(
                "invalid_setting", "LABELSIEVE_BROKER_URL must look like redis://host:6379/0."
            )
        self._url = _verifying(url)

    @cached_property
    def celery(self) -> Any:
        from celery import Celery  # Imported on use, so that the default deployment never does.

        # Celery would let these override what it is told here.
        for name in [name for name in os.environ if name.startswith("CELERY_")]:
            del os.environ[name]
        app = Celery("labelsieve", broker=self._url, set_as_current=False)
        app.conf.update(
            # A lost job is found through the database, so a message is acknowledged as it comes.
            # One acknowledged late, on a connection that has died meanwhile, can stop the consumer.
            task_acks_late=False,
            task_ignore_result=True,
            task_publish_retry=False,
            task_default_queue="jobs",
            worker_prefetch_multiplier=1,
            worker_disable_prefetch=True,
            worker_enable_remote_control=False,
            worker_hijack_root_logger=False,
            worker_redirect_stdouts=False,
            worker_cancel_long_running_tasks_on_connection_loss=False,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            broker_transport_options=dict(_TIMEOUTS),
        )
        return app

    @cached_property
    def _redis(self) -> Any:
        from redis import Redis

        return Redis.from_url(self._url, retry=None, **_TIMEOUTS)

    def publish(self, job_id: str, queue: Queue) -> None:
        try:
            with self.celery.connection_for_write(transport_options={"max_retries": 0}) as link:
                self.celery.send_task(TASK, args=[job_id], queue=queue, connection=link)
        except Exception as error:  # Kombu passes on its own errors, Redis's and the socket's.
            raise _unavailable() from error

    def waiting(self, queue: Queue) -> int:
        """How many messages no worker has taken yet."""
        from redis import RedisError

        try:
            return int(self._redis.llen(queue))
        except RedisError as error:
            raise _unavailable() from error


def _verifying(url: str) -> str:
    """Kombu accepts any certificate unless the URL says otherwise."""
    if not url.startswith("rediss://"):
        return url
    address, _, query = url.partition("?")
    options = dict(parse_qsl(query))
    # Kombu also knows `CERT_REQUIRED`, but redis-py knows only `required`.
    wanted = options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    return f"{address}?{urlencode(options | {'ssl_cert_reqs': wanted})}"


def _unavailable() -> UnavailableError:
    return UnavailableError(
        "broker_unavailable", "Redis does not answer. Jobs stay queued until it does."
    )
