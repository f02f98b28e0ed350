"""Someone else's web server on loopback: it hosts files, stands for the Hub, and takes webhooks."""

import ssl
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from tests.support.servers import HOST


@dataclass
class Answer:
    body: object = b""
    """Bytes, or chunks that are sent as they come, with no length."""
    status: int = 200
    headers: dict = field(default_factory=dict)


def redirect(to, status=302):
    return Answer(status=status, headers={"Location": to})


class Site(ThreadingHTTPServer):
    """`answers` has an `Answer` for each path, or a function that gives one."""

    def __init__(self, key=None, certificate=None):
        super().__init__((HOST, 0), _Handler)
        self.url = f"{'https' if key else 'http'}://{HOST}:{self.server_port}"
        self.answers, self.requests, self.closing = {}, [], threading.Event()
        if key:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(certificate, key)
            self.socket = tls.wrap_socket(self.socket, server_side=True)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.requests.append(SimpleNamespace(path=self.path, headers=headers, body=body))
        answer = self.server.answers.get(self.path.partition("?")[0], Answer(status=404))
        answer = answer() if callable(answer) else answer
        whole = isinstance(answer.body, bytes)
        length = {"Content-Length": len(answer.body)} if whole else {}
        with suppress(OSError):  # The client may have left.
            self.send_response(answer.status)
            for name, value in (length | answer.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            for chunk in [answer.body] if whole else answer.body:
                self.wfile.write(chunk)

    do_POST = do_GET

    def log_message(self, *_):
        pass
