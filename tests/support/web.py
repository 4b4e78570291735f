"""A scriptable web on loopback: plain HTTP, TLS, and an HTTP proxy that answers for any host name itself.

    with Web() as web:
        web.serve("http://news.example/", Reply("<title>News</title>"))
        web.serve("https://old.example/*", redirect("http://news.example/"))
        os.environ.update(web.env)  # the proxy, and the authority behind its certificates

A route ignores the port, so `web.local(url)` reaches the same page without the proxy.
"""

import asyncio
import inspect
import ssl
import tempfile
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

import trustme


@dataclass
class Reply:
    body: bytes | str = b""
    status: int = 200
    # A mapping, or pairs if a name repeats. Content-Type and Content-Length are added if missing.
    headers: object = ()
    delay: float = 0.0

    def head(self, length=None):
        pairs = list(self.headers.items() if isinstance(self.headers, Mapping) else self.headers)
        names = {name.lower() for name, _ in pairs}
        if "content-type" not in names:
            pairs.append(("Content-Type", "text/html; charset=utf-8" if isinstance(self.body, str) else "text/html"))
        if length is not None and not names & {"content-length", "transfer-encoding"}:
            pairs.append(("Content-Length", length))
        lines = "".join(f"{name}: {value}\r\n" for name, value in pairs)
        return f"HTTP/1.1 {self.status} Status\r\n{lines}\r\n".encode("utf-8", "surrogateescape")

    def __bytes__(self):
        body = self.body.encode() if isinstance(self.body, str) else self.body
        return self.head(len(body)) + body


@dataclass
class Request:
    method: str
    scheme: str
    host: str
    # With the query.
    path: str
    # Names in lower case.
    headers: dict
    is_proxied: bool
    writer: asyncio.StreamWriter = field(repr=False)
    body: bytes = b""
    at: float = field(default_factory=time.monotonic)

    @property
    def url(self):
        return f"{self.scheme}://{self.host}{self.path}"


def redirect(location, status=302, **headers):
    return Reply(status=status, headers={"Location": location, **{k.replace("_", "-"): v for k, v in headers.items()}})


async def hang(request):
    await asyncio.Event().wait()


def reset(request):
    request.writer.transport.abort()


def raw(data):
    """Sends these bytes and hangs up."""
    return lambda request: request.writer.write(data)


def endless(piece, pause=0.0, headers=(), start=b""):
    """A body that never ends; with a pause, it drips."""

    async def send(request):
        request.writer.write(Reply(headers=headers).head() + start)
        while not request.writer.is_closing():
            request.writer.write(piece)
            await request.writer.drain()
            await asyncio.sleep(pause)

    return send


class Web:
    """A handler is a Reply, a page's text, or a function of the Request, plain or async, that returns one of those.

    A function that returns None has written to `request.writer` itself, and the connection is closed.
    """

    def __init__(self, address="127.0.0.1"):
        self.address = address
        self.requests = []
        # The CONNECT requests.
        self.tunnels = []
        self.connections = 0
        self.default = Reply("<title>404 Not Found</title><h1>Not Found</h1>", 404)
        # By host: "expired", "wrong-name", "untrusted" or "no-intermediate".
        self.certificate_faults = {}
        # By host: the status with which the proxy refuses a tunnel.
        self.refused_tunnels = {}
        # The Proxy-Authorization that the proxy insists on.
        self.proxy_authorization = None
        self._routes = {}
        self._contexts = {}
        self._writers = set()

    def serve(self, url, handler):
        """A path of `/*` takes every path of that host that has no route of its own."""
        parts = urlsplit(url)
        self._routes[parts.scheme, parts.hostname, _path(url)] = handler

    def local(self, url):
        """The URL with this server's port."""
        parts = urlsplit(url)
        return (
            f"{parts.scheme}://{parts.hostname}:{self.tls_port if parts.scheme == 'https' else self.port}{_path(url)}"
        )

    @property
    def urls(self):
        return [request.url for request in self.requests]

    @property
    def proxy_url(self):
        return f"http://{self.address}:{self.port}"

    @property
    def env(self):
        return {"HTTP_PROXY": self.proxy_url, "HTTPS_PROXY": self.proxy_url, "SSL_CERT_FILE": str(self.ca_file)}

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory()
        self._authority = trustme.CA()
        self.ca_file = Path(self._folder.name) / "ca.pem"
        self._authority.cert_pem.write_to_path(self.ca_file)
        self._loop = asyncio.new_event_loop()
        # Clients that hang up rudely are the point here.
        self._loop.set_exception_handler(lambda loop, context: None)
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._listen(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self._folder.cleanup()

    async def _listen(self):
        by_name = self._new_context(self.address)
        by_name.sni_callback = lambda tls, name, _: setattr(tls, "context", self.context_for(name or self.address))
        self._servers = [
            await asyncio.start_server(self._converse, self.address, 0, backlog=4096, ssl=context)
            for context in (None, by_name)
        ]
        self.port, self.tls_port = (server.sockets[0].getsockname()[1] for server in self._servers)

    async def _stop(self):
        for server in self._servers:
            server.close()
        for writer in list(self._writers):
            writer.transport.abort()
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def context_for(self, host):
        """Made on first use, which a benchmark should bring forward."""
        key = host, self.certificate_faults.get(host)
        if key not in self._contexts:
            self._contexts[key] = self._new_context(*key)
        return self._contexts[key]

    def _new_context(self, host, fault=None):
        issuers = {"untrusted": trustme.CA, "no-intermediate": self._authority.create_child_ca}
        issuer = issuers[fault]() if fault in issuers else self._authority
        validity = {"not_after": datetime(2020, 1, 1, tzinfo=UTC)} if fault == "expired" else {}
        name = "someone-else.example" if fault == "wrong-name" else host
        certificate = issuer.issue_cert(name, common_name=name[:64], **validity)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        key_and_leaf = trustme.Blob(certificate.private_key_pem.bytes() + certificate.cert_chain_pems[0].bytes())
        with key_and_leaf.tempfile() as path:
            context.load_cert_chain(path)
        return context

    async def _converse(self, reader, writer):
        self.connections += 1
        self._writers.add(writer)
        is_tunnel = False
        with suppress(OSError, EOFError, asyncio.LimitOverrunError, ValueError):
            while True:
                request = await _read_request(reader, writer, is_tunnel)
                wanted = self.proxy_authorization if request.is_proxied and not is_tunnel else None
                if wanted and request.headers.get("proxy-authorization") != wanted:
                    writer.write(bytes(Reply(status=407)))
                elif request.method == "CONNECT":
                    is_tunnel = await self._open_tunnel(request)
                elif not await self._answer(request):
                    break
        writer.close()
        self._writers.discard(writer)

    async def _open_tunnel(self, request):
        self.tunnels.append(request)
        if request.host in self.refused_tunnels:
            request.writer.write(bytes(Reply(status=self.refused_tunnels[request.host])))
            return False
        context = self.context_for(request.host)
        request.writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        await request.writer.start_tls(context)
        return True

    async def _answer(self, request):
        self.requests.append(request)
        site = request.scheme, request.host
        reply = self._routes.get((*site, request.path), self._routes.get((*site, "/*"), self.default))
        if callable(reply):
            reply = reply(request)
        if inspect.isawaitable(reply):
            reply = await reply
        if reply is None:
            return False
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        if reply.delay:
            await asyncio.sleep(reply.delay)
        request.writer.write(bytes(reply))
        await request.writer.drain()
        return request.headers.get("connection") != "close"


def _path(url):
    rest = url.partition("://")[2].partition("#")[0]
    return "/" + rest.partition("/")[2]


async def _read_request(reader, writer, is_tunnel):
    first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").strip().split("\r\n")
    method, target, _ = first.split(" ")
    headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
    body = await reader.readexactly(int(headers.get("content-length", 0)))
    if target.startswith("/"):
        scheme = "https" if writer.get_extra_info("ssl_object") else "http"
        return Request(
            method, scheme, urlsplit(f"//{headers.get('host')}").hostname, target, headers, is_tunnel, writer, body
        )
    url = f"https://{target}" if method == "CONNECT" else target
    return Request(method, urlsplit(url).scheme, urlsplit(url).hostname, _path(url), headers, True, writer, body)
