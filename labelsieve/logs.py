"""Logs as JSON lines. They carry request and job ids, and never users' text."""

import json
import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "color_message", "data"}


def trace(error: BaseException) -> str:
    """Where an error came from. Its message is left out, because it may quote a user's text."""
    return "".join(traceback.format_tb(error.__traceback__)) + type(error).__name__


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            "request_id": request_id.get(),
            "trace": trace(record.exc_info[1]) if record.exc_info and record.exc_info[1] else None,
            **{name: value for name, value in vars(record).items() if name not in _STANDARD},
        }
        return json.dumps({name: v for name, v in line.items() if v is not None}, default=str)


def log_to_stderr(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("labelsieve").setLevel(level.upper())
