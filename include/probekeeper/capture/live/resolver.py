"""Looks up a host's addresses and name servers, and has other resolvers confirm that a name is gone or private."""

import asyncio
import ipaddress
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import pycares
from pycares import errno as ares

from probekeeper.capture.live.dns_client import DnsClient, Reply
from probekeeper.capture.live.slots import Slots
from probekeeper.capture.snapshot import Cause, DnsAnswer
from probekeeper.settings import Settings
from probekeeper.urls import platform_of

HOSTS_FILE = Path("/etc/hosts")
MAX_LOOK_UP_SECONDS = 8.0
# Small resolvers, such as a home router's, drop queries beyond about 150 at once.
_MAX_LOOK_UPS = 64
_MAX_CACHED = 50_000
_FAULT_CACHED_SECONDS = 10.0
# These names live outside DNS, so no resolver can say that they are gone.
_OVERLAY_SUFFIXES = (".onion", ".i2p", ".loki", ".bit", ".eth")

# Any other result is the resolver's own trouble, and says nothing of the name.
_ANSWERS = (None, ares.ARES_ENODATA, ares.ARES_ENOTFOUND)
_CAUSES = {
    ares.ARES_ETIMEOUT: Cause.TIMEOUT,
    ares.ARES_ECONNREFUSED: Cause.UNREACHABLE,
    ares.ARES_EREFUSED: Cause.REFUSED,
    ares.ARES_EBADNAME: Cause.INVALID,
}


@dataclass(frozen=True, slots=True)
class LookUp:
    answer: DnsAnswer
    # Why the host cannot be reached by this name, if it cannot.
    cause: Cause | None = None
    detail: str = ""


class Resolver:
    """Asks about each name once. Create it inside the event loop."""

    def __init__(self, settings: Settings, is_public: Callable[[str], bool] | None = None) -> None:
        """With `is_public`, a name that has no public address is checked with the second resolvers."""
        timeout = min(MAX_LOOK_UP_SECONDS, settings.fetch_timeout)
        self._is_public = is_public
        self._first = DnsClient(settings.resolvers, "resolvers", timeout)
        # A client stops at the first server that answers, so each server that must agree has its own.
        self._seconds = [DnsClient([server], "second_resolvers", timeout) for server in settings.second_resolvers]
        several = settings.resolvers if len(settings.resolvers) > 1 else ()
        self._firsts = [DnsClient([server], "resolvers", timeout) for server in several]
        # An ad blocker's hosts file must not make public sites look private.
        self._local_names = _read_hosts_file() if settings.allow_private else {}
        self._slots = Slots(min(_MAX_LOOK_UPS, settings.concurrency))
        self._running: dict[str, asyncio.Task[LookUp]] = {}
        self._known: dict[str, tuple[LookUp, float]] = {}
        self._zones: dict[str, asyncio.Future[Reply]] = {}
        self._ipv6: dict[str, asyncio.Future[Reply]] = {}

    async def look_up(self, host: str, urgent: bool = False) -> LookUp:
        if addresses := self._local_names.get("localhost" if host.endswith(".localhost") else host):
            return LookUp(DnsAnswer(host, addresses))
        if (known := self._known.get(host)) and known[1] > time.monotonic():
            return known[0]
        if host not in self._running:
            self._running[host] = asyncio.create_task(self._look_up_and_keep(host, urgent))
        return await asyncio.shield(self._running[host])

    async def add_ipv6(self, answer: DnsAnswer) -> DnsAnswer:
        """The answer with the host's IPv6 addresses too. Later look-ups of the host have them from the start."""
        host = answer.host
        if host in self._local_names or host.endswith(".localhost"):
            return answer
        if host not in self._ipv6:
            self._ipv6[host] = self._first.ask(host, pycares.QUERY_TYPE_AAAA)
        records, _ = await asyncio.shield(self._ipv6[host])
        answer = replace(answer, addresses=tuple(dict.fromkeys((*answer.addresses, *_addresses(records)))))
        self._known[host] = LookUp(answer), float("inf")
        return answer

    async def close(self) -> None:
        running = list(self._running.values())
        for task in running:
            task.cancel()
        for client in (self._first, *self._firsts, *self._seconds):
            client.close()
        await asyncio.gather(*running, return_exceptions=True)

    async def _look_up_and_keep(self, host: str, urgent: bool) -> LookUp:
        try:
            with await self._slots.take(urgent):
                found = await self._ask(host)
        finally:
            del self._running[host]
        if len(self._known) >= _MAX_CACHED:
            self._known.clear()
            self._zones.clear()
            self._ipv6.clear()
        is_settled = found.cause in (None, Cause.NO_SUCH_NAME, Cause.NO_ADDRESS)
        self._known[host] = found, float("inf") if is_settled else time.monotonic() + _FAULT_CACHED_SECONDS
        return found

    async def _ask(self, host: str) -> LookUp:
        if host.endswith(_OVERLAY_SUFFIXES):
            return LookUp(DnsAnswer(host), Cause.NAME_UNCONFIRMED, "this kind of name is not in DNS; it needs a proxy")
        zone = platform_of(host)
        if zone not in self._zones:
            self._zones[zone] = self._first.ask(zone, pycares.QUERY_TYPE_NS)
        zone_reply = self._zones[zone]
        records, error = await _ask_addresses(self._first, host)
        cause, detail = None, ""
        if error == ares.ARES_ENOTFOUND:
            records, cause, detail = await self._confirm_missing(host)
        elif error == ares.ARES_ENODATA:
            cause, detail = await self._confirm_no_address(host)
        elif error is not None:
            cause, detail = _CAUSES.get(error, Cause.SERVER_FAILURE), str(ares.strerror(error))
        elif self._is_public and not any(map(self._is_public, _addresses(records))):
            cause, detail = await self._confirm_private(host, _addresses(records)[0], self._is_public)
        name_servers = sorted(_names((await zone_reply)[0], pycares.QUERY_TYPE_NS, "nsdname"))
        aliases = _names(records, pycares.QUERY_TYPE_CNAME, "cname")
        return LookUp(DnsAnswer(host, _addresses(records), aliases, tuple(name_servers)), cause, detail)

    async def _confirm_missing(self, host: str) -> tuple[list[pycares.DNSRecord], Cause, str]:
        if not self._seconds:
            return [], Cause.NAME_UNCONFIRMED, "no second resolver is set"
        replies = await _ask_each([*self._seconds, *self._firsts], host)
        for records, error in replies:
            if error is None:
                return records, Cause.NAME_UNCONFIRMED, "another resolver has an address, so ours may be filtering"
        errors = [error for _, error in replies]
        if ares.ARES_ENODATA in errors:
            return [], Cause.NAME_UNCONFIRMED, "another resolver knows the name"
        if ares.ARES_ENOTFOUND in errors[: len(self._seconds)]:
            return [], Cause.NO_SUCH_NAME, ""
        return [], Cause.NAME_UNCONFIRMED, f"the second resolver: {ares.strerror(errors[0] or 0)!s}"

    async def _confirm_no_address(self, host: str) -> tuple[Cause, str]:
        errors = [error for _, error in await _ask_each([*self._seconds, *self._firsts], host)]
        if None in errors:
            return Cause.NAME_UNCONFIRMED, "another resolver has an address, so ours may be filtering"
        if any(error in _ANSWERS for error in errors[: len(self._seconds)]):
            return Cause.NO_ADDRESS, ""
        return Cause.NAME_UNCONFIRMED, "our resolver has no address, and no second resolver answered"

    async def _confirm_private(
        self, host: str, address: str, is_public: Callable[[str], bool]
    ) -> tuple[Cause | None, str]:
        """No cause if the name truly leads to a private address: the guard then refuses it."""
        replies = await _ask_each(self._seconds, host)
        answers = [_addresses(records) for records, error in replies if error in _ANSWERS]
        if public := next((found for answer in answers for found in answer if is_public(found)), None):
            return Cause.FILTERED, f"our resolver gives {address}, but a second resolver gives {public}"
        if answers and all(answers):
            return None, ""
        others = "a second resolver has no address" if answers else "no second resolver answered"
        return Cause.ADDRESS_UNCONFIRMED, f"our resolver gives {address}, and {others}"


async def _ask_each(clients: list[DnsClient], host: str) -> list[Reply]:
    return await asyncio.gather(*(_ask_addresses(client, host) for client in clients))


async def _ask_addresses(client: DnsClient, host: str) -> Reply:
    """IPv4 addresses, or IPv6 ones for a host that has no others."""
    for record_type in (pycares.QUERY_TYPE_A, pycares.QUERY_TYPE_AAAA):
        records, error = await client.ask(host, record_type)
        if _addresses(records):
            return records, None
        # The first answer showed that the name exists, whatever a broken server says about IPv6.
        if error not in (None, ares.ARES_ENODATA) and record_type == pycares.QUERY_TYPE_A:
            return records, error
    return records, ares.ARES_ENODATA if error in (None, ares.ARES_ENOTFOUND) else error


def _addresses(records: list[pycares.DNSRecord]) -> tuple[str, ...]:
    return _names(records, pycares.QUERY_TYPE_A, "addr") or _names(records, pycares.QUERY_TYPE_AAAA, "addr")


def _names(records: list[pycares.DNSRecord], record_type: int, field: str) -> tuple[str, ...]:
    return tuple(getattr(record.data, field).lower().rstrip(".") for record in records if record.type == record_type)


def _read_hosts_file() -> dict[str, tuple[str, ...]]:
    names: dict[str, tuple[str, ...]] = {}
    with suppress(OSError):
        for line in HOSTS_FILE.read_text("utf-8", "replace").lower().splitlines():
            with suppress(ValueError):
                address, *aliases = line.partition("#")[0].split()
                for alias in aliases:
                    names[alias] = (*names.get(alias, ()), str(ipaddress.ip_address(address)))
    return {"localhost": ("127.0.0.1",)} | names
