"""Finds typed text in URLs and notes, whatever its spelling, script or letter case."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from urllib.parse import unquote

from probekeeper.lists.cleaning import visible
from probekeeper.reading.words import fold

_PUNYCODE = re.compile(r"xn--([a-z0-9-]{1,59})")
_OPENING = re.compile(r"^(?:https?:)?(?://)?(?:www\.)?")
_DEFAULT_PORT = re.compile(r"^([^/:\s]+)\.?:(?:80|443)(?=/|$)")


def matcher(search: str) -> Callable[[Iterable[str | None]], bool]:
    """Returns a test of whether some texts hold every word of the search."""
    words = [_bare(word) for word in _plain(visible(search)).split()]

    def matches(texts: Iterable[str | None]) -> bool:
        text = _plain(" ".join(filter(None, texts)))
        return all(word in text for word in words)

    return matches


def _bare(word: str) -> str:
    """Leaves out what two spellings of one URL differ in."""
    bare = _DEFAULT_PORT.sub(r"\1", _OPENING.sub("", word))
    return (bare.partition("#")[0].rstrip("/") if "." in bare else "") or word


def _plain(text: str) -> str:
    text = fold(unquote(text) if "%" in text else text)
    return _PUNYCODE.sub(_decoded, text) if "xn--" in text else text


def _decoded(label: re.Match[str]) -> str:
    with suppress(UnicodeError):
        return fold(label[1].encode().decode("punycode"))
    return label[0]
