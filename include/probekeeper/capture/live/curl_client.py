"""One GET through curl, which has Chrome's handshake and HTTP/2, and reads replies that aiohttp refuses."""

import asyncio
from collections.abc import Mapping
from contextlib import closing
from typing import Any

import certifi
from curl_cffi import AsyncCurl, Curl, CurlECode, CurlError, CurlHttpVersion, CurlInfo, CurlOpt

from probekeeper.capture.failures import CaptureError, classify
from probekeeper.capture.headers import header_pair
from probekeeper.capture.live.identity import CHROME, browser_headers
from probekeeper.capture.live.replies import Answer, read_reply
from probekeeper.capture.live.routes import Route
from probekeeper.capture.live.tls import own_authorities
from probekeeper.capture.snapshot import Cause, Response, Stage
from probekeeper.urls import is_ip

_PIECE = 65_536
_FAILURES = {
    CurlECode.COULDNT_RESOLVE_PROXY: (Stage.PROXY, Cause.REFUSED),
    CurlECode.PROXY: (Stage.PROXY, Cause.REFUSED),
    CurlECode.COULDNT_CONNECT: (Stage.CONNECT, Cause.REFUSED),
    CurlECode.SSL_CONNECT_ERROR: (Stage.TLS, Cause.PROTOCOL),
    CurlECode.PEER_FAILED_VERIFICATION: (Stage.TLS, Cause.CERTIFICATE),
    CurlECode.GOT_NOTHING: (Stage.HTTP, Cause.RESET),
    CurlECode.RECV_ERROR: (Stage.HTTP, Cause.RESET),
}


class CurlClient:
    """Create it inside the event loop."""

    def __init__(self) -> None:
        self._transfers = AsyncCurl()

    async def get(self, route: Route, extra_headers: Mapping[str, str], seconds: float) -> Answer:
        """Raises CaptureError if there was no response."""
        deadline = asyncio.get_running_loop().time() + seconds
        with closing(Curl()) as curl:
            if curl.impersonate(f"chrome{CHROME}", default_headers=False):
                raise CaptureError(Stage.HTTP, Cause.OTHER, f"curl_cffi is too old to know Chrome {CHROME}")
            for option, value in _options(route, extra_headers).items():
                curl.setopt(option, value)
            transfer = _Transfer(curl, self._transfers)
            try:
                head = await transfer.head(route, deadline)
                return await read_reply(route, head, transfer.read, deadline)
            finally:
                self._transfers.remove_handle(curl)

    async def close(self) -> None:
        await self._transfers.close()


def _options(route: Route, extra_headers: Mapping[str, str]) -> dict[CurlOpt, Any]:
    target = route.target
    file, folder = own_authorities()
    # In Chrome's order. curl leaves out those that do not belong to the version of HTTP in use.
    headers = {"Host": target.authority, "Connection": "keep-alive", **browser_headers(target), **extra_headers}
    if target.scheme == "https":
        headers["Priority"] = "u=0, i"
    options: dict[CurlOpt, Any] = {
        CurlOpt.URL: target.url,
        CurlOpt.PATH_AS_IS: 1,
        # No browser asks to upgrade plain HTTP.
        CurlOpt.HTTP_VERSION: CurlHttpVersion.V2TLS,
        CurlOpt.HTTPHEADER: [f"{name}: {value}".encode() for name, value in headers.items()],
        CurlOpt.HTTPHEADER_ORDER: ",".join(headers),
        # Each hop must pass the guard, and each body our limits.
        CurlOpt.FOLLOWLOCATION: 0,
        CurlOpt.HTTP_CONTENT_DECODING: 0,
        CurlOpt.FRESH_CONNECT: 1,
        CurlOpt.FORBID_REUSE: 1,
        # Even when empty, these two keep curl from reading the environment.
        CurlOpt.PROXY: route.proxy.url if route.proxy else "",
        CurlOpt.NOPROXY: "",
        CurlOpt.SUPPRESS_CONNECT_HEADERS: 1,
        CurlOpt.CAINFO: file or certifi.where(),
        CurlOpt.PROXY_CAINFO: file or certifi.where(),
    }
    if folder:
        options |= {CurlOpt.CAPATH: folder, CurlOpt.PROXY_CAPATH: folder}
    if route.addresses and not is_ip(target.host):
        addresses = ",".join(f"[{address}]" if ":" in address else address for address in route.addresses)
        options[CurlOpt.RESOLVE] = [f"{target.endpoint}:{addresses}"]
    return options


class _Transfer:
    """Turns curl's callbacks into a head to wait for and a body to read."""

    def __init__(self, curl: Curl, transfers: AsyncCurl) -> None:
        self._curl = curl
        self._status = 0
        self._address = ""
        self._lines: list[bytes] = []
        self._has_head = False
        self._has_head_or_ended = asyncio.Event()
        self._body = asyncio.StreamReader()
        self._error: CurlError | None = None
        curl.setopt(CurlOpt.HEADERFUNCTION, self._take_line)
        curl.setopt(CurlOpt.WRITEFUNCTION, self._take_piece)
        transfers.add_handle(curl).add_done_callback(self._end)

    async def head(self, route: Route, deadline: float) -> Response:
        try:
            async with asyncio.timeout_at(deadline):
                await self._has_head_or_ended.wait()
        except TimeoutError as error:
            raise classify(error, Stage.HTTP) from error
        if not self._has_head:
            code = CurlECode(self._error.code) if self._error else CurlECode.GOT_NOTHING
            raise CaptureError(*_FAILURES.get(code, (Stage.HTTP, Cause.PROTOCOL)), f"curl: {code.name}")
        fields = (line.partition(b":") for line in self._lines)
        headers = tuple(header_pair(name.strip(), value.strip()) for name, colon, value in fields if colon)
        return Response(route.target.url, self._status, headers, address="" if route.proxy else self._address)

    async def read(self) -> bytes:
        piece = await self._body.read(_PIECE)
        if not piece and self._error:
            raise ConnectionResetError(f"curl: {CurlECode(self._error.code).name}")
        return piece

    def _take_line(self, line: bytes) -> int:
        if self._has_head:
            # A trailer.
            return len(line)
        if line.strip():
            self._lines.append(line)
            return len(line)
        status = self._curl.getinfo(CurlInfo.RESPONSE_CODE)
        address = self._curl.getinfo(CurlInfo.PRIMARY_IP)
        assert isinstance(status, int) and isinstance(address, bytes)
        if status < 200:
            self._lines.clear()
        else:
            del self._lines[:1]
            self._status, self._address, self._has_head = status, address.decode(), True
            self._has_head_or_ended.set()
        return len(line)

    def _take_piece(self, piece: bytes) -> int:
        self._body.feed_data(piece)
        return len(piece)

    def _end(self, outcome: asyncio.Future[None]) -> None:
        if not outcome.cancelled() and (error := outcome.exception()):
            self._error = error if isinstance(error, CurlError) else CurlError(str(error), CurlECode.WRITE_ERROR)
        self._body.feed_eof()
        self._has_head_or_ended.set()
