"""Opens the connection that a Route describes: straight, to a proxy, or through a proxy's tunnel."""

import asyncio
import re
import socket

from probekeeper.capture.failures import CaptureError
from probekeeper.capture.live.routes import Route
from probekeeper.capture.live.sockets import open_directly, open_socket, open_through_socks
from probekeeper.capture.live.tls import client_context, describe
from probekeeper.capture.snapshot import Cause, Stage, TlsFacts
from probekeeper.services.proxies import SOCKS, Proxy
from probekeeper.urls import is_ip

_MAX_TUNNEL_REPLY = 65_536
_STATUS_LINE = re.compile(rb"HTTP/1\.[01] ([0-9]{3})")


class Dial:
    """One attempt to connect. `stage` says how far it got, so that an error or time-out can be placed."""

    def __init__(self, route: Route) -> None:
        self.route = route
        self.stage = Stage.HTTP
        self.address = ""
        self.tls: TlsFacts | None = None
        self.transport: asyncio.Transport | None = None

    async def connect(self, protocol: asyncio.Protocol, *, with_tls: bool) -> asyncio.Transport:
        """Connects `protocol` to the target, or to the proxy if that forwards the request."""
        self.hang_up()
        try:
            if self.route.proxy is None:
                self.transport = await self._connect_directly(protocol, with_tls)
            elif self.route.proxy.scheme == SOCKS:
                self.transport = await self._connect_through_socks(self.route.proxy, protocol, with_tls)
            elif self.route.is_forwarded:
                self.transport = await self._connect_to_proxy(self.route.proxy, protocol)
            else:
                self.transport = await self._connect_through(self.route.proxy, protocol, with_tls)
        except BaseException:
            self.hang_up()
            raise
        if with_tls:
            self.tls = describe(self.transport)
        self.stage = Stage.HTTP
        return self.transport

    def hang_up(self) -> None:
        # A polite TLS shutdown would let a hostile server keep the socket open.
        if self.transport:
            self.transport.abort()
            self.transport = None

    async def _connect_directly(self, protocol: asyncio.Protocol, with_tls: bool) -> asyncio.Transport:
        self.stage = Stage.CONNECT
        target = self.route.target
        connected = await open_directly(self.route)
        try:
            self.address = connected.getpeername()[0]
        except OSError:
            connected.close()
            raise ConnectionResetError("the server hung up at once") from None
        if with_tls:
            self.stage = Stage.TLS
        return await _attach(connected, protocol, target.host if with_tls else None)

    async def _connect_through_socks(
        self, proxy: Proxy, protocol: asyncio.Protocol, with_tls: bool
    ) -> asyncio.Transport:
        self.stage = Stage.PROXY
        connected = await open_through_socks(proxy, self.route.target)
        if with_tls:
            self.stage = Stage.TLS
        return await _attach(connected, protocol, self.route.target.host if with_tls else None)

    async def _connect_to_proxy(self, proxy: Proxy, protocol: asyncio.Protocol) -> asyncio.Transport:
        self.stage = Stage.PROXY
        addresses: tuple[str, ...] = (proxy.host,)
        if not is_ip(proxy.host):
            found = await asyncio.get_running_loop().getaddrinfo(proxy.host, proxy.port, type=socket.SOCK_STREAM)
            addresses = tuple(str(entry[4][0]) for entry in found)
        connected = await open_socket(addresses, proxy.port)
        return await _attach(connected, protocol, proxy.host if proxy.scheme == "https" else None, for_proxy=True)

    async def _connect_through(self, proxy: Proxy, protocol: asyncio.Protocol, with_tls: bool) -> asyncio.Transport:
        target = self.route.target
        reply = _TunnelReply()
        self.transport = transport = await self._connect_to_proxy(proxy, reply)
        credentials = f"Proxy-Authorization: {proxy.authorization}\r\n" if proxy.authorization else ""
        transport.write(f"CONNECT {target.endpoint} HTTP/1.1\r\nHost: {target.endpoint}\r\n{credentials}\r\n".encode())
        status = await reply.status
        if status is None:
            raise CaptureError(Stage.PROXY, Cause.PROTOCOL, "the proxy gave no HTTP answer")
        if not 200 <= status < 300:
            raise proxy_refusal(status)
        if with_tls:
            self.stage = Stage.TLS
            loop = asyncio.get_running_loop()
            secured = await loop.start_tls(transport, protocol, client_context(), server_hostname=target.host)
            if secured is None:
                raise ConnectionResetError("the server hung up after the handshake")
            transport = secured
        else:
            transport.set_protocol(protocol)
        protocol.connection_made(transport)
        return transport


def proxy_refusal(status: int) -> CaptureError:
    if status == 407:
        return CaptureError(Stage.PROXY, Cause.REFUSED, "the proxy wants a valid user and password (407)")
    cause = Cause.BAD_GATEWAY if status >= 500 else Cause.REFUSED
    return CaptureError(Stage.PROXY, cause, f"the proxy answered {status}")


async def _attach(
    connected: socket.socket, protocol: asyncio.Protocol, tls_name: str | None, *, for_proxy: bool = False
) -> asyncio.Transport:
    context = client_context(for_proxy=for_proxy) if tls_name else None
    transport, _ = await asyncio.get_running_loop().create_connection(
        lambda: protocol, sock=connected, ssl=context, server_hostname=tls_name
    )
    return transport


class _TunnelReply(asyncio.Protocol):
    def __init__(self) -> None:
        self.status: asyncio.Future[int | None] = asyncio.get_running_loop().create_future()
        self._head = b""

    def data_received(self, data: bytes) -> None:
        if self.status.done():
            return
        self._head += data
        if b"\n\r\n" in self._head or b"\n\n" in self._head or len(self._head) > _MAX_TUNNEL_REPLY:
            line = _STATUS_LINE.match(self._head)
            self.status.set_result(int(line[1]) if line else None)

    def connection_lost(self, error: Exception | None) -> None:
        if not self.status.done():
            self.status.set_result(None)
