"""The client behind every outside service: shared pacing, bounded retries, a budget, and giving up for good."""

import json
import re
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NoReturn

from probekeeper.errors import ServiceError
from probekeeper.http_dates import seconds_to_stay_away
from probekeeper.services.exchange import ExchangeError, Reply, Session, check_resolver_answers, exchange
from probekeeper.services.rate_slots import pause, return_slot, take_slot
from probekeeper.store.database import Database
from probekeeper.urls import host_of, is_private_host, site_of

ATTEMPTS = 3
# This many failed requests in a row, and the service is left alone for the rest of the run.
MAX_FAILURES = 3
# So many 403s in a row are about us, and not about what we ask for.
MAX_REFUSALS = 5
# A service on the operator's own network is not bound by the public one's limits.
LOCAL_INTERVAL = 0.02
_MAX_REDIRECTS = 3
_PASSING_FAULTS = frozenset({408, 429, 500, 502, 503, 504})


class ServiceDownError(ServiceError):
    """There is no point in asking this service again in this run."""


class BudgetSpentError(ServiceDownError):
    """The run has sent the service as many requests as it may."""


class RefusedError(ServiceDownError):
    """The service has answered 403 many times in a row."""


@dataclass(frozen=True, slots=True)
class Service:
    # As people know it. Workers that use one name share one rate limit.
    name: str
    url: str
    # The setting to check when it fails.
    setting: str
    # Seconds between requests.
    interval: float
    # Seconds allowed for the connection and its TLS handshake, and then for the reply.
    connect_timeout: float = 10
    timeout: float = 20
    max_bytes: int = 8 << 20
    # Tries for a request that meets a server fault or a broken reply.
    attempts: int = ATTEMPTS
    # The pause after such a fault; it doubles while they go on.
    fault_pause: float = 0.5
    # The pause after a 429 that names none.
    cool_off: float = 10
    # The longest pause to sit through; after a longer one the service is skipped.
    patience: float = 30
    budget: int | None = None
    advice_on_429: str = "Run again later."


class ServiceClient:
    """Sends one run's requests to one service."""

    def __init__(self, db: Database, service: Service, contact: str | None = None) -> None:
        self.service = service
        self.is_local = is_private_host(host_of(service.url))
        self.interval = min(service.interval, LOCAL_INTERVAL) if self.is_local else service.interval
        self.requests_sent = 0
        self._db = db
        self.session = Session(contact)
        self._closed = threading.Event()
        self._has_answered = False
        # Each counts a run, which an answer ends.
        self._faults = self._failures = self._refusals = 0
        # Why nothing more is sent, once that is so.
        self._down = ""

    def get(
        self,
        url: str,
        params: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        *,
        is_answer: Callable[[Reply], bool] | None = None,
        wants_body: Callable[[Reply], bool] | None = None,
    ) -> Reply:
        """Sends a GET, and repeats it after a passing fault that `is_answer` does not accept. Follows no redirect."""
        service, timeouts = self.service, 0
        limits: dict[str, Any] = {"seconds": service.timeout, "max_bytes": service.max_bytes}
        limits["connect_seconds"] = service.connect_timeout
        for attempt in range(1, service.attempts + 1):
            self._wait_for_turn()
            delay, advice = service.fault_pause * 2 ** min(self._faults, service.attempts - 2), "Run again later."
            try:
                if self.requests_sent == 1:
                    check_resolver_answers(url)
                reply = exchange(self.session, url, params, headers, wants_body=wants_body, **limits)
            except ExchangeError as error:
                fault = str(error)
                timeouts += error.timed_out
                if not error.connected:
                    return_slot(self._db, service.name, self.interval)
                # A timeout is slow to find out, so it gets only one more try.
                if not self._has_answered and (timeouts > 1 if error.timed_out else not error.connected):
                    self.give_up(fault)
                if timeouts > 1:
                    break
                hopeless = not error.connected and attempt == service.attempts
            else:
                self._has_answered = True
                is_accepted = bool(is_answer and is_answer(reply))
                if is_accepted or reply.status not in _PASSING_FAULTS:
                    self._faults = self._failures = 0
                    self._count_refusal(reply.status == 403 and not is_accepted)
                    return reply
                fault, hopeless = f"answered HTTP {reply.status}", False
                if reply.status == 429:
                    fault, advice = "says that we ask too often (HTTP 429)", service.advice_on_429
                    # To press on could get our address blocked.
                    delay, hopeless = service.cool_off, attempt >= ATTEMPTS
                delay = delay if (asked := _retry_after(reply)) is None else asked
            self._faults += 1
            self._pause(delay)
            if delay > service.patience or hopeless:
                self.give_up(fault, advice)
        self._failures += 1
        if self._failures >= MAX_FAILURES:
            self.give_up(fault, "Run again later.")
        raise self.error(fault, "Run again later.")

    def get_whole(
        self,
        url: str,
        params: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        *,
        is_answer: Callable[[Reply], bool] | None = None,
    ) -> Reply:
        """Gets an API's whole reply. Follows redirects within its site, but never with `headers`, which hold keys."""
        reply = self.get(url, params, headers, is_answer=is_answer)
        for _ in range(_MAX_REDIRECTS):
            if headers or not reply.location or site_of(host_of(reply.location)) != site_of(host_of(url)):
                break
            reply = self.get(reply.location, is_answer=is_answer)
        if reply.truncated:
            raise self.error(f"sent a reply of more than {self.service.max_bytes:,} bytes")
        return reply

    def json_of(self, reply: Reply, shape: type = dict) -> Any:
        """The body of a successful reply, which must be JSON of that shape."""
        if reply.status != 200:
            raise self.error(f"answered HTTP {reply.status}")
        try:
            # GDELT leaves control characters in its strings.
            value = json.loads(reply.text.removeprefix("\ufeff"), strict=False)
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, shape):
            raise self.error("sent something other than its API's JSON")
        return value

    def back_off(self, reply: Reply, seconds: float) -> None:
        """Pauses as Retry-After asks, or else for `seconds`, for a service that says "slow down" in its body."""
        asked = _retry_after(reply)
        self._pause(seconds if asked is None else asked)

    def error(self, what_happened: str, advice: str = "") -> ServiceError:
        advice = advice or f"Check the network and {self.service.setting}."
        return ServiceError(f"{self.service.name} {what_happened}. {advice}")

    def give_up(self, what_happened: str, advice: str = "") -> NoReturn:
        """Fails this request and every later one."""
        self._down = str(self.error(what_happened, advice))
        raise ServiceDownError(self._down) from None

    def close(self) -> None:
        """Ends the run's requests, and stops any other thread that is waiting its turn."""
        self._down = self._down or f"{self.service.name} was not asked: the run is stopping."
        self._closed.set()
        self.session.close()

    def _count_refusal(self, is_refusal: bool) -> None:
        self._refusals = self._refusals + 1 if is_refusal else 0
        if self._refusals >= MAX_REFUSALS:
            advice = "It may have blocked our address. Wait a day, and check that contact is set."
            self._down = str(self.error(f"refused {MAX_REFUSALS} requests in a row (HTTP 403)", advice))
            raise RefusedError(self._down)

    def _pause(self, seconds: float) -> None:
        pause(self._db, self.service.name, seconds)

    def _wait_for_turn(self) -> None:
        if self.service.budget is not None and self.requests_sent >= self.service.budget:
            raise BudgetSpentError(f"{self.service.name} has had this run's budget of {self.service.budget} requests.")
        while not self._down and (wait := take_slot(self._db, self.service.name, self.interval)):
            if wait > max(self.service.patience, self.interval):
                self.give_up(f"has asked us to stay away for another {wait:,.0f} s", "Run again later.")
            self._closed.wait(wait)
        if self._down:
            raise (RefusedError if self._refusals >= MAX_REFUSALS else ServiceDownError)(self._down)
        self.requests_sent += 1


def _retry_after(reply: Reply) -> float | None:
    return seconds_to_stay_away(reply.headers.get("retry-after", ""), reply.headers.get("date", ""), datetime.now(UTC))


def excerpt(said: object) -> str:
    """A service's own words, short and fit for a log."""
    return re.sub(r"[^\w.,:;'()/=-]+", " ", str(said)[:200]).strip(" .")


def objects_in(value: Any, *path: str) -> list[dict[str, Any]]:
    """The JSON objects in the array at that path; none if the path leads elsewhere."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
