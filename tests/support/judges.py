"""A loopback judge that keeps what it is sent, and can be told to misbehave."""

import json
import threading
from types import SimpleNamespace

from benchmarks.judge.replay import ReplayServer, completion

__all__ = ["ScriptedJudge", "completion", "error"]


def error(status, message="No.", **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return status, named, json.dumps({"error": {"message": message}}).encode()


class ScriptedJudge(ReplayServer):
    """`script(number, request)` may give a reply in place of the table's. Numbers count from 0."""

    def __init__(self, labels=None, script=None):
        super().__init__(labels or {})
        self.script, self.requests = script, []
        self._lock = threading.Lock()

    @classmethod
    def knowing(cls, rows):
        """It gives the `gold` of each of `samples`' rows."""
        return cls({(row["text"],): row["gold"] for row in rows})

    @property
    def settings(self):
        return {"judge_url": self.url, "judge_model": "scripted"}

    @property
    def asked(self):
        return [request.texts for request in self.requests]

    def reply(self, path, headers, request):
        texts = tuple(json.loads(request["messages"][-1]["content"])["texts"])
        seen = SimpleNamespace(path=path, headers=headers, body=request, texts=texts)
        with self._lock:
            number = len(self.requests)
            self.requests.append(seen)
        return (self.script and self.script(number, seen)) or super().reply(path, headers, request)
