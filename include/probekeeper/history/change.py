"""Kooij's change features: how much of each part of a page came and went between two captures."""

import re
from collections.abc import Mapping
from itertools import islice
from typing import Any
from zlib import crc32

from probekeeper.capture.snapshot import Snapshot
from probekeeper.reading.record import Reading
from probekeeper.urls import host_of

VERSION = 1
# Kooij's nine, and the title, which Dai and Davison found useful.
FEATURES = ("text", "internal", "external", "emails", "scripts", "meta", "title", "images", "tables", "tags")

# The smallest hashes of a set are a fair sample of it, so two outlines compare without the pages.
_SKETCH_SIZE = 16
_MAX_ELEMENTS = 80
_MAX_BYTES = 65536
_MAX_MARKUP = 16384
_MAX_LINKS = 40
# These miss odd markup, but miss it alike in both captures, at a tenth of the cost of asking the parser.
_LINK = re.compile(r"""<a [^<>]{0,200}?href=["']([^"'<>]{1,300})""")
_SCRIPT = re.compile(r"""<script [^<>]{0,200}?src=["']([^"'<>]{1,300})""")
_YEAR = re.compile(r"\b(?:199|20\d)\d\b")
_FOOTER_CHARACTERS = 400
_ABSENT = (0, ())


def outline(snapshot: Snapshot, reading: Reading | None) -> dict[str, Any]:
    """Returns what `compare` needs of a capture, as small JSON that holds none of the page's text."""
    final = snapshot.final
    if reading is None:
        return {"version": VERSION, "digest": _digest(final.body) if final else None, "parts": {}, "year": None}
    lines = reading.text.split("\n") if reading.text else []
    parts = {name: _sketch(found) for name, found in _elements(reading, lines).items()}
    parts |= _link_sketches(reading)
    # Counted in the start of the source, and scaled up.
    start = reading.html[:_MAX_MARKUP]
    for name, opening in (("images", "<img"), ("tables", "<table"), ("tags", "</")):
        parts[name] = [round(start.count(opening) * len(reading.html) / max(len(start), 1)), []]
    years = [int(year) for year in _YEAR.findall(reading.text[-_FOOTER_CHARACTERS:])]
    return {
        "version": VERSION,
        "digest": _digest(reading.text[:_MAX_BYTES].encode("utf-8", "replace")),
        "parts": {name: part for name, part in parts.items() if part[0]},
        "year": max((year for year in years if year <= snapshot.captured_at.year), default=None),
    }


def compare(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, Any]:
    """Compares two outlines: whether the text `changed`, and each part's [size, share added, share removed]."""
    parts = {}
    for name in FEATURES:
        old, new = before["parts"].get(name, _ABSENT), after["parts"].get(name, _ABSENT)
        if old[0] or new[0]:
            parts[name] = [new[0], *_amplitudes(old, new)]
    return {"version": VERSION, "changed": before["digest"] != after["digest"], "parts": parts, "year": after["year"]}


def _elements(reading: Reading, lines: list[str]) -> dict[str, list[str]]:
    return {
        "text": lines,
        "scripts": _SCRIPT.findall(reading.html, 0, _MAX_MARKUP),
        "meta": [f"{name}={content}" for name, content in reading.meta.items()],
        "title": reading.title.split(),
    }


def _link_sketches(reading: Reading) -> dict[str, list[Any]]:
    host = host_of(reading.url).removeprefix("www.")
    own = (f"//{host}", f".{host}")
    hrefs = _first(_LINK, reading.html, _MAX_LINKS)
    found: dict[str, list[str]] = {"internal": [], "external": [], "emails": []}
    for href in hrefs:
        if href.startswith(("http:", "https:", "//")):
            found["internal" if (href[:8] + href[8:].partition("/")[0]).endswith(own) else "external"].append(href)
        else:
            found["emails" if href.startswith("mailto:") else "internal"].append(href)
    return {name: _sketch(urls) for name, urls in found.items()}


def _first(pattern: re.Pattern[str], html: str, count: int) -> list[str]:
    return [match[1] for match in islice(pattern.finditer(html, 0, 3 * _MAX_MARKUP), count)]


def _sketch(elements: list[str]) -> list[Any]:
    if not elements:
        return [0, []]
    encoded = "\n".join(elements[:_MAX_ELEMENTS]).encode("utf-8", "replace").split(b"\n")
    return [len(elements), sorted(set(map(crc32, encoded)))[:_SKETCH_SIZE]]


def _digest(content: bytes) -> int:
    return crc32(content[:_MAX_BYTES], len(content))


def _amplitudes(old: Any, new: Any) -> tuple[float, float]:
    """Returns Kooij's i / (e + i + d) and d / (e + i + d), over equal, inserted and deleted elements."""
    (old_count, old_hashes), (new_count, new_hashes) = old, new
    if sample := sorted({*old_hashes, *new_hashes})[:_SKETCH_SIZE]:
        inserted, deleted, total = len(set(sample) - set(old_hashes)), len(set(sample) - set(new_hashes)), len(sample)
    else:
        inserted, deleted = max(new_count - old_count, 0), max(old_count - new_count, 0)
        total = max(old_count, new_count)
    return round(inserted / total, 2), round(deleted / total, 2)
