"""Any archive or aggregator that serves Memento TimeMaps (RFC 7089)."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import cached_property, partial
from typing import Any
from urllib.parse import quote, urldefrag, urljoin, urlsplit

from probekeeper.capture.archives.base import PATIENT, ArchivedCapture, IndexPart, NoEvidenceError, Pace
from probekeeper.capture.archives.replay import (
    HeaderLink,
    NotHeldError,
    is_exclusion,
    load_memento,
    parse_address,
    parse_links,
)
from probekeeper.capture.archives.wayback import index_service, replay_service
from probekeeper.capture.bodies import MAX_PAGE_BYTES
from probekeeper.capture.snapshot import Response
from probekeeper.errors import InputError, ServiceError
from probekeeper.http_dates import http_date
from probekeeper.services.client import Service, ServiceClient, ServiceDownError
from probekeeper.settings import Settings
from probekeeper.store.database import Database
from probekeeper.urls import host_of, is_private_host, platform_of, spelling_key

MAX_PAGES = 50
_SETTING = "the TimeMap's address"
_PLAINLY_FOR_ANY_URL = re.compile(r"\{url\}|=$|/(timemap|link)/?$")


class TimeMapArchive:
    """A Memento archive. `address` is a prefix for any URL, a template with `{url}`, or one URL's TimeMap."""

    def __init__(self, db: Database, settings: Settings, address: str, **limits: Any) -> None:
        self.name = host_of(address)
        if not self.name:
            raise InputError("The TimeMap's address has no host. Write it like https://archive.example/timemap/link/.")
        self._db, self._contact = db, settings.contact
        self._address, self._limits = address, limits
        self._index = ServiceClient(db, replace(_timemap_service(address), **limits), self._contact)
        self._players: dict[str, ServiceClient] = {}
        self.pace = Pace(self._index.interval, self._player(address).interval)

    def index(self, url: str, since: datetime) -> Iterator[IndexPart]:
        yield IndexPart([capture for capture in self._captures(url) if capture.at >= since])

    def load(
        self, capture: ArchivedCapture, check_date: Callable[[datetime], None]
    ) -> tuple[ArchivedCapture, Response]:
        check_date(capture.at)
        load = partial(load_memento, self._player(capture.locator), capture.locator, capture.url, check_date)
        try:
            if parse_address(capture.locator):
                # Not every archive that writes its addresses as Wayback does can give a raw body.
                with suppress(NotHeldError):
                    return load(raw=True)
            return load(raw=False)
        except ServiceDownError as error:
            if host_of(capture.locator) == self.name:
                raise
            # One of an aggregator's many archives is down: the others are still worth asking.
            raise ServiceError(str(error)) from None

    def locate(self, url: str, near: ArchivedCapture) -> ArchivedCapture:
        if address := parse_address(near.locator):
            return ArchivedCapture(near.at, url, address._replace(url=url).written())
        others = [capture for capture in self._captures(url) if capture.locator != near.locator]
        if not others:
            raise NoEvidenceError("the redirect's target was not archived")
        return min(others, key=lambda capture: abs(capture.at - near.at))

    def close(self) -> None:
        for client in (self._index, *self._players.values()):
            client.close()

    @cached_property
    def _only_url(self) -> str | None:
        """The URL whose TimeMap the address is, if it is one by itself."""
        if _PLAINLY_FOR_ANY_URL.search(self._address):
            return None
        links = parse_links(self._index.get_whole(self._address).text)
        original = next((link.url for link in links if "original" in link.relations), None)
        return original and (original if "://" in original else f"http://{original}")

    def _timemap_of(self, url: str) -> str | None:
        if self._only_url:
            return self._address if spelling_key(url) == spelling_key(self._only_url) else None
        before, placeholder, after = self._address.partition("{url}")
        if not placeholder and not before.endswith(("/", "=")):
            before += "/"
        return before + (quote(url, safe="") if "?" in before else url) + after

    def _captures(self, url: str) -> list[ArchivedCapture]:
        wanted = urldefrag(url).url
        pages = [first] if (first := self._timemap_of(wanted)) else []
        captures = set()
        for page in pages:
            for link in self._links(page):
                address = _absolute(page, link.url)
                if "memento" in link.relations:
                    at = http_date(link.parameters.get("datetime", ""))
                    if at and self._may_fetch(address):
                        captures.add(ArchivedCapture(at, wanted, address))
                elif _is_further_page(link) and host_of(address) == self.name and address not in pages:
                    if len(pages) == MAX_PAGES:
                        raise self._index.error(f"sent a TimeMap of more than {MAX_PAGES} pages")
                    pages.append(address)
        return sorted(captures)

    def _links(self, page: str) -> list[HeaderLink]:
        reply = self._index.get_whole(page, is_answer=is_exclusion)
        if reply.status == 404 or (reply.status != 200 and is_exclusion(reply)):
            return []
        links = list(parse_links(reply.text))
        if reply.status != 200 or (reply.body.strip() and not any(link.relations for link in links)):
            raise self._index.error(f"answered HTTP {reply.status} with something other than a TimeMap in link format")
        return links

    def _may_fetch(self, address: str) -> bool:
        """Whether to fetch this address. An aggregator may name other archives, but none on our own network."""
        host = host_of(address)
        return address.startswith(("http://", "https://")) and (host == self.name or not is_private_host(host))

    def _player(self, address: str) -> ServiceClient:
        host = host_of(address)
        if host not in self._players:
            service = replace(_player_service(address), **self._limits)
            self._players[host] = ServiceClient(self._db, service, self._contact)
        return self._players[host]


def _is_further_page(link: HeaderLink) -> bool:
    return bool(link.relations & {"timemap", "next"}) and "link-format" in link.parameters.get("type", "link-format")


def _absolute(page: str, address: str) -> str:
    try:
        # urljoin would squeeze the double slash of the URL that a replay address ends in.
        if address.startswith("/") and not address.startswith("//"):
            return "{}://{}".format(*urlsplit(page)[:2]) + address
        return address if host_of(address) and not address.startswith("//") else urljoin(page, address)
    except ValueError:
        return ""


def _timemap_service(address: str) -> Service:
    if platform_of(host_of(address)) == "archive.org":
        return index_service(address, _SETTING)
    name = f"The TimeMap service at {host_of(address)}"
    return Service(name, address, _SETTING, 2.5, timeout=90, max_bytes=64 << 20, **PATIENT)


def _player_service(address: str) -> Service:
    if platform_of(host_of(address)) == "archive.org":
        return replay_service(address, _SETTING)
    name = f"The archive at {host_of(address)}"
    return Service(name, address, _SETTING, 1, timeout=60, max_bytes=MAX_PAGE_BYTES, **PATIENT)
