"""Loads one page in a fresh browser context and watches it until it settles. It never clicks or types."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from playwright import async_api as playwright

from probekeeper.capture.bodies import MAX_PAGE_BYTES, is_media
from probekeeper.capture.failures import CaptureError
from probekeeper.capture.live import identity
from probekeeper.capture.redirects import MAX_REDIRECTS
from probekeeper.capture.rendering.gateway import Gateway, too_much
from probekeeper.capture.snapshot import Cause, Response, Stage
from probekeeper.capture.targets import parse_target, wire_url
from probekeeper.urls import host_of, platform_of

_TYPES = frozenset({"image", "media", "font", "texttrack", "manifest", "ping", "eventsource"})

# Loading these would pay a parked domain's owner, and is how most drive-by attacks arrive.
_AD_NETWORKS = frozenset(
    """
    2mdn.net adform.net adnxs.com adsafeprotected.com adsensecustomsearchads.com adskeeper.com adsrvr.org adsterra.com
    adtrafficquality.google advertising.com amazon-adsystem.com casalemedia.com criteo.com criteo.net doubleclick.net
    exoclick.com exosrv.com google-analytics.com googleadservices.com googlesyndication.com googletagservices.com
    juicyads.com magsrv.com media.net mgid.com moatads.com openx.net outbrain.com popads.net popcash.net
    propellerads.com pubmatic.com revcontent.com rubiconproject.com scorecardresearch.com smartadserver.com
    syndicatedsearch.goog taboola.com teads.tv trafficjunky.net
    """.split()  # noqa: SIM905
)

# Some challenges pass by themselves once their script runs, and we never try to pass one.
_CHALLENGE_SERVICES = frozenset({"hcaptcha.com", "captcha-delivery.com", "awswaf.com", "px-cdn.net", "arkoselabs.com"})
_URL_PARTS = (
    "/adsense/domains/",
    "//challenges.cloudflare.com/",
    "/cdn-cgi/challenge-platform/",
    "/recaptcha/",
    "/_Incapsula_Resource",
    "/.well-known/ddos-guard/",
    "//check.ddos-guard.net/",
    "/.within.website/x/cmd/anubis/",
)


def is_unwanted(url: str, resource_type: str) -> bool:
    """For anything but the page itself."""
    platform = platform_of(host_of(url))
    return (
        resource_type in _TYPES
        or platform in _AD_NETWORKS
        or platform in _CHALLENGE_SERVICES
        or any(part in url for part in _URL_PARTS)
    )


# Seconds: between looks, of calm before a page counts as finished, and the longest wait for that calm.
_POLL, _CALM, MAX_SETTLING = 0.1, 0.5, 8.0
# A page with less text than this may be a notice that a timer is about to replace.
_THIN_TEXT = 400

_WATCH_TIMERS = """(() => {
  const due = Symbol.for("due");
  for (const name of ["setTimeout", "setInterval"]) {
    const native = window[name];
    window[name] = function (task, delay) {
      const wait = name === "setInterval" ? 6000 : Number(delay) || 0;
      if (wait <= 6000) window[due] = Math.max(window[due] || 0, performance.now() + wait);
      return native.apply(window, arguments);
    };
  }
})()"""
_IS_BUSY = f"""() => document.readyState === "loading" || (window[Symbol.for("due")] > performance.now()
  && (document.body?.innerText ?? "").length < {_THIN_TEXT})"""
_READ_DOM = f"""((document.doctype ? "<!DOCTYPE html>" : "") + (document.documentElement?.outerHTML ?? ""))
  .slice(0, {MAX_PAGE_BYTES + 1})"""

# Playwright's `user_agent` leaves the client hints saying HeadlessChrome, with the installed version.
_IDENTITY = {
    "userAgent": identity.USER_AGENT,
    "acceptLanguage": "en-US,en",
    "platform": "Win32",
    "userAgentMetadata": {
        "brands": [{"brand": brand, "version": str(version)} for brand, version in identity.BRANDS],
        "fullVersionList": [{"brand": brand, "version": f"{version}.0.0.0"} for brand, version in identity.BRANDS],
        "fullVersion": f"{identity.CHROME}.0.0.0",
        "platform": identity.PLATFORM,
        "platformVersion": "10.0.0",
        "architecture": "x86",
        "bitness": "64",
        "model": "",
        "mobile": False,
    },
}


class Tab:
    def __init__(self, url: str, gateway: Gateway) -> None:
        # Where the main frame is, or is going.
        self.url = url
        self.hops: list[Response] = []
        self._gateway = gateway
        self._loading: set[playwright.Request] = set()
        self._navigation: playwright.Request | None = None
        self._last_activity = time.monotonic()
        self._error: CaptureError | None = None
        self._navigations = 0

    async def load(self, context: playwright.BrowserContext, seconds: float) -> None:
        """Fills `hops`, the last with the DOM. Raises CaptureError, or Playwright's Error if the browser fails."""
        deadline = time.monotonic() + seconds
        await self._open(context)
        try:
            await self._page.goto(self.url, wait_until="commit", timeout=0)
        except playwright.Error as error:
            if not self._error and not self._ends_in_file():
                raise self._explain(self.url, error.message) from None
        else:
            await self._settle(min(MAX_SETTLING, (deadline - time.monotonic()) * 0.7))
        if self._error:
            raise self._error
        if not self._ends_in_file():
            await self._read_dom()

    async def _open(self, context: playwright.BrowserContext) -> None:
        await context.add_init_script(_WATCH_TIMERS)
        await context.route("**/*", self._filter)
        self._page = page = await context.new_page()
        page.on("request", self._started)
        page.on("response", self._answered)
        page.on("requestfinished", self._ended)
        page.on("requestfailed", self._failed)
        page.on("crash", self._crashed)
        self._session = await context.new_cdp_session(page)
        await self._session.send("Emulation.setUserAgentOverride", _IDENTITY)
        self._session.on("Fetch.requestPaused", self._filter_response)
        await self._session.send("Fetch.enable", {"patterns": [{"requestStage": "Response"}]})

    def _is_main(self, request: playwright.Request) -> bool:
        return request.is_navigation_request() and request.frame == self._page.main_frame

    async def _filter(self, route: playwright.Route) -> None:
        request = route.request
        try:
            is_wanted = request.frame.page == self._page and (
                self._is_main(request) or not is_unwanted(request.url, request.resource_type)
            )
        except playwright.Error:
            # A pop-up's first request has no frame yet.
            is_wanted = False
        with suppress(playwright.Error):
            await (route.continue_() if is_wanted else route.abort("blockedbyclient"))

    async def _filter_response(self, paused: dict[str, Any]) -> None:
        """Stops the images and video that a script or a frame asks for, which only their headers give away."""
        headers = tuple((header["name"], header["value"]) for header in paused.get("responseHeaders", ()))
        response = Response(wire_url(paused["request"]["url"]) or "", paused.get("responseStatusCode", 0), headers)
        request = {"requestId": paused["requestId"]}
        with suppress(playwright.Error):
            if not is_media(response.header("content-type")):
                await self._session.send("Fetch.continueRequest", request)
                return
            if self._navigation and wire_url(self._navigation.url) == response.url:
                self.hops.append(replace(response, truncated="media"))
            await self._session.send("Fetch.failRequest", request | {"errorReason": "Aborted"})

    def _started(self, request: playwright.Request) -> None:
        self._loading.add(request)
        if self._is_main(request):
            self._navigation, self.url = request, request.url
            self._navigations += 1
            if self._navigations > MAX_REDIRECTS + 1:
                self._error = CaptureError(Stage.REDIRECT, Cause.TOO_MANY, f"more than {MAX_REDIRECTS} redirects")

    def _answered(self, response: playwright.Response) -> None:
        if self._is_main(response.request):
            headers = tuple(response.headers.items())
            self.hops.append(Response(wire_url(response.url) or response.url, response.status, headers))
            if response.request == self._navigation:
                self._navigation = None

    def _ended(self, request: playwright.Request) -> None:
        self._loading.discard(request)
        self._last_activity = time.monotonic()

    def _failed(self, request: playwright.Request) -> None:
        self._ended(request)
        if request == self._navigation:
            self._navigation = None
            if "ERR_ABORTED" not in (request.failure or ""):
                self._error = self._error or self._explain(request.url, request.failure or "")

    def _crashed(self, _: playwright.Page) -> None:
        self._error = CaptureError(Stage.RENDER, Cause.CRASHED, "the page crashed its tab")

    def _ends_in_file(self) -> bool:
        return bool(self.hops) and self.hops[-1].truncated == "media"

    def _explain(self, url: str, message: str) -> CaptureError:
        with suppress(ValueError, KeyError):
            return self._gateway.errors[parse_target(url).endpoint]
        if "ERR_CERT" in message:
            return CaptureError(Stage.TLS, Cause.CERTIFICATE, message.partition("\n")[0])
        if "ERR_SSL" in message:
            return CaptureError(Stage.TLS, Cause.PROTOCOL, message.partition("\n")[0])
        return CaptureError(Stage.RENDER, Cause.OTHER, message.partition("\n")[0])

    async def _settle(self, seconds: float) -> None:
        self._last_activity = time.monotonic()
        limit = self._last_activity + seconds
        # A page that is on its way elsewhere has nothing to show yet, so that wait ends only with the render's own.
        while not self._error and (self._navigation or time.monotonic() < limit):
            await asyncio.sleep(_POLL)
            if self._gateway.is_spent:
                raise too_much()
            if self._loading or await self._is_busy():
                self._last_activity = time.monotonic()
            elif time.monotonic() - self._last_activity >= _CALM:
                return

    async def _is_busy(self) -> bool:
        try:
            return bool(await self._page.evaluate(_IS_BUSY))
        except playwright.Error:
            if self._page.is_closed():
                raise
            # It navigated in the middle of the question.
            return True

    async def _read_dom(self) -> None:
        frame = (await self._session.send("Page.getFrameTree"))["frameTree"]["frame"]
        url = wire_url(frame["url"])
        if url is None or not self.hops:
            raise self._explain(self.url, "the browser ended on no web page")
        # In a world of its own, where the page's scripts cannot redefine what is read.
        world = await self._session.send("Page.createIsolatedWorld", {"frameId": frame["id"]})
        question = {"expression": _READ_DOM, "contextId": world["executionContextId"], "returnByValue": True}
        dom = (await self._session.send("Runtime.evaluate", question))["result"]["value"].encode("utf-8", "replace")
        kept = tuple(pair for pair in self.hops[-1].headers if not pair[0].lower().startswith("content-"))
        self.url = url
        self.hops[-1] = Response(
            url,
            self.hops[-1].status,
            (*kept, ("content-type", "text/html; charset=utf-8")),
            dom[:MAX_PAGE_BYTES],
            "length" if len(dom) > MAX_PAGE_BYTES else "",
        )
