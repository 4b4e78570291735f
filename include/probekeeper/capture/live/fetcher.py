"""Visits URLs on the live web, hop by hop."""

import logging
import resource
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Self

import aiohttp
from yarl import URL

from probekeeper.capture.failures import CaptureError, classify
from probekeeper.capture.live.follow_ups import follow_up_url
from probekeeper.capture.live.http_client import HttpClient
from probekeeper.capture.live.pacing import Pacer, asks_for_pause
from probekeeper.capture.live.replies import Answer
from probekeeper.capture.live.routes import Route, Router
from probekeeper.capture.live.slots import STALLED_PER_SLOT
from probekeeper.capture.redirects import MAX_REDIRECTS, MAX_VISITS_TO_ONE_URL, next_url
from probekeeper.capture.revisits import Original, conditions, confirms
from probekeeper.capture.snapshot import Cause, DnsAnswer, FollowUp, Response, Snapshot, Stage
from probekeeper.capture.targets import Target, parse_target
from probekeeper.settings import Settings

if TYPE_CHECKING:
    from probekeeper.capture.live.curl_client import CurlClient

log = logging.getLogger(__name__)

# A fetch may race two addresses; the rest of the process needs files too.
_FILES_PER_SLOT = 2 * (1 + STALLED_PER_SLOT)
_OTHER_FILES = 256
# How an odd reply, a site that speaks only HTTP/2 and a handshake that is refused for its looks all end.
_STAGES_TO_RETRY = (Stage.TLS, Stage.HTTP, Stage.BODY)
_CAUSES_TO_RETRY = (Cause.PROTOCOL, Cause.RESET)


@dataclass(slots=True)
class _Visit:
    # The hop under way.
    url: str
    original: Original | None
    is_probe: bool
    seconds_left: float
    started_at: datetime | None = None
    hops: list[Response] = field(default_factory=list)
    answers: dict[str, DnsAnswer] = field(default_factory=dict)
    cookies: aiohttp.CookieJar | None = None
    not_modified: bool = False
    uses_curl: bool = False
    facts: dict[str, str] = field(default_factory=dict)

    @property
    def is_follow_up(self) -> bool:
        return self.is_probe or self.started_at is not None


class Fetcher:
    """Paces and limits its own work, so start any number of fetches at once. Time spent waiting is not counted."""

    def __init__(self, settings: Settings, now: Callable[[], datetime], proxy: str | None = None) -> None:
        self._settings = settings
        self._now = now
        self._proxy = proxy

    async def __aenter__(self) -> Self:
        self._pacer = Pacer(self._settings.host_delay, _affordable(self._settings.concurrency))
        self._router = Router(self._settings, self._proxy)
        self._client = HttpClient()
        self._curl: CurlClient | None = None
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.close()
        if self._curl:
            await self._curl.close()
        await self._router.close()

    async def fetch(self, url: str, original: Original | None = None, *, with_curl: bool = False) -> Snapshot:
        """Never raises: whatever ends the visit early is the snapshot's failure."""
        return await self._visit(url, original, is_probe=False, with_curl=with_curl)

    async def follow_up(self, kind: FollowUp, snapshot: Snapshot) -> Snapshot | None:
        url = follow_up_url(kind, snapshot.url)
        return await self._visit(url, None, is_probe=True, with_curl=needed_curl(snapshot)) if url else None

    async def try_again(self, walled: Snapshot) -> Snapshot | None:
        """Repeats a visit with curl, unless curl has had its turn or the server asked for a pause."""
        if needed_curl(walled) or "second_try" in walled.facts or any(map(asks_for_pause, walled.hops)):
            return None
        return await self.fetch(walled.url, with_curl=True)

    async def _visit(self, url: str, original: Original | None, is_probe: bool, with_curl: bool) -> Snapshot:
        visit = _Visit(url, original, is_probe, self._settings.fetch_timeout, uses_curl=with_curl)
        failure = None
        try:
            await self._follow(visit)
        except CaptureError as error:
            failure = error.at(visit.url)
        except Exception as error:
            log.debug("The fetch of %r failed in an unforeseen way", visit.url, exc_info=True)
            failure = classify(error, Stage.HTTP).at(visit.url)
        return Snapshot(
            url,
            visit.started_at or self._now(),
            hops=tuple(visit.hops),
            failure=failure,
            dns=tuple(visit.answers.values()),
            not_modified=visit.not_modified,
            facts={**visit.facts, "client": "curl"} if visit.uses_curl else visit.facts,
        )

    async def _follow(self, visit: _Visit) -> None:
        while True:
            target = _next_target(visit)
            visit.url = target.url
            route = await self._router.route(target, visit.answers, urgent=visit.is_follow_up)
            response, error = await self._ask_if_changed(visit, route)
            visit.hops.append(response)
            if error:
                raise error
            if (onward := next_url(response)) is None:
                return
            _keep_cookies(visit, response)
            visit.url = onward

    async def _ask_if_changed(self, visit: _Visit, route: Route) -> Answer:
        validators = conditions(visit.original, visit.url)
        response, error = await self._ask(visit, route, validators)
        if response.status == 304 and validators and visit.original:
            if not confirms(response, visit.original):
                return await self._ask(visit, route, {})
            visit.not_modified = True
        return response, error

    async def _ask(self, visit: _Visit, route: Route, headers: dict[str, str]) -> Answer:
        try:
            response, error = await self._send(visit, route, headers, visit.is_follow_up)
        except CaptureError as failure:
            if second := await self._ask_again(visit, route, headers, failure):
                return second
            raise
        if error and not asks_for_pause(response) and (second := await self._ask_again(visit, route, headers, error)):
            return second
        return response, error

    async def _ask_again(
        self, visit: _Visit, route: Route, headers: dict[str, str], failure: CaptureError
    ) -> Answer | None:
        """Tries the hop with curl, which then makes the rest of the visit. None leaves the first failure standing."""
        if visit.uses_curl or failure.stage not in _STAGES_TO_RETRY or failure.cause not in _CAUSES_TO_RETRY:
            return None
        visit.uses_curl = True
        visit.facts["first_try"] = f"{failure.stage}/{failure.cause}"
        try:
            # The first try may have found the host's IPv6 addresses.
            route = await self._router.route(route.target, visit.answers, urgent=True)
            response, error = await self._send(visit, route, headers, is_follow_up=False)
        except Exception as second_failure:
            error = classify(second_failure, Stage.HTTP)
        if error is None:
            return response, None
        visit.uses_curl = False
        visit.facts["second_try"] = f"{error.stage}/{error.cause}"
        return None

    async def _send(self, visit: _Visit, route: Route, headers: dict[str, str], is_follow_up: bool) -> Answer:
        host = route.target.host
        client = self._curl_client() if visit.uses_curl else self._client
        address = min(route.addresses, key=lambda address: (":" in address, address), default="")
        with await self._pacer.turn(host, address, is_follow_up):
            visit.started_at = visit.started_at or self._now()
            began = time.monotonic()
            try:
                response, error = await client.get(route, headers | _cookie_header(visit), visit.seconds_left)
            finally:
                visit.seconds_left -= time.monotonic() - began
            self._pacer.heed(host, response, visit.started_at)
        return response, error

    def _curl_client(self) -> "CurlClient":
        if self._curl is None:
            from probekeeper.capture.live.curl_client import CurlClient

            self._curl = CurlClient()
        return self._curl


def needed_curl(snapshot: Snapshot) -> bool:
    return snapshot.facts.get("client") == "curl"


def _next_target(visit: _Visit) -> Target:
    try:
        target = parse_target(visit.url)
    except ValueError as error:
        raise CaptureError(Stage.REDIRECT if visit.hops else Stage.URL, Cause.INVALID, str(error)) from None
    if len(visit.hops) > MAX_REDIRECTS:
        raise CaptureError(Stage.REDIRECT, Cause.TOO_MANY, f"more than {MAX_REDIRECTS} redirects")
    if sum(hop.url == target.url for hop in visit.hops) >= MAX_VISITS_TO_ONE_URL:
        raise CaptureError(Stage.REDIRECT, Cause.TOO_MANY, "the redirects go round in a loop")
    return target


def _keep_cookies(visit: _Visit, response: Response) -> None:
    if offered := [value for name, value in response.headers if name.lower() == "set-cookie"]:
        if visit.cookies is None:
            # "Unsafe" only lets a host that is an address set cookies, as browsers do.
            visit.cookies = aiohttp.CookieJar(unsafe=True, quote_cookie=False)
        visit.cookies.update_cookies_from_headers(offered, URL(response.url, encoded=True))


def _cookie_header(visit: _Visit) -> dict[str, str]:
    if visit.cookies is None:
        return {}
    kept = visit.cookies.filter_cookies(URL(visit.url, encoded=True))
    pairs = [pair for name, cookie in kept.items() if (pair := f"{name}={cookie.coded_value}").isprintable()]
    return {"Cookie": "; ".join(pairs)} if pairs else {}


def _affordable(concurrency: int) -> int:
    """Raises the limit on open files to suit `concurrency`, and returns as much of it as the limit allows."""
    wanted = concurrency * _FILES_PER_SLOT + _OTHER_FILES
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or soft >= wanted:
        return concurrency
    with suppress(ValueError, OSError):
        raised = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
        soft = raised
    affordable = max(1, (soft - _OTHER_FILES) // _FILES_PER_SLOT)
    if affordable < concurrency:
        log.warning("Only %d files may be open, so %d fetches run at once. Raise `ulimit -n`.", soft, affordable)
    return affordable
