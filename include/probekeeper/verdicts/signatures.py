"""The signatures in data/, with those of the last refresh, made ready for matching."""

import hashlib
import ipaddress
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import ahocorasick

from probekeeper.urls import host_of
from probekeeper.verdicts.pages.phrases import search_keys

DATA = Path(__file__).with_name("data")
_LISTS_OF_WORDS = ("name_servers", "aliases", "addresses", "targets")
_PHRASE_ROLES = (
    "",
    "place",
    "title",
    "hint",
    "picture",
    "lander",
    "near page",
    "near site",
    "near domain",
    "near mishap",
    "authority",
)

# Entries by section heading, such as "parked name_servers".
Sections = Mapping[str, list[str]]


class SignatureMatch(NamedTuple):
    start: int
    end: int
    # A kind of page, or a class of words such as "filler".
    subject: str
    role: str
    key: str


@cache
def built_in_sections() -> Sections:
    sections: dict[str, list[str]] = defaultdict(list)
    for path in sorted(DATA.glob("*.txt")):
        heading = ""
        for line in path.read_text(encoding="utf-8").splitlines():
            if not line.strip() or line.startswith("#"):
                continue
            if line.startswith("[") and line.endswith("]") and line[1:-1].replace(" ", "").isidentifier():
                heading = line[1:-1]
            elif heading.endswith("markup"):
                sections[heading].append(line)
            else:
                sections[heading].extend(line.split() if heading.endswith(_LISTS_OF_WORDS) else line.split(" ; "))
    return dict(sections)


@cache
def built_in_digest() -> str:
    return hashlib.sha256(repr(built_in_sections()).encode()).hexdigest()


def _automaton(entries: Iterable[tuple[str, str, str]]) -> ahocorasick.Automaton:
    meanings: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for key, subject, role in entries:
        if (subject, role) not in meanings[key]:
            meanings[key].append((subject, role))
    automaton = ahocorasick.Automaton()
    for key, found in meanings.items():
        automaton.add_word(key, (key, found))
    automaton.make_automaton()
    return automaton


def _hits(automaton: ahocorasick.Automaton, text: str) -> list[SignatureMatch]:
    return [
        SignatureMatch(last + 1 - len(key), last + 1, subject, role, key)
        for last, (key, meanings) in automaton.iter(text)
        for subject, role in meanings
    ]


@cache
def _phrases() -> ahocorasick.Automaton:
    headings = ((*heading.partition(" ")[::2], patterns) for heading, patterns in built_in_sections().items())
    return _automaton(
        # Phrases about our place count like any other, and `phrases_of` tells them apart.
        (key, subject, "" if role == "place" else role)
        for subject, role, patterns in headings
        if role in _PHRASE_ROLES
        for key in search_keys(patterns)
    )


@cache
def phrases_of(heading: str) -> frozenset[str]:
    return frozenset(search_keys(built_in_sections()[heading]))


def find_phrases(plain_text: str) -> list[SignatureMatch]:
    return _hits(_phrases(), plain_text)


class Signatures:
    """Look-ups give the subject of the matching entry, such as "parked", or None. Tables are built on first use."""

    def __init__(self, refreshed: Sections | None = None) -> None:
        # Built-in entries come last, so that they win.
        self._sources = (refreshed or {}, built_in_sections())
        self.address = lru_cache(maxsize=4096)(self._address)

    def name_server(self, name: str) -> str | None:
        return next((self._name_servers[part] for part in _suffixes(name) if part in self._name_servers), None)

    def alias(self, name: str) -> str | None:
        return next((self._aliases[part] for part in _suffixes(name) if part in self._aliases), None)

    def is_shared(self, address: str) -> bool:
        """Whether the address is known to serve many ordinary sites."""
        ip = ipaddress.ip_address(address)
        return any(ip in ipaddress.ip_network(entry) for entry in built_in_sections()["shared addresses"])

    def target(self, url: str) -> str | None:
        for suffix in _suffixes(host_of(url)):
            for start, subject in self._targets.get(suffix, ()):
                parts = urlsplit(url)
                if f"{parts.path}?{parts.query}".lower().removeprefix("/").startswith(start):
                    return subject
        return None

    def header(self, headers: Iterable[tuple[str, str]]) -> str | None:
        if not self._headers:
            return None
        lines = [f"{name}: {value}".lower() for name, value in headers]
        return next((subject for start, subject in self._headers for line in lines if line.startswith(start)), None)

    def find_marks(self, lower_html: str) -> list[SignatureMatch]:
        """Marks in markup. One that starts with a letter or digit must not be the tail of a longer name."""
        return [
            hit
            for hit in _hits(self._marks, lower_html)
            if not (hit.start and hit.key[0].isascii() and hit.key[0].isalnum() and lower_html[hit.start - 1].isalnum())
        ]

    def _address(self, address: str) -> str | None:
        try:
            ip = ipaddress.ip_address(address)
        except ValueError:
            return None
        return next((subject for network, subject in reversed(self._networks) if ip in network), None)

    def _entries(self, role: str) -> Iterator[tuple[str, str]]:
        for sections in self._sources:
            for heading, entries in sections.items():
                subject, _, its_role = heading.partition(" ")
                if its_role == role and subject != "shared":
                    yield from ((entry, subject) for entry in entries)

    @cached_property
    def _name_servers(self) -> dict[str, str]:
        return dict(self._entries("name_servers"))

    @cached_property
    def _aliases(self) -> dict[str, str]:
        return dict(self._entries("aliases"))

    @cached_property
    def _networks(self) -> list[tuple[ipaddress.IPv4Network | ipaddress.IPv6Network, str]]:
        return [(ipaddress.ip_network(entry, strict=False), subject) for entry, subject in self._entries("addresses")]

    @cached_property
    def _targets(self) -> dict[str, list[tuple[str, str]]]:
        targets: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for entry, subject in self._entries("targets"):
            host, _, start = entry.partition("/")
            targets[host].insert(0, (start, subject))
        return targets

    @cached_property
    def _headers(self) -> list[tuple[str, str]]:
        return list(self._entries("headers"))

    @cached_property
    def _marks(self) -> ahocorasick.Automaton:
        roles = ("markup", "shared_markup", "public_markup")
        return _automaton((entry, subject, role) for role in roles for entry, subject in self._entries(role))


def _suffixes(name: str) -> Iterator[str]:
    name = name.lower().removesuffix(".")
    while name:
        yield name
        name = name.partition(".")[2]
