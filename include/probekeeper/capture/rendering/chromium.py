"""Starts and ends a Chromium that has no network of its own."""

import asyncio
import logging
import os
import shutil
import signal
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from probekeeper.capture.live.identity import USER_AGENT

if TYPE_CHECKING:
    from playwright.async_api import Browser, Playwright, ProxySettings

log = logging.getLogger(__name__)

_NAMES = ("chromium-headless-shell", "chrome-headless-shell", "chromium", "chromium-browser", "google-chrome")
# Set where a page that breaks out of Chromium would reach the signing key.
REQUIRE_SANDBOX = "REQUIRE_CHROMIUM_SANDBOX"
_START_SECONDS = 60
CLOSE_SECONDS = 5.0
_FLAGS = (
    # Should anything slip past the proxy, it can neither look up a name nor use UDP.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--no-pings",
    "--disable-gpu",
    f"--user-agent={USER_AGENT}",
    "--blink-settings=imagesEnabled=false",
    "--js-flags=--max-old-space-size=512",
)
# The rest of the environment may hold the operator's credentials.
_PASSED_ON = ("PATH", "HOME", "TMPDIR", "LANG", "LC_", "XDG_", "FONTCONFIG_", "LD_LIBRARY_PATH")


def find_chromium(setting: str) -> str | None:
    if setting.lower() == "off":
        return None
    names = _NAMES if setting.lower() == "auto" else (str(Path(setting).expanduser()),)
    return next(filter(None, map(shutil.which, names)), None)


def through(gateway_url: str) -> "ProxySettings":
    # Chromium would otherwise go straight to loopback and link-local addresses.
    return {"server": gateway_url, "bypass": "<-loopback>"}


class Chromium:
    """One process, from start to end."""

    browser: "Browser"

    def __init__(self) -> None:
        self.pid: int | None = None
        self._playwright: Playwright | None = None

    @property
    def is_running(self) -> bool:
        return self.pid is not None and self.browser.is_connected()

    async def start(self, path: str, closed_gateway_url: str) -> None:
        from playwright.async_api import Error, async_playwright

        async with asyncio.timeout(_START_SECONDS):
            self._playwright = await async_playwright().start()
            try:
                self.browser = await _launch(self._playwright, path, closed_gateway_url, with_sandbox=True)
            except Error as error:
                if os.environ.get(REQUIRE_SANDBOX):
                    raise RuntimeError(f"it failed with its sandbox on, and {REQUIRE_SANDBOX} is set") from error
                self.browser = await _launch(self._playwright, path, closed_gateway_url, with_sandbox=False)
                log.info("Chromium runs without its sandbox, which this machine does not allow.")
            session = await self.browser.new_browser_cdp_session()
            processes = (await session.send("SystemInfo.getProcessInfo"))["processInfo"]
        self.pid = next(process["id"] for process in processes if process["type"] == "browser")

    async def stop(self) -> None:
        """Kills it: it has nothing to save, and a hung one would not leave when asked."""
        if self.pid is not None and self.is_running:
            with suppress(OSError):
                group = os.getpgid(self.pid)
                # Playwright gives Chromium a process group of its own, which holds its renderers too.
                os.kill(-group if group != os.getpgrp() else self.pid, signal.SIGKILL)
        self.pid = None
        playwright, self._playwright = self._playwright, None
        if playwright:
            with suppress(Exception):
                await asyncio.wait_for(playwright.stop(), CLOSE_SECONDS)


async def _launch(playwright: "Playwright", path: str, gateway_url: str, with_sandbox: bool) -> "Browser":
    return await playwright.chromium.launch(
        executable_path=path,
        args=_FLAGS,
        proxy=through(gateway_url),
        chromium_sandbox=with_sandbox,
        env={name: value for name, value in os.environ.items() if name.startswith(_PASSED_ON)},
    )
