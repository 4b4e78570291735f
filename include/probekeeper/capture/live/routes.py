"""The guard. Every connection, the browser's too, goes to the addresses in a Route, and only `Router` makes one."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial

from probekeeper.capture.failures import CaptureError
from probekeeper.capture.live.resolver import Resolver
from probekeeper.capture.live.tls import check_authorities
from probekeeper.capture.snapshot import Cause, DnsAnswer, Stage
from probekeeper.capture.targets import Target
from probekeeper.services.proxies import SOCKS, Proxies, Proxy
from probekeeper.settings import Settings
from probekeeper.urls import is_ip, is_private_host, is_public_address


@dataclass(frozen=True, slots=True)
class Route:
    target: Target
    # Empty behind a proxy. Nothing looks the name up again, so it cannot be rebound after the check.
    addresses: tuple[str, ...] = ()
    proxy: Proxy | None = None
    # Looks up and checks the IPv6 addresses, for when those above do not answer.
    find_ipv6: Callable[[], Awaitable[tuple[str, ...]]] | None = field(default=None, compare=False)

    @property
    def is_forwarded(self) -> bool:
        """Whether a proxy reads the request itself, instead of opening a tunnel."""
        return self.proxy is not None and self.proxy.scheme != SOCKS and self.target.scheme == "http"


class Router:
    def __init__(self, settings: Settings, proxy: str | None = None) -> None:
        check_authorities()
        self._settings = settings
        self._proxies = Proxies(proxy)
        self._resolver = Resolver(settings, None if settings.allow_private else is_public_address)

    async def route(self, target: Target, answers: dict[str, DnsAnswer], urgent: bool = False) -> Route:
        """Adds what DNS said to `answers`, even if it then raises CaptureError."""
        is_guarded = not self._settings.allow_private
        if is_guarded and is_private_host(target.host):
            raise _refusal(target.host)
        if proxy := self._proxies.choose(target):
            return Route(target, proxy=proxy)
        if is_ip(target.host):
            return Route(target, (target.host,))
        found = await self._resolver.look_up(target.host, urgent)
        answers[target.host] = found.answer
        if found.cause:
            raise CaptureError(Stage.DNS, found.cause, found.detail)
        addresses = found.answer.addresses
        allowed = self._allowed(addresses)
        if not allowed:
            raise _refusal(addresses[0])
        has_ipv6 = ":" in addresses[-1]
        return Route(target, allowed, find_ipv6=None if has_ipv6 else partial(self._find_ipv6, target.host, answers))

    async def close(self) -> None:
        await self._resolver.close()

    async def _find_ipv6(self, host: str, answers: dict[str, DnsAnswer]) -> tuple[str, ...]:
        answers[host] = await self._resolver.add_ipv6(answers[host])
        return self._allowed(tuple(address for address in answers[host].addresses if ":" in address))

    def _allowed(self, addresses: tuple[str, ...]) -> tuple[str, ...]:
        return addresses if self._settings.allow_private else tuple(filter(is_public_address, addresses))


def _refusal(place: str) -> CaptureError:
    return CaptureError(Stage.GUARD, Cause.PRIVATE_ADDRESS, f"{place} is not on the public internet")
