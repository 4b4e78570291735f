"""Serves the sample web on loopback, as a proxy, with a search engine and the witnesses."""

import json
import re
import threading
import time
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import parse_qs, urlsplit

from probekeeper.sample.sites import SamplePage, all_sites, page_at
from probekeeper.sample.witnesses import witness_reply


class SampleWeb(ThreadingHTTPServer):
    request_queue_size = 128
    daemon_threads = True
    week = 0
    clock_offset = timedelta()

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _SampleHandler)
        self.proxy_url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_exception: object) -> None:
        self.shutdown()
        self.server_close()


class _SampleHandler(BaseHTTPRequestHandler):
    server: SampleWeb

    def do_GET(self) -> None:
        url, week = urlsplit(self.path), self.server.week
        is_service = url.hostname in (None, "127.0.0.1")
        if is_service and url.path == "/search":
            page = SamplePage(json.dumps(_search(parse_qs(url.query), week)), content_type="application/json")
        elif is_service:
            page = witness_reply(self.server.proxy_url, self.path.removeprefix(self.server.proxy_url), week)
        else:
            page = page_at(url.hostname or "", url.path, week)
        body = page.html.encode()
        self.send_response(page.status)
        self.send_header("Content-Type", f"{page.content_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        for name, value in page.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def date_time_string(self, timestamp: float | None = None) -> str:
        return super().date_time_string(time.time() + self.server.clock_offset.total_seconds())

    def log_message(self, *_arguments: Any) -> None:
        """Logs nothing, to keep the sample's output clean."""


def _search(parameters: dict[str, list[str]], week: int) -> dict[str, Any]:
    """Finds every site that has any of the words, so that the harvest has something to reject."""
    query = parameters.get("q", [""])[0]
    wanted = set(re.findall(r"\w+", query.lower()))
    results = []
    for site in all_sites().values() if parameters.get("pageno", ["1"]) == ["1"] else ():
        text = " ".join(site.sentences(week))
        if score := len(wanted.intersection(re.findall(r"\w+", text.lower()))):
            results.append({"url": site.url, "title": site.name, "content": text[:200], "score": score})
    return {"query": query, "results": sorted(results, key=lambda hit: -hit["score"]), "unresponsive_engines": []}
