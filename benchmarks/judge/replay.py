"""A loopback server that speaks OpenAI's chat API, and answers from a table."""

import json
import threading
from collections.abc import Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from labelsieve.schemas.common import Label

Reply = tuple[int, dict[str, str], bytes]
"""The status, the headers and the body."""


def completion(content: str) -> Reply:
    message = {"role": "assistant", "content": content}
    body = {
        "choices": [{"message": message}],
        "usage": {"prompt_tokens": 9, "completion_tokens": 4},
    }
    return 200, {}, json.dumps(body).encode()


class ReplayServer:
    def __init__(self, labels: Mapping[tuple[str, ...], Label | None]) -> None:
        """`labels` has the answer for each row's texts. Of other rows the server cannot tell."""
        self.labels, replay = labels, self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                status, headers, body = replay.reply(self.path, dict(self.headers), request)
                self.send_response(status)
                for name, value in {"Content-Length": str(len(body)), **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_: object) -> None:
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 128

            def handle_error(self, *_: object) -> None:
                """A client may hang up."""

        self._server = Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def reply(self, path: str, headers: dict[str, str], request: dict[str, Any]) -> Reply:
        texts = tuple(json.loads(request["messages"][-1]["content"])["texts"])
        return completion(json.dumps({"label": self.labels.get(texts), "reason": "As recorded."}))
