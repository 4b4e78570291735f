"""One GET and its response, through aiohttp, on a connection that `Dial` opens."""

import asyncio
from collections.abc import Mapping
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

import aiohttp
from aiohttp.client_proto import ResponseHandler
from aiohttp.client_reqrep import ConnectionKey
from yarl import URL

from probekeeper.capture.failures import classify
from probekeeper.capture.headers import header_pair
from probekeeper.capture.live.dialing import Dial
from probekeeper.capture.live.identity import browser_headers
from probekeeper.capture.live.replies import Answer, read_reply
from probekeeper.capture.live.routes import Route
from probekeeper.capture.snapshot import Response
from probekeeper.services.proxies import Proxy

MAX_HEADER_BYTES = 32_768
MAX_HEADERS = 200

# aiohttp has no way to hand a request's own data to its connector.
_dial: ContextVar[Dial] = ContextVar("dial")


class _Connector(aiohttp.BaseConnector):
    async def _create_connection(self, req: aiohttp.ClientRequest, traces: Any, timeout: Any) -> ResponseHandler:
        dial = _dial.get()
        protocol = ResponseHandler(asyncio.get_running_loop())
        try:
            await dial.connect(protocol, with_tls=req.is_ssl())
        except OSError as error:
            raise classify(error, dial.stage) from error
        if not dial.route.is_forwarded:
            # Few hosts are asked twice, and thousands of idle sockets would use up the open files.
            protocol.force_close()
        return protocol


class _Request(aiohttp.ClientRequest):
    @property
    def connection_key(self) -> ConnectionKey:
        key = super().connection_key
        # A connection to a forwarding proxy serves every host.
        return key._replace(host="", port=0) if self.proxy else key


class HttpClient:
    def __init__(self) -> None:
        self._session = aiohttp.ClientSession(
            connector=_Connector(limit=0),
            request_class=_Request,
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None),
            auto_decompress=False,
            max_line_size=MAX_HEADER_BYTES,
            max_field_size=MAX_HEADER_BYTES,
            max_headers=MAX_HEADERS,
        )

    async def get(self, route: Route, extra_headers: Mapping[str, str], seconds: float) -> Answer:
        """Raises CaptureError if there was no response."""
        dial = Dial(route)
        _dial.set(dial)
        deadline = asyncio.get_running_loop().time() + seconds
        try:
            async with await self._send(dial, extra_headers, deadline) as reply:
                headers = tuple(header_pair(name, value) for name, value in reply.raw_headers)
                head = Response(route.target.url, reply.status, headers, address=dial.address, tls=dial.tls)
                return await read_reply(route, head, reply.content.readany, deadline)
        finally:
            if not route.is_forwarded:
                dial.hang_up()

    async def close(self) -> None:
        await self._session.close()

    async def _send(self, dial: Dial, extra_headers: Mapping[str, str], deadline: float) -> aiohttp.ClientResponse:
        route = dial.route
        headers = {**browser_headers(route.target), **extra_headers}
        forwarder = route.proxy if route.is_forwarded else None
        if forwarder and forwarder.authorization:
            headers["Proxy-Authorization"] = forwarder.authorization
        try:
            async with asyncio.timeout_at(deadline):
                return await self._session.get(
                    URL(route.target.url, encoded=True),
                    headers=headers,
                    allow_redirects=False,
                    proxy=_proxy_url(forwarder) if forwarder else None,
                )
        except Exception as error:
            raise classify(error, dial.stage) from error


@lru_cache(maxsize=8)
def _proxy_url(proxy: Proxy) -> URL:
    return URL.build(scheme=proxy.scheme, host=proxy.host, port=proxy.port)
