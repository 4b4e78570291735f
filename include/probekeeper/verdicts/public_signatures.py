"""Reads the public lists of parking services, sinkholes and block pages into sections like those of data/."""

import csv
import io
import ipaddress
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import orjson

from probekeeper.errors import InputError
from probekeeper.urls import host_of, is_ip, is_public_address, platform_of
from probekeeper.verdicts.signatures import Sections, built_in_sections

_FORMAT = 1
_HOST = re.compile(r"(?:[a-z0-9_-]{1,63}\.){1,8}[a-z]{2,24}")
# `fp` marks what is known not to be a block page, `vbw` mere vague words, and `prov` a site's own refusal.
_FILTER_SCOPES = frozenset({"nat", "isp", "prod", "inst"})
_SHORTEST_MARK, _LONGEST_MARK = 16, 500
_SHORTEST_PREFIX = {4: 20, 6: 48}
_HEADINGS = frozenset(
    {"parked name_servers", "parked aliases", "parked addresses", "default name_servers", "default aliases"}
    | {"sinkhole addresses", "filter addresses", "filter aliases", "filter targets", "filter headers"}
    | {"filter public_markup", "harmless public_markup"}
)

Entries = Iterator[tuple[str, str | None]]


def _network(text: str, may_be_shared: bool = False) -> str | None:
    network = ipaddress.ip_network(text.strip(), strict=False)
    shared = map(ipaddress.ip_network, () if may_be_shared else built_in_sections()["shared addresses"])
    is_specific = network.prefixlen >= _SHORTEST_PREFIX[network.version]
    is_usable = is_specific and is_public_address(str(network[0])) and not any(map(network.overlaps, shared))
    return str(network) if is_usable else None


def _name(text: str) -> str | None:
    """`ns%.parker.example.` gives parker.example. None for a public suffix, or DNS that serves live sites too."""
    name = text.strip().lower().removesuffix(".")
    if "%" in name:
        name = name.rpartition("%")[2].partition(".")[2]
    if not _HOST.fullmatch(name) or platform_of(f"a.{name}") == f"a.{name}":
        return None
    is_shared = platform_of(name) in built_in_sections()["shared name_servers"]
    return None if is_shared and not re.search("park|expire", name) else name


def _misp_list(heading: str, clean: Callable[[str], str | None]) -> Callable[[str], Entries]:
    return lambda text: ((heading, clean(entry)) for entry in orjson.loads(text)["list"])


def _parking_services(text: str) -> Entries:
    for service in orjson.loads(text).values():
        label = "default" if service["type"] == "placeholder" else "parked"
        for record, values in service["record_types"].items():
            for value in values:
                if record in ("ns", "cname"):
                    name = value.get("ilike", "") if isinstance(value, dict) else value
                    yield f"{label} {'name_servers' if record == 'ns' else 'aliases'}", _name(name)
                # A host's placeholder shares its address with the host's live sites.
                elif record in ("a", "aaaa") and label == "parked":
                    yield "parked addresses", _network(value)


def _fingerprints(text: str) -> Iterator[dict[str, str]]:
    rows = csv.DictReader(io.StringIO(text, newline=""), restval="")
    # Regular expressions from outside could stall a cycle.
    return (row for row in rows if row["pattern_type"] != "regexp" and row["confidence_no_fp"] != "0")


def _dns_fingerprints(text: str) -> Entries:
    for row in _fingerprints(text):
        pattern = row["pattern"].strip()
        if row["scope"] in _FILTER_SCOPES:
            yield ("filter addresses", _network(pattern)) if is_ip(pattern) else ("filter aliases", _name(pattern))


def _http_fingerprints(text: str) -> Entries:
    for row in _fingerprints(text):
        pattern, place = row["pattern"].lower(), row["location_found"].lower()
        mark = pattern if _SHORTEST_MARK <= len(pattern.encode()) <= _LONGEST_MARK else None
        if row["scope"] == "fp" and place == "body":
            yield "harmless public_markup", mark
        elif row["scope"] not in _FILTER_SCOPES:
            continue
        elif place == "body":
            yield "filter public_markup", mark
        elif place == "header.location":
            yield "filter targets", _target(pattern)
        elif place.startswith("header.") and len(pattern) >= _SHORTEST_MARK // 2:
            yield "filter headers", f"{place.removeprefix('header.')}: {pattern}"


def _target(url: str) -> str | None:
    """An ISP's bare domain is left out: a site may well redirect there for other reasons."""
    host, rest = host_of(url), url.partition("://")[2].partition("/")[2]
    is_whole_site = not rest and not is_ip(host) and host.removeprefix("www.") == platform_of(host)
    return f"{host}/{rest}" if "." in host and not is_whole_site else None


READERS: Mapping[str, Callable[[str], Entries]] = {
    "misp_name_servers": _misp_list("parked name_servers", _name),
    "misp_addresses": _misp_list("parked addresses", _network),
    # A shared address still counts where the page says that it is a sinkhole.
    "misp_sinkholes": _misp_list("sinkhole addresses", lambda entry: _network(entry, may_be_shared=True)),
    "parking_services": _parking_services,
    "ooni_dns": _dns_fingerprints,
    "ooni_http": _http_fingerprints,
}


def read_source(source: str, data: bytes) -> Sections:
    """Raises InputError unless the download is what that source publishes, with something of use in it."""
    sections = defaultdict(set)
    try:
        for heading, entry in READERS[source](data.decode("utf-8-sig")):
            if entry:
                sections[heading].add(entry)
    except (ValueError, KeyError, TypeError, AttributeError, csv.Error) as error:
        raise InputError(f"it is not in the expected format ({type(error).__name__})") from error
    if not sections:
        raise InputError("it holds no usable signature")
    return {heading: sorted(entries) for heading, entries in sorted(sections.items())}


def encode_sources(sources: Mapping[str, Sections]) -> bytes:
    return orjson.dumps({"format": _FORMAT, "sources": sources}, option=orjson.OPT_SORT_KEYS | orjson.OPT_INDENT_2)


def decode_sources(data: bytes) -> dict[str, Sections]:
    try:
        stored: Any = orjson.loads(data)
        if stored["format"] != _FORMAT:
            raise ValueError("another version of probekeeper wrote them")
        for sections in stored["sources"].values():
            for heading, entries in sections.items():
                if heading not in _HEADINGS or not all(isinstance(entry, str) and entry for entry in entries):
                    raise ValueError(f"bad section {heading!r}")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        advice = "Run `probekeeper refresh-signatures` again."
        raise InputError(f"The refreshed signatures cannot be used ({error}). {advice}") from error
    return stored["sources"]


def decode_signatures(data: bytes) -> Sections:
    """All sources as one set of sections."""
    merged: dict[str, list[str]] = defaultdict(list)
    for sections in decode_sources(data).values():
        for heading, entries in sections.items():
            merged[heading].extend(entries)
    return merged
