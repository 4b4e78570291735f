import asyncio
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing, suppress
from unittest.mock import patch

import psutil
import pytest

from probekeeper.capture.live.routes import Router
from probekeeper.capture.rendering import browser as browser_module
from probekeeper.capture.rendering import gateway
from probekeeper.capture.rendering.browser import Browser
from probekeeper.errors import ProbekeeperError
from tests.support.capturing import NOW, PAGE, fault, fetch, settings_with
from tests.support.socks import SocksProxy
from tests.support.web import Reply, Web, endless, hang, redirect

slow = pytest.mark.slow


def with_browser(work, **settings):
    async def run():
        async with Browser(settings_with(**{"fetch_timeout": 60} | settings), lambda: NOW) as browser:
            return await work(browser)

    return asyncio.run(run())


def render_all(urls, **settings):
    return with_browser(lambda browser: asyncio.gather(*map(browser.render, urls)), **settings)


def time_limit(browser, seconds):
    """Short only while a test waits for it, so that a busy machine cannot fail the other renders."""
    return patch.object(browser, "_settings", settings_with(fetch_timeout=seconds))


def script(code):
    return f"<!doctype html><html><body><script>{code}</script></body></html>"


@pytest.fixture
def real(chromium):
    return {"browser": str(chromium)}


@pytest.mark.parametrize("setting", ["off", "/no/such/chromium"])
def test_without_a_browser_a_render_is_a_failure(setting):
    assert not Browser(settings_with(browser=setting), lambda: NOW).available
    assert fault(render_all(["http://a.example/"], browser=setting)[0]) == "render/other"


def test_asking_a_missing_browser_its_version_gives_advice():
    with pytest.raises(ProbekeeperError, match="apt install"):
        with_browser(Browser.version, browser="/no/such/chromium")


@slow
def test_a_browser_that_does_not_start_is_reported_once(tmp_path, caplog):
    broken = tmp_path / "chromium"
    broken.write_text("#!/bin/sh\nexit 1\n")
    broken.chmod(0o755)
    snapshots = render_all(["http://a.example/", "http://b.example/"], browser=str(broken))
    assert [snapshot.failure.stage for snapshot in snapshots] == ["render", "render"]
    assert caplog.text.count("does not start") == 1


@slow
def test_scripts_run_and_their_redirects_are_followed(web, real, monkeypatch):
    web.proxy_authorization = "Basic dXNlcjpwYXNz"
    for name in ("HTTP_PROXY", "HTTPS_PROXY"):
        monkeypatch.setenv(name, web.proxy_url.replace("://", "://user:pass@"))
    app = "fetch('/api', {method: 'POST', body: 'q'}).then(r => r.text()).then(t => document.body.append(t))"
    web.serve("https://app.example/", script(app))
    web.serve("https://app.example/api", Reply("سلام دنیا", delay=0.7))
    web.serve("http://old.example/", script("setTimeout(() => location = 'http://hop.example/', 1500)"))
    web.serve("http://hop.example/", redirect("https://new.example/gone"))
    web.serve("http://lost.example/", script("location = 'https://forged.example/'"))
    web.certificate_faults["forged.example"] = "untrusted"
    urls = ["https://app.example/", "http://old.example/", "http://lost.example/"]

    app, moved, forged = render_all(urls, **real)

    assert "سلام دنیا" in app.final.body.decode()
    assert [(hop.url, hop.status) for hop in moved.hops] == [
        ("http://old.example/", 200),
        ("http://hop.example/", 302),
        ("https://new.example/gone", 404),
    ]
    assert b"Not Found" in moved.final.body
    assert (fault(forged), forged.failure.url) == ("tls/certificate", "https://forged.example/")


@slow
def test_direct_pages_use_our_resolver_and_share_nothing(site, dns, direct, real, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)
    dns.add("a.example", "127.0.0.1")
    counter = "document.title = `[${localStorage.seen}|${document.cookie}]`; localStorage.seen = document.cookie = 1"
    site.serve("http://a.example/", script(counter))
    site.serve("http://a.example/away", script("location = 'http://lapsed.example/'"))
    urls = [site.local(url) for url in ["http://a.example/"] * 2 + ["http://a.example/away", "https://a.example/"]]

    async def one_by_one(browser):
        assert (await browser.version())[0].isdigit()
        return [await browser.render(url) for url in urls]

    first, second, lapsed, untrusted = with_browser(one_by_one, **direct, **real)

    assert b"<title>[undefined|]" in first.final.body
    assert second.final.body == first.final.body
    assert first.dns[0].addresses == ("127.0.0.1",)
    assert fault(lapsed) == "dns/no_such_name"
    assert fault(untrusted) == "tls/certificate"


@slow
def test_media_ads_challenges_and_buttons_are_left_alone(web, real):
    page = """<html><head><style>@font-face {font-family: f; src: url(/font.woff)}
      body {font-family: f; background: url(/back.png)}</style>
      <script src="/wanted.js"></script><script src="https://pagead2.googlesyndication.com/ad.js"></script>
      <script src="/cdn-cgi/challenge-platform/solve.js"></script></head>
      <body>Text<img src="/a.png"><video autoplay src="/v.mp4"></video>
      <button onclick="fetch('/consented')">Accept all</button>
      <script>alert(1); window.open('/popup'); navigator.serviceWorker.register('/worker.js');
      fetch('/film').then(r => r.text()).then(t => document.title = t, () => document.title = 'stopped')</script>"""
    web.serve("https://a.example/", page)
    web.serve("https://a.example/film", Reply("frames", headers={"Content-Type": "video/mp4"}))
    web.serve("https://b.example/photo", endless(b"x" * 100, 0.05, {"Content-Type": "image/png"}))

    rendered, photo = render_all(["https://a.example/", "https://b.example/photo"], **real)

    assert b"<title>stopped</title>" in rendered.final.body
    assert {request.path for request in web.requests} == {"/", "/wanted.js", "/film", "/photo"}
    assert (photo.final.truncated, photo.final.body) == ("media", b"")


@slow
def test_no_request_reaches_a_private_address(web, dns, real, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "rebound.example")
    dns.add("rebound.example", "127.0.0.1")
    with Web() as inside, socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.setblocking(False)
        secret, port = f"127.0.0.1:{inside.port}", udp.getsockname()[1]
        attack = f"""
          for (const host of ['127.0.0.1', 'localhost', '0x7f.1', 'rebound.example']) {{
            fetch(`http://${{host}}:{inside.port}/`, {{mode: 'no-cors'}}).catch(() => {{}});
            new WebSocket(`ws://${{host}}:{inside.port}/`);
          }}
          fetch('/bounce').catch(() => {{}});
          new Worker(URL.createObjectURL(new Blob(["fetch('http://{secret}/')"])));
          document.write('<iframe src="http://{secret}/"></iframe><link rel=preconnect href="http://{secret}">');
          const peer = new RTCPeerConnection({{iceServers: [{{urls: 'stun:127.0.0.1:{port}'}},
            {{urls: 'turn:{secret}?transport=tcp', username: 'u', credential: 'c'}}]}});
          peer.createDataChannel('x');
          peer.setLocalDescription().then(() => setTimeout(() => document.title = 'all' + ' tried', 1000));"""
        web.serve("http://a.example/", script(attack))
        web.serve("http://a.example/bounce", redirect(f"http://{secret}/"))
        web.serve("http://b.example/", script(f"location = 'http://rebound.example:{inside.port}/'"))
        urls = ["http://a.example/", "http://a.example/bounce", "http://b.example/", f"http://{secret}/"]

        page, *refused = render_all(urls, resolvers=(dns.address,), second_resolvers=(dns.address,), **real)

        assert b"all tried" in page.final.body
        assert [fault(snapshot) for snapshot in refused] == ["guard/private_address"] * 3
        assert inside.connections == 0
        assert {request.host for request in web.requests + web.tunnels} == {"a.example", "b.example"}
        with pytest.raises(BlockingIOError):
            udp.recv(100)


@slow
def test_pages_that_never_end_do_not_spoil_the_next(web, real, monkeypatch):
    monkeypatch.setattr(gateway, "MAX_BYTES", 2**20)
    web.serve("http://spin.example/", script("for (;;) {}"))
    web.serve("http://hang.example/", hang)
    web.serve("http://flood.example/", script("fetch('/more').then(r => r.text())"))
    web.serve("http://flood.example/more", endless(b"x" * 65536))
    web.serve("http://fine.example/", PAGE)

    async def work(browser):
        flood = await browser.render("http://flood.example/")
        with time_limit(browser, 3):
            stuck = await asyncio.gather(*map(browser.render, ["http://spin.example/", "http://hang.example/"]))
        return flood, *stuck, await browser.render("http://fine.example/")

    assert list(map(fault, with_browser(work, **real))) == ["render/too_many", "render/timeout", "render/timeout", None]


@slow
@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["crashed", "hung"])
def test_a_lost_browser_is_replaced(web, real, blow, monkeypatch):
    monkeypatch.setattr(browser_module, "CLOSE_SECONDS", 2)
    struck = []

    async def work(browser):
        def strike_once(request):
            if not struck:
                struck.append(psutil.Process(browser._chromium.pid))
                struck[0].send_signal(blow)
            return PAGE

        web.serve("http://a.example/", strike_once)
        await browser.version()
        with time_limit(browser, 3):
            for _ in range(10):
                if not struck:
                    await browser.render("http://a.example/")
        return await browser.render("http://a.example/")

    assert b"Some words" in with_browser(work, **real).final.body
    assert _survivors(struck) == []


@slow
@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "killed"])
def test_no_chromium_outlives_the_program(web, real, blow, request):
    web.serve("http://a.example/", hang)
    program = f"""
import asyncio, signal
from probekeeper.capture.rendering.browser import Browser
from tests.support.capturing import NOW, settings_with
signal.signal(signal.SIGINT, signal.default_int_handler)
async def main():
    async with Browser(settings_with(fetch_timeout=300, **{real!r}), lambda: NOW) as browser:
        await browser.render("http://a.example/")
asyncio.run(main())"""
    with subprocess.Popen([sys.executable, "-c", program], cwd=request.config.rootpath, process_group=0) as child:
        while not web.requests and child.poll() is None:
            time.sleep(0.05)
        started = psutil.Process(child.pid).children(recursive=True)
        assert any("chrom" in process.name() for process in started)
        # A terminal signals the whole group; the kernel kills one process.
        os.kill(-child.pid if blow == signal.SIGINT else child.pid, blow)
        child.wait(60)
    assert _survivors(started) == []


def _survivors(processes):
    def is_alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 40
    while any(map(is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.1)
    return list(filter(is_alive, processes))


def test_a_page_may_open_only_so_many_connections(web):
    web.serve("http://a.example/", PAGE)

    async def ask(address):
        reader, writer = await asyncio.open_connection(*address.removeprefix("http://").split(":"))
        with closing(writer), suppress(ConnectionError):
            writer.write(b"GET http://a.example/ HTTP/1.1\r\nHost: a.example\r\n\r\n")
            return await reader.read()

    async def run():
        router = Router(settings_with())
        async with gateway.Gateway(router) as opened:
            answers = [await ask(opened.url) for _ in range(gateway.MAX_CONNECTIONS + 1)]
        await router.close()
        return answers

    assert list(map(bool, asyncio.run(run()))) == [True] * gateway.MAX_CONNECTIONS + [False]


@slow
def test_through_socks_it_says_who_it_is_just_as_the_fetcher_does(site, real, monkeypatch):
    tell = "fetch('/told?' + navigator.userAgent + JSON.stringify(navigator.userAgentData.brands))"
    site.serve("https://a.example/", script(tell) + "<iframe src='https://b.example/'></iframe>")
    site.serve("https://b.example/", script(tell))
    with SocksProxy(site) as socks:
        monkeypatch.setenv("ALL_PROXY", f"socks5h://{socks.address}")
        fetch("https://a.example/")
        assert fault(render_all(["https://a.example/"], **real)[0]) is None
    assert {"a.example", "b.example"} <= set(socks.names)
    names = ("user-agent", "sec-ch-ua", "sec-ch-ua-platform", "accept-language")
    assert len({tuple(map(request.headers.get, names)) for request in site.requests}) == 1, site.requests
    told = [url for url in site.urls if "/told" in url]
    assert len(told) == 2
    assert all("Google%20Chrome" in url and "Headless" not in url for url in told)
