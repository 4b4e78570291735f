"""A parsed page. The only module that touches the HTML parser."""

import threading
from itertools import islice
from typing import Any

from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.html import HTMLTree

from probekeeper.reading.words import without_controls

MAX_DEPTH = 256
MAX_ELEMENTS_READ = 5000
MAX_LABEL_CHARACTERS = 1000
MAX_TEXT_CHARACTERS = 300_000
# A page within both of these is cheap at any depth.
_FEW_TAGS = 5000
_FEW_CHARACTERS = 256 * 1024
_TOO_DEEP = "html" + " > *" * MAX_DEPTH
_UNSEEN = ["datalist, title, template, noembed, noframes"]


class _LatestParse(threading.local):
    """A tree may be used and freed only by the thread that made it, so documents do not own theirs."""

    markup: str | None = None
    tree: Any = None
    was_too_deep = False


_latest = _LatestParse()


class Document:
    """Safe to keep and to pass between threads. If another page was read since, this one is parsed again on use."""

    def __init__(self, markup: str) -> None:
        """The markup must have passed `limits.within_limits`."""
        self._markup = markup

    @property
    def was_too_deep(self) -> bool:
        return self._parse().was_too_deep

    def title(self) -> str:
        first = self._parse().tree.document.query_selector("title")
        if first is None or first.closest("svg") is None:
            return "" if first is None else _label(first.text)
        # Icons drawn in SVG have titles too.
        titles = (title for title in self._select("title")[:20] if title.closest("svg") is None)
        return next((_label(title.text) for title in titles), "")

    def meta(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for element in self._select("meta"):
            for attribute in ("name", "property", "http-equiv"):
                if (key := element.getattr(attribute)) and element.hasattr("content"):
                    found.setdefault(_label(key).lower(), _label(element.getattr("content") or ""))
        return found

    def text(self, main_only: bool = False) -> str:
        text = extract_plain_text(
            self._parse().tree, main_content=main_only, list_bullets=False, alt_texts=False, skip_elements=_UNSEEN
        )
        lines = without_controls(text).splitlines()
        return "\n".join([" ".join(words) for line in lines if (words := line.split())])[:MAX_TEXT_CHARACTERS]

    def texts(self, selector: str, limit: int | None = None) -> tuple[str, ...]:
        return tuple(islice((text for element in self._select(selector) if (text := _label(element.text))), limit))

    def values(self, selector: str, attribute: str) -> list[str]:
        return [value for element in self._select(selector) if (value := element.getattr(attribute))]

    def count(self, selector: str) -> int:
        return len(self._select(selector))

    def anchors(self) -> tuple[tuple[str, str], ...]:
        return tuple([(a.getattr("href") or "", _label(a.text)) for a in self._select("a[href], area[href]")])

    def _select(self, selector: str) -> list[Any]:
        root = self._parse().tree.document
        # Finding a bare tag name takes half as long without the CSS engine.
        found = root.get_elements_by_tag_name(selector) if selector.isalnum() else root.query_selector_all(selector)
        # Iterating over the collection itself takes quadratic time; values() does not.
        return found.values()[:MAX_ELEMENTS_READ]

    def _parse(self) -> _LatestParse:
        markup = self._markup
        if _latest.markup is not markup:
            # Freed first, the last tree's memory serves the next.
            _latest.markup = _latest.tree = None
            tree: Any = HTMLTree.parse(markup)
            # Finding the main text takes time that grows with the square of the depth.
            is_small = len(markup) <= _FEW_CHARACTERS and markup.count("<") <= _FEW_TAGS
            too_deep = [] if is_small else tree.document.query_selector_all(_TOO_DEEP).values()
            for element in too_deep:
                element.remove()
            _latest.markup, _latest.tree, _latest.was_too_deep = markup, tree, bool(too_deep)
        return _latest


def _label(text: str) -> str:
    label = " ".join(text.split(None, MAX_LABEL_CHARACTERS))[:MAX_LABEL_CHARACTERS]
    return label if label.isprintable() else without_controls(label)
