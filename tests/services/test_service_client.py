import gzip
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from probekeeper.errors import ServiceError
from probekeeper.services import client as service_client
from probekeeper.services import exchange
from probekeeper.services.client import BudgetSpentError, Service, ServiceClient, ServiceDownError
from probekeeper.services.rate_slots import pause, take_slot
from probekeeper.services.reply_cache import ReplyCache
from tests.support.offline import NOWHERE
from tests.support.stand_in import Answer, StandIn


@pytest.fixture
def server():
    with StandIn() as started:
        yield started


@pytest.fixture
def connect(workspace, server):
    def client(url=server.url, contact=None, **limits):
        limits = {"interval": 0, "fault_pause": 0, "cool_off": 0} | limits
        return ServiceClient(workspace.db, Service("Example", url, "example_url", **limits), contact)

    return client


def test_the_contact_is_sent_and_cannot_add_a_header(connect, server):
    connect(contact="ops@example.org\r\nX-Evil: 1 ñ").get(server.url)
    assert "(ops@example.org" in server.requests[0].headers["user-agent"]
    assert "x-evil" not in server.requests[0].headers


def test_a_passing_fault_is_retried(connect, server):
    server.script += [Answer(status=503), Answer(status=429), Answer("fine")]
    assert connect().get(server.url).body == b"fine"


def test_retry_after_is_waited_out(connect, server):
    server.script += [Answer(status=429, headers={"Retry-After": "1"}), Answer("fine")]
    connect().get(server.url)
    assert server.requests[1].at - server.requests[0].at >= 1


@pytest.mark.parametrize(
    "asked",
    ["3600", "9" * 400, format_datetime(datetime.now(UTC) + timedelta(days=1), True)],
    ids=["seconds", "absurd", "date"],
)
def test_a_long_pause_keeps_every_worker_away(connect, server, asked):
    server.script.append(Answer(status=429, headers={"Retry-After": asked}))
    with pytest.raises(ServiceDownError, match="too often"):
        connect().get(server.url)
    with pytest.raises(ServiceDownError, match="stay away"):
        connect().get(server.url)
    assert len(server.requests) == 1


def test_a_service_that_keeps_failing_is_left_alone(connect, server):
    server.answer = lambda _: Answer(status=500)
    client = connect()
    for _ in range(10):
        with pytest.raises(ServiceError, match="HTTP 500"):
            client.get(server.url)
    assert len(server.requests) == service_client.ATTEMPTS * service_client.MAX_FAILURES


def test_an_unreachable_service_is_tried_once_and_its_secrets_stay_out_of_the_error(connect):
    url = f"http://user:hunter2@{NOWHERE}/?key=hunter2"
    client = connect(url)
    for _ in range(3):
        with pytest.raises(ServiceDownError, match=r"cannot be reached.*example_url") as raised:
            client.get(url)
    assert client.requests_sent == 1
    assert "hunter2" not in str(raised.value)


def test_a_request_that_never_connected_does_not_delay_the_next_run(connect, workspace, monkeypatch):
    monkeypatch.setattr(service_client, "LOCAL_INTERVAL", 500)
    with pytest.raises(ServiceDownError):
        connect(interval=500).get(f"http://{NOWHERE}/")
    assert take_slot(workspace.db, "Example", 500) == 0


def test_a_resolver_that_never_answers_is_not_waited_for(connect, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(exchange, "DNS_SECONDS", 0.04)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: released.wait(60))
    with pytest.raises(ServiceDownError, match="DNS"):
        connect("http://localhost:9/").get("http://localhost:9/")
    released.set()


def drip(stream):
    stream.write(b"HTTP/1.0 200 OK\r\n\r\n")
    while True:
        stream.write(b"x")
        time.sleep(0.02)


@pytest.mark.parametrize("body", [drip, lambda _: time.sleep(2)])
def test_a_reply_that_never_ends_times_out(connect, server, body):
    server.answer = lambda _: Answer(body)
    with pytest.raises(ServiceDownError, match=r"did not answer within 0\.2 s"):
        connect(timeout=0.2).get(server.url)


def test_one_slow_reply_gets_another_try(connect, server):
    server.script += [Answer(lambda _: time.sleep(2)), Answer("fine")]
    assert connect(timeout=0.5).get(server.url).body == b"fine"


def test_a_slow_handshake_is_tried_again_and_its_own_limit_is_named(connect):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"https://127.0.0.1:{silent.getsockname()[1]}/"
        client = connect(url, connect_timeout=0.1)
        with pytest.raises(ServiceDownError, match=r"did not connect within 0\.1 s"):
            client.get(url)
    assert client.requests_sent == 2


def test_headers_that_never_end_time_out(server):
    def trickle(stream):
        stream.write(b"HTTP/1.0 200 OK\r\nX-Slow: ")
        for _ in range(500):
            stream.write(b"x")
            time.sleep(0.02)

    server.script.append(Answer(trickle))
    with pytest.raises(exchange.ExchangeError, match="did not answer"):
        exchange.exchange(exchange.Session(), server.url, seconds=0.2, connect_seconds=0.2, max_bytes=1)


def test_a_reply_cut_short_is_no_answer(connect, server):
    server.answer = lambda _: Answer("half", headers={"content-length": 100})
    with pytest.raises(ServiceError, match="broken"):
        connect().get(server.url)


@pytest.mark.parametrize("status", [200, 302])
def test_a_compression_bomb_is_cut_at_the_limit(connect, server, status):
    headers = {"content-encoding": "gzip", "location": "/other"}
    server.answer = lambda _: Answer(gzip.compress(bytes(2 << 20), 1), status, headers)
    client = connect(max_bytes=1000)
    assert len(client.get(server.url).body) == 1000
    with pytest.raises(ServiceError, match="more than 1,000 bytes"):
        client.get_whole(server.url)


@pytest.mark.parametrize("body", ["<html>Log in to this network</html>", "[]", "[" * 100_000, ""])
def test_what_is_not_the_expected_json_is_an_error(connect, server, body):
    server.script.append(Answer(body))
    client = connect()
    with pytest.raises(ServiceError, match="JSON"):
        client.json_of(client.get(server.url))


def test_redirects_are_followed_only_on_the_same_site_and_without_a_key(connect, server):
    here, elsewhere = ({"location": target} for target in ("/moved", f"http://localhost:{server.url[17:]}/"))
    server.script += [Answer("", 301, here), Answer("fine"), Answer("", 301, here), Answer("", 301, elsewhere)]
    client = connect()
    assert client.get_whole(server.url).body == b"fine"
    assert client.get_whole(server.url, headers={"X-Key": "secret"}).status == 301
    assert client.get_whole(server.url).status == 301
    assert len(server.requests) == 4


def test_the_proxy_is_used(connect, server, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", server.url)
    connect("http://service.example/").get("http://service.example/api")
    assert server.requests[0].target == "http://service.example/api"


def test_the_budget_counts_every_request(connect, server):
    server.script += [Answer(status=503), Answer("fine")]
    client = connect(budget=2)
    client.get(server.url)
    with pytest.raises(BudgetSpentError):
        client.get(server.url)
    assert len(server.requests) == 2


def test_only_a_service_on_our_own_network_is_paced_lightly(connect):
    assert connect("https://searx.example.org/", interval=2).interval == 2
    assert connect("http://searxng:8080/", interval=2).interval == service_client.LOCAL_INTERVAL


def test_workers_share_one_rate_limit(connect, server, monkeypatch):
    monkeypatch.setattr(service_client, "LOCAL_INTERVAL", 0.05)
    clients = [connect(interval=0.05) for _ in range(8)]
    started = time.time()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda client: client.get(server.url), clients))
    assert max(request.at for request in server.requests) - started >= 7 * 0.05


@pytest.mark.slow
def test_slots_and_replies_work_on_every_database(any_workspace):
    db = any_workspace.db
    with ThreadPoolExecutor(4) as pool:
        waits = list(pool.map(lambda _: take_slot(db, "a", 500), range(8)))
    assert waits.count(0) == 1
    pause(db, "a", 1)
    assert 100 < take_slot(db, "a", 500) <= 500
    assert take_slot(db, "b", 500) == 0

    cache = ReplyCache(db, "test/1", any_workspace.now, timedelta(days=1))
    cache.put("k" * 10_000, [1])
    cache.put("k" * 10_000, [])
    assert cache.remember("k" * 10_000, lambda: [2]) == []
    any_workspace.clock_offset = timedelta(days=2)
    assert cache.get("k" * 10_000) is None
    cache.drop_expired()
    any_workspace.clock_offset = timedelta()
    assert cache.get("k" * 10_000) is None
