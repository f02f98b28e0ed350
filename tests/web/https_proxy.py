"""A proxy on loopback that ends TLS and, as nginx does by default, sends its upstream's Host."""

import shutil
import ssl
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import needs
from tests.support.servers import HOST


class _Server(ThreadingHTTPServer):
    # A page's files are asked for at once, and connections beyond the default of 5 may be reset.
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """Chromium refuses the certificate once on each connection, before it lets it pass."""
        if not isinstance(sys.exception(), ssl.SSLError):
            super().handle_error(request, client_address)


@contextmanager
def https_proxy(port, folder):
    """Gives its URL. Its certificate is self-signed."""
    if not shutil.which("openssl"):
        needs.missing("openssl is not on PATH.")
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key -out cert"
    subprocess.run(make.split(), cwd=folder, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "cert", folder / "key")

    class Forwarder(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            del self.headers["Host"]
            upstream = HTTPConnection(HOST, port)
            upstream.request(self.command, self.path, body, dict(self.headers))
            answer = upstream.getresponse()
            self.send_response_only(answer.status)
            for name, value in answer.getheaders():
                if name.lower() != "transfer-encoding":
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(answer.read())
            upstream.close()

        do_GET = do_POST = do_PUT = do_DELETE = forward

    with _Server((HOST, 0), Forwarder) as server:
        # A browser opens spare connections and says nothing, which must not hold up the others.
        server.socket = tls.wrap_socket(
            server.socket, server_side=True, do_handshake_on_connect=False
        )
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"https://{HOST}:{server.server_port}"
        finally:
            server.shutdown()
