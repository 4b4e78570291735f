import hashlib
import json
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

FILES = {
    "config.json": b"{}",
    "tokenizer.json": b"[]",
    "model.safetensors": bytes(3_000_000),
    "other.bin": bytes(10**6),
}
COMMIT = "a" * 40
SCRIPT = """
import pathlib
from probekeeper import logs, progress
from probekeeper.meaning.download import find_model
logs.configure_logging()
progress._SECONDS_BETWEEN_LINES = 0
for _ in range(2):
    print(sorted(path.name for path in find_model("someone/model", pathlib.Path()).iterdir()))
"""


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        if "/tree/" in self.path:
            listing = [
                {"type": "file", "path": name, "size": len(data), "oid": hashlib.sha1(data).hexdigest()}
                for name, data in FILES.items()
            ]
        else:
            listing = {"id": "someone/model", "sha": COMMIT, "siblings": [{"rfilename": name} for name in FILES]}
        body = FILES.get(self.path.rpartition("/")[2]) or json.dumps(listing).encode()
        self.send_response(200)
        for header in (
            ("Content-Length", len(body)),
            ("X-Repo-Commit", COMMIT),
            ("ETag", hashlib.sha1(body).hexdigest()),
        ):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body * (self.command == "GET"))

    do_HEAD = do_GET


@pytest.mark.slow
def test_the_download_says_its_size_first_and_happens_once(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        hub = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path),
            "HF_HUB_CACHE": str(tmp_path),
        }
        done = subprocess.run([sys.executable, "-c", SCRIPT], env=os.environ | hub, capture_output=True, text=True)
        server.shutdown()
    lines = done.stderr.splitlines()
    assert lines[0] == "Downloading the model someone/model: 3 MB, once for all homes."
    assert lines[-1] == "Downloading the model (MB): 3 of 3"
    assert done.stderr.count("once for all") == 1
    assert done.stdout.splitlines() == [str(sorted(FILES.keys() - {"other.bin"}))] * 2
