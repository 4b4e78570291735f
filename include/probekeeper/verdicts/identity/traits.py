"""Collects from one page everything that may identify its site."""

import re
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from itertools import islice

import numpy as np

from probekeeper.patterns import compile_possessive
from probekeeper.platforms import SOCIAL_SITES, account_of
from probekeeper.reading.record import Reading
from probekeeper.reading.words import count_words
from probekeeper.urls import host_of, site_of
from probekeeper.verdicts.identity.marks import marks_of, marks_of_hashes
from probekeeper.verdicts.identity.names import label_of, mentions, own_domain, stated_names, without_domain

# A site's furniture is at the top and the foot of its pages; between them lies the news of the day.
_LINKS_AT_EACH_END = 50
_ASSETS_AT_EACH_END = 20
_FOOT_CHARACTERS = 10_000
# Tracking code is pasted into the head or after the foot.
_IDS_FROM_START, _IDS_FROM_END = 32_000, 16_000
_MAX_MENU_CHARACTERS = 30
_MAX_IDS = 20
# Searching the source costs far less than visiting the same elements in the parsed page.
_ANCHOR = compile_possessive(
    r"""<[aA]\s[^<>]{0,300}?(?:href|HREF)=["']?([^"'\s<>]{0,300}+)[^<>]{0,500}+>"""
    r"""\s{0,200}+(?:<[^/][^<>]{0,200}+>\s{0,200}+){0,2}+([^<\n]{0,40})"""
)
_ASSET = re.compile(
    r"""<(?:img|script|link|IMG|SCRIPT|LINK)[^<>]{0,300}?\s(?:src|href|SRC|HREF)=["']?([^"'\s<>]{1,300})"""
)
_ADDRESS = re.compile(r"^ *(?:(?:https?:)?//(?:www\.)?([\w.-]{1,253})(?::\d+)?)?([^\n?#]{0,200})", re.MULTILINE)
# Each starts with a literal, which makes the search fast.
_ID_PATTERNS = [
    # Google's UA-, GTM-, G-, AW- and pub- ids, found from their hyphen in one pass.
    re.compile(
        r"-(?<=[AMGWb]-)(?:(?<=UA-)\d{4,10}(?=-)|(?<=GTM-)[A-Z0-9]{4,9}|(?<=-pub-)\d{16}"
        r"|(?:(?<=\?id=G-)|(?<=\?id=AW-))[A-Z0-9]{6,12})"
    ),
    re.compile(r"\.(?:js(?:\?|%3F)[0-9a-f]{32}|ru/watch/\d{4,10})"),  # Baidu and Yandex
]
_ID_TAGS = ("google-site-verification", "msvalidate.01", "yandex-verification", "baidu-site-verification")
_ID_TAGS_OF_PLATFORMS = ("fb:app_id", "fb:pages", "fb:admins", "facebook-domain-verification", "p:domain_verify")
_CHINESE_LICENCE = re.compile(r"ICP[备证備]\s?\d{6,10}")


class Facet(StrEnum):
    NAME = "name"
    # The description and keywords.
    SUMMARY = "summary"
    NAVIGATION = "navigation"
    PATHS = "paths"
    ASSETS = "assets"
    HOSTS = "hosts"
    # Social accounts, contacts, and analytics, advertising and verification ids.
    IDS = "ids"


@dataclass(frozen=True, slots=True, eq=False)
class Traits:
    language: str
    byte_count: int
    fingerprint: int
    words: Mapping[str, int]
    # The mark of each word, in the same order.
    word_marks: np.ndarray
    marks: Mapping[Facet, frozenset[int]]
    # The page, or one of its accounts, goes by the name in the listed host.
    bears_host_name: bool


def traits_of(reading: Reading, listed_host: str) -> Traits:
    host = host_of(reading.url)
    own = {own_domain(host), own_domain(listed_host)}
    anchors = _at_both_ends(_ANCHOR, reading.html, _LINKS_AT_EACH_END)
    paths, hosts, accounts = _sort_addresses([anchor[1] for anchor in anchors], own)
    sources = [asset[1] for asset in _at_both_ends(_ASSET, reading.html, _ASSETS_AT_EACH_END)]
    assets, asset_hosts, _ = _sort_addresses(sources, own, keep_outside_paths=True)
    if handle := reading.meta.get("twitter:site", "").lstrip("@").lower():
        accounts.add(handle)

    names = without_domain(stated_names(reading), listed_host)
    summary = without_domain(f"{reading.description[:300]}\n{reading.meta.get('keywords', '')[:200]}", listed_host)
    menu = "\n".join([anchor[2].strip() for anchor in anchors if 0 < len(anchor[2]) <= _MAX_MENU_CHARACTERS])
    tokens: dict[Facet, Iterable[str]] = {
        Facet.NAME: count_words(names, reading.language),
        Facet.SUMMARY: count_words(summary, reading.language),
        Facet.NAVIGATION: without_domain(menu, listed_host).splitlines(),
        Facet.PATHS: paths,
        Facet.ASSETS: assets,
        Facet.HOSTS: hosts | asset_hosts,
        Facet.IDS: (accounts | _ids(reading)) - own,
    }
    signature = without_domain("\n".join([names, summary, *accounts]), listed_host)
    return Traits(
        language=reading.language,
        byte_count=reading.byte_count,
        fingerprint=reading.fingerprint,
        words=reading.words,
        word_marks=marks_of_hashes(reading.word_hashes),
        marks={facet: frozenset(marks_of(found)) for facet, found in tokens.items()},
        bears_host_name=mentions(signature, label_of(listed_host)),
    )


def _at_both_ends(pattern: re.Pattern[str], html: str, count: int) -> list[re.Match[str]]:
    """The first matches, and the last ones in or after the foot, which ends at the last link."""
    first = list(islice(pattern.finditer(html), count))
    if len(first) < count:
        return first
    foot = at if (at := html.rfind("</a>")) > 0 else len(html)
    return first + list(deque(pattern.finditer(html, max(first[-1].end(), foot - _FOOT_CHARACTERS)), count))


def _sort_addresses(
    addresses: Iterable[str], own: set[str], keep_outside_paths: bool = False
) -> tuple[set[str], set[str], set[str]]:
    """The site's own paths and subdomains, the outside sites, and the social accounts and contacts."""
    paths, sites, accounts = set(), set(), set()
    for host, path in set(_ADDRESS.findall("\n".join(addresses).lower())):
        if not host and ":" in path:
            if path.startswith(("mailto:", "tel:")) and not any(domain in path for domain in own):
                accounts.add(path.replace(" ", "").replace("-", ""))
            continue
        if host and host not in own:
            domain = own_domain(host)
            if domain in own:
                paths.add(host.removesuffix(domain))
            else:
                site = site_of(host)
                sites.add(domain)
                if site in SOCIAL_SITES:
                    accounts.add(account_of(site, path))
                if not keep_outside_paths:
                    continue
        paths.add(path.strip("./ "))
    return paths - {""}, sites, accounts - {"", "mailto:", "tel:"}


def _ids(reading: Reading) -> set[str]:
    html = reading.html
    source = html[:_IDS_FROM_START] + html[max(_IDS_FROM_START, len(html) - _IDS_FROM_END) :]
    found = {match for pattern in _ID_PATTERNS for match in pattern.findall(source)[:_MAX_IDS]}
    found.update(_CHINESE_LICENCE.findall(reading.text[-3000:]))
    found.update(value for tag in (*_ID_TAGS, *_ID_TAGS_OF_PLATFORMS) if (value := reading.meta.get(tag)))
    return found
