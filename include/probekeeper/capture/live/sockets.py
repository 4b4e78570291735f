"""Opens a TCP connection: to whichever of a host's addresses answers first, or through a SOCKS proxy."""

import asyncio
import socket
from collections.abc import Awaitable, Callable

import aiohappyeyeballs

from probekeeper.capture.failures import CaptureError
from probekeeper.capture.live.routes import Route
from probekeeper.capture.snapshot import Cause, Stage
from probekeeper.capture.targets import Target
from probekeeper.services.proxies import Proxy

# Seconds: before the next address is tried, before IPv6 is looked up, and for IPv6 once IPv4 has failed.
_NEXT_ADDRESS_AFTER = 0.5
_IPV6_AFTER = 1.0
_IPV6_ALONE = 3.0
_MAX_ADDRESSES_OF_A_FAMILY = 4
# Unreachable, refused and timed out: the proxy works, and did not get through. Code 1 may be a fault of its own.
_SOCKS_FOUND_NO_HOST = (3, 4, 5, 6)


async def open_socket(addresses: tuple[str, ...], port: int) -> socket.socket:
    candidates: list[aiohappyeyeballs.AddrInfoType] = []
    for family in (socket.AF_INET, socket.AF_INET6):
        own = [address for address in addresses if (":" in address) == (family == socket.AF_INET6)]
        candidates += [
            (family, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (address, port))
            for address in own[:_MAX_ADDRESSES_OF_A_FAMILY]
        ]
    return await aiohappyeyeballs.start_connection(candidates, happy_eyeballs_delay=_NEXT_ADDRESS_AFTER)


async def open_directly(route: Route) -> socket.socket:
    """IPv6 joins in when IPv4 fails or is slow. If both fail the error is IPv4's, since many machines lack IPv6."""
    port = route.target.port
    if route.find_ipv6 is None:
        return await open_socket(route.addresses, port)
    ipv4 = asyncio.create_task(open_socket(route.addresses, port))
    attempts = [ipv4]
    winner = None
    try:
        await asyncio.wait(attempts, timeout=_IPV6_AFTER)
        if not _has_connected(ipv4):
            attempts.append(asyncio.create_task(_open_ipv6(route.find_ipv6, port)))
            await asyncio.wait(attempts, return_when=asyncio.FIRST_COMPLETED)
            if not any(map(_has_connected, attempts)):
                await asyncio.wait(attempts, timeout=_IPV6_ALONE if ipv4.done() else None)
        winner = next(filter(_has_connected, attempts), ipv4)
        return winner.result()
    finally:
        for attempt in attempts:
            if attempt is not winner:
                attempt.cancel()
                attempt.add_done_callback(_close)


async def _open_ipv6(find: Callable[[], Awaitable[tuple[str, ...]]], port: int) -> socket.socket:
    if addresses := await find():
        return await open_socket(addresses, port)
    raise OSError("no IPv6 address")


def _has_connected(attempt: asyncio.Task[socket.socket]) -> bool:
    return attempt.done() and not attempt.cancelled() and attempt.exception() is None


def _close(attempt: asyncio.Task[socket.socket]) -> None:
    if _has_connected(attempt):
        attempt.result().close()


async def open_through_socks(proxy: Proxy, target: Target) -> socket.socket:
    """The proxy looks the name up."""
    from python_socks import ProxyConnectionError, ProxyError, ProxyType
    from python_socks.async_.asyncio import Proxy as SocksProxy

    socks = SocksProxy(ProxyType.SOCKS5, proxy.host, proxy.port, proxy.user, proxy.password, rdns=True)
    try:
        # The caller keeps the time.
        return await socks.connect(target.host, target.port, timeout=float("inf"))
    except ProxyConnectionError as error:
        raise CaptureError(Stage.PROXY, Cause.REFUSED, "the SOCKS proxy cannot be reached") from error
    except ProxyError as error:
        cause = Cause.BAD_GATEWAY if error.error_code in _SOCKS_FOUND_NO_HOST else Cause.REFUSED
        raise CaptureError(Stage.PROXY, cause, f"the SOCKS proxy: {error}") from error
