"""A model hub on loopback, for huggingface_hub's real client. It can hang, break off or garble."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.servers import HOST

NAME = "some/model"
WEIGHTS = "model.safetensors"


class LoopbackHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__((HOST, 0), _Handler)
        self.url = f"http://{HOST}:{self.server_port}"
        self.revisions, self.sent = {}, []
        self.faults = iter(())
        """What happens to each download of the weights in turn."""
        self.down = False
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def publish(self, folder):
        """Makes the folder's files the newest revision, and returns that."""
        revision = f"{len(self.revisions) + 1:040x}"
        files = (file for file in folder.rglob("*") if file.is_file())
        self.revisions[revision] = {f.relative_to(folder).as_posix(): f.read_bytes() for f in files}
        return revision


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        if hub.down:
            return  # The connection closes with no answer.
        if path.startswith(f"/api/models/{NAME}"):
            revision = path.partition("/revision/")[2] or max(hub.revisions)
            siblings = [{"rfilename": file} for file in hub.revisions[revision]]
            body = json.dumps({"id": NAME, "sha": revision, "siblings": siblings}).encode()
            self.begin(200, {"Content-Length": len(body)})
            self.wfile.write(body)
        elif path.startswith(f"/{NAME}/resolve/"):
            self.send_file(*path.removeprefix(f"/{NAME}/resolve/").split("/", 1))
        else:
            self.begin(404, {"Content-Length": 0})

    do_HEAD = do_GET

    def send_file(self, revision, file):
        hub = self.server
        whole = hub.revisions[revision][file]
        large = file.endswith(WEIGHTS)
        etag = hashlib.sha256(whole) if large else hashlib.sha1(b"blob %d\0" % len(whole) + whole)
        start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").split("-")[0])
        body = whole[start:]
        headers = {"X-Repo-Commit": revision, "ETag": f'"{etag.hexdigest()}"'}
        if start:
            headers["Content-Range"] = f"bytes {start}-{len(whole) - 1}/{len(whole)}"
        self.begin(206 if start else 200, headers | {"Content-Length": len(body)})
        if self.command == "HEAD":
            return
        hub.sent.append((file, start))
        fault = next(hub.faults, None) if large else None
        if fault == "garbles":
            self.wfile.write(body[:-8] + b"garbled!")
        elif fault in ("breaks off", "hangs"):
            self.wfile.write(body[: len(body) // 2])
        elif fault != "is silent":
            self.wfile.write(body)
        if fault in ("hangs", "is silent"):
            hub.closing.wait()

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass
