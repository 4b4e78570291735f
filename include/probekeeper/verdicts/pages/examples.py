"""Training pages that no crawl supplies.

In a crawl nearly every small page is an error page, so a model fitted to it alone learns that small means dead, and
that the title always tells. These pages unteach both.
"""

import random
from collections.abc import Iterator
from html import escape

from probekeeper.reading.page import read_page
from probekeeper.reading.record import Reading
from probekeeper.verdicts.kinds import PageKind, verdict_of
from probekeeper.verdicts.pages.phrases import HOST, expand
from probekeeper.verdicts.records import Verdict
from probekeeper.verdicts.signatures import DATA, built_in_sections

_SITE = "sample.example"
_PAGES_PER_SECTION = 40


def _page(title: str, blocks: list[str], chance: random.Random) -> Reading:
    head = chance.choice(
        ("", '<meta charset="utf-8"><link rel="stylesheet" href="s.css">', '<script src="a.js"></script>')
    )
    links = "".join(f'<li><a href="/{number}"></a>' for number in range(chance.choice((0, 0, 1, 3, 6))))
    tags = (chance.choice(("h1", "h1", "p")), *["p"] * len(blocks))
    body = "".join(f"<{tag}>{escape(block)}</{tag}>" for tag, block in zip(tags, blocks, strict=False))
    html = f"<html><head><title>{escape(title)}</title>{head}</head><body>{body}{links}</body></html>"
    return read_page(f"http://{_SITE}/", html.replace(HOST, _SITE).encode(), "text/html; charset=utf-8")


def written_pages(chance: random.Random) -> Iterator[tuple[Reading, Verdict]]:
    """The model-written examples, and a page around a sample of each kind's phrases."""
    for line in (DATA / "examples.tsv").read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            label, title, text = line.split("\t")
            for its_title in (title, title, HOST, ""):
                yield _page(its_title, text.split("|"), chance), Verdict(label)
    sections = built_in_sections()
    for kind in PageKind:
        patterns = sections.get(kind, [])
        patterns = [
            *patterns,
            *(f"page {said}" for noun in ("page", "site") for said in sections.get(f"{kind} near {noun}", ())),
        ]
        for pattern in chance.sample(patterns, min(len(patterns), _PAGES_PER_SECTION)):
            phrase = chance.choice(expand(pattern)).replace("*", "")
            yield _page(chance.choice((phrase, HOST, "")), [phrase], chance), verdict_of(kind)


def variants(reading: Reading, label: Verdict, chance: random.Random) -> Iterator[Reading]:
    """A live page cut down to a few lines, once with a misleading word; any other small page without its title."""
    lines = reading.text.splitlines()
    if label is Verdict.LIVE and lines:
        for most in (3, 12):
            start = chance.randrange(max(len(lines) - most, 1))
            title = chance.choice((reading.title, reading.title, reading.title, HOST, ""))
            yield _page(title, [line[:300] for line in lines[start : start + chance.randint(2, most)]], chance)
        yield _misleading(reading.title, lines, chance)
    elif label is not Verdict.LIVE and 20 < len(reading.text) < 1500:
        yield _page(chance.choice((HOST, "")), lines, chance)


def _misleading(title: str, lines: list[str], chance: random.Random) -> Reading:
    sections = built_in_sections()
    heading = chance.choice(
        [heading for heading in sections if heading.endswith(("hint", "page", "site", "domain", "authority"))]
    )
    # The first patterns of a section are its commonest.
    word = chance.choice(expand(chance.choice(sections[heading][: chance.choice((2, 8, 99))]))).replace("*", "")
    start = chance.randrange(len(lines))
    blocks = [line[:200] for line in lines[start : start + chance.randint(2, 5)]]
    if chance.random() < 0.4:
        title = f"{' '.join(title.split()[:2])} {word}"
        return _page(title, [title, *blocks], chance)
    return _page(title, [*blocks[:-1], f"{blocks[-1]} {word}"], chance)
