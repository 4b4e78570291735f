"""Renders pages in Chromium, for those that a plain fetch leaves in doubt."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from datetime import datetime
from typing import TYPE_CHECKING, Self

from probekeeper.capture.failures import CaptureError, classify
from probekeeper.capture.live.dialing import Dial
from probekeeper.capture.live.pacing import Pacer
from probekeeper.capture.live.routes import Router
from probekeeper.capture.live.tls import own_authorities
from probekeeper.capture.rendering.chromium import CLOSE_SECONDS, Chromium, find_chromium, through
from probekeeper.capture.rendering.gateway import Gateway
from probekeeper.capture.snapshot import Cause, Snapshot, Stage
from probekeeper.capture.targets import Target, parse_target
from probekeeper.errors import ProbekeeperError
from probekeeper.settings import Settings
from probekeeper.urls import host_of

if TYPE_CHECKING:
    from playwright.async_api import BrowserContext

    from probekeeper.capture.rendering.tab import Tab

log = logging.getLogger(__name__)

NO_BROWSER_ADVICE = (
    "No Chromium was found, so pages that need a browser stay unknown. Install one (on Debian: "
    "apt install chromium-headless-shell), give its path in PROBEKEEPER_BROWSER, or set that to off."
)
MAX_TABS = 4


class Browser:
    """Starts Chromium on first use, and again after it crashes or hangs. It limits its own tabs."""

    def __init__(self, settings: Settings, now: Callable[[], datetime]) -> None:
        self._settings = settings
        self._now = now
        self._path = find_chromium(settings.browser)
        self._chromium = Chromium()
        self._router: Router | None = None
        self._starting = asyncio.Lock()
        self._tabs = asyncio.Semaphore(MAX_TABS)
        self._pacer = Pacer(settings.host_delay, MAX_TABS)
        self._opened = AsyncExitStack()

    @property
    def available(self) -> bool:
        return self._path is not None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            await self._chromium.stop()
        finally:
            await self._opened.aclose()

    async def version(self) -> str:
        """Starts Chromium to ask it."""
        if not self.available:
            raise ProbekeeperError(NO_BROWSER_ADVICE)
        try:
            chromium, _ = await self._running()
        except CaptureError as error:
            raise ProbekeeperError(error.detail) from error
        return chromium.browser.version

    async def render(self, url: str) -> Snapshot:
        """Never raises. The last hop holds the page's final address and its DOM."""
        try:
            target = parse_target(url)
        except ValueError as error:
            return Snapshot(url, self._now(), failure=CaptureError(Stage.URL, Cause.INVALID, str(error)).at(url))
        try:
            async with self._tabs:
                (await self._pacer.turn(target.host, "", is_follow_up=False)).release()
                chromium, router = await self._running()
                snapshot = await self._render(url, target, chromium, router)
                if snapshot.failure and not chromium.is_running:
                    # Another page may have brought it down.
                    snapshot = await self._render(url, target, *await self._running())
                return snapshot
        except Exception as error:
            return Snapshot(url, self._now(), failure=classify(error, Stage.RENDER).at(url))

    async def _running(self) -> tuple[Chromium, Router]:
        async with self._starting:
            if self._path is None:
                raise CaptureError(Stage.RENDER, Cause.OTHER, "no browser is available")
            if self._router is None:
                self._closed_gateway = await self._opened.enter_async_context(Gateway(None))
                self._router = Router(self._settings)
                self._opened.push_async_callback(self._router.close)
            if not self._chromium.is_running:
                await self._chromium.stop()
                self._chromium = Chromium()
                try:
                    await self._chromium.start(self._path, self._closed_gateway.url)
                except Exception as error:
                    reason = str(error).partition("\n")[0] or "it did not answer"
                    advice = f"{self._path} does not start. Mend it or set PROBEKEEPER_BROWSER. It said: {reason}"
                    log.warning("%s", advice)
                    self._path = None
                    raise CaptureError(Stage.RENDER, Cause.CRASHED, advice) from error
            return self._chromium, self._router

    async def _render(self, url: str, target: Target, chromium: Chromium, router: Router) -> Snapshot:
        from probekeeper.capture.rendering.tab import Tab

        started_at = self._now()
        failure = None
        async with Gateway(router) as gateway:
            tab = Tab(target.url, gateway)
            try:
                await self._load(tab, chromium, gateway)
                await self._check_certificate(tab.url, router, gateway)
            except CaptureError as error:
                failure = error.at(tab.url)
            except TimeoutError:
                failure = CaptureError(Stage.RENDER, Cause.TIMEOUT).at(tab.url)
            except Exception as error:
                cause = Cause.OTHER if chromium.is_running else Cause.CRASHED
                failure = CaptureError(Stage.RENDER, cause, str(error).partition("\n")[0]).at(tab.url)
        listed_first = sorted(gateway.answers.values(), key=lambda answer: answer.host != target.host)
        visited = {target.host, *(host_of(address) for address in (tab.url, *(hop.url for hop in tab.hops)))}
        dns = tuple(answer for answer in listed_first if answer.host in visited)
        return Snapshot(url, started_at, hops=tuple(tab.hops), failure=failure, dns=dns)

    async def _load(self, tab: "Tab", chromium: Chromium, gateway: Gateway) -> None:
        context = None
        try:
            async with asyncio.timeout(self._settings.fetch_timeout):
                context = await chromium.browser.new_context(
                    proxy=through(gateway.url),
                    accept_downloads=False,
                    service_workers="block",
                    ignore_https_errors=any(own_authorities()),
                )
                await tab.load(context, self._settings.fetch_timeout)
        finally:
            await _discard(context, chromium)

    async def _check_certificate(self, url: str, router: Router, gateway: Gateway) -> None:
        """Chromium cannot be given the operator's authorities, so with those the final page is checked here."""
        target = parse_target(url)
        if target.scheme != "https" or not any(own_authorities()):
            return
        dial = Dial(await router.route(target, gateway.answers))
        try:
            async with asyncio.timeout(self._settings.fetch_timeout):
                await dial.connect(asyncio.Protocol(), with_tls=True)
        except OSError as error:
            raise classify(error, dial.stage) from error
        finally:
            dial.hang_up()


async def _discard(context: "BrowserContext | None", chromium: Chromium) -> None:
    """A browser that cannot open or close a context is hung, and is ended so that the next page gets a new one."""
    if context is not None:
        with suppress(Exception):
            await asyncio.wait_for(context.close(), CLOSE_SECONDS)
            return
    await chromium.stop()
