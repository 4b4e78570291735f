"""Draws pages from the web at large for lists to be compared with."""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from probekeeper.capture.archives.commoncrawl import sample_urls
from probekeeper.errors import InputError, ServiceError
from probekeeper.lists.cleaning import clean_url
from probekeeper.meaning.extract import extract_page
from probekeeper.progress import progress
from probekeeper.reading.record import Reading
from probekeeper.reports.leanings import MIN_PAGES, save_reference
from probekeeper.urls import host_of, is_private_host, site_of
from probekeeper.verdicts.records import ALIVE
from probekeeper.visits.checking import check_urls
from probekeeper.visits.robots import may_crawl
from probekeeper.workspace import Workspace

# Pages fetched on the way, for each URL wanted.
PAGES_FOR_EACH_URL = 2

_CHANCE = 0.2
_WAVE = 50
_MAX_LINKS_A_PAGE = 200


def random_walk(
    seeds: Sequence[str], size: int, links_on: Callable[[Sequence[str]], Iterable[Sequence[str]]], dice: random.Random
) -> list[str]:
    """Up to `size` URLs, each of a different site. `links_on` fetches pages and gives the links of each."""
    queue = list(dict.fromkeys(seeds))
    met = {site_of(host_of(seed)) for seed in queue}
    sample: list[str] = []
    budget = len(queue) + PAGES_FOR_EACH_URL * size
    while queue and budget and len(sample) < size:
        # In random order, so that the neighbours of the first page do not fill the sample.
        dice.shuffle(queue)
        count = min(_WAVE, budget)
        wave, queue, budget = queue[:count], queue[count:], budget - min(count, len(queue))
        for links in sorted(map(tuple, links_on(wave))):
            for link in dice.sample(links, min(len(links), _MAX_LINKS_A_PAGE)):
                host = host_of(link)
                if not is_private_host(host) and site_of(host) not in met:
                    met.add(site_of(host))
                    queue.append(link)
                    if dice.random() < _CHANCE:
                        sample.append(link)
    return sample[:size]


MAX_SIZE = 20_000

_WORDS_A_PAGE = 500


@dataclass(frozen=True, slots=True)
class Drawn:
    source: str
    urls: int
    # Those that answered with a real page.
    pages: int


def draw_reference(ws: Workspace, size: int, seeds: Sequence[str] = ()) -> Drawn:
    """Replaces the reference with pages from a random walk, or, without seeds, from Common Crawl."""
    if not MIN_PAGES <= size <= MAX_SIZE:
        raise InputError(f"A reference holds {MIN_PAGES} to {MAX_SIZE:,} pages. Choose a size between those.")
    dice = random.Random(ws.now().date().toordinal())
    if seeds:
        source = "a random walk"
        found = random_walk([clean_url(seed) for seed in seeds], size, lambda wave: _links_on(ws, wave), dice)
        found = _crawlable(ws, found)
    else:
        source = "Common Crawl"
        found = sample_urls(ws.db, ws.settings, size, seed=dice.getrandbits(32))
    # Words, not topics, are kept, so that the reference outlives each refit of the topics.
    pages = [
        {"url": url, "words": dict(Counter(extract_page(reading).all_words()).most_common(_WORDS_A_PAGE))}
        for url, reading in _live_pages(ws, found, "Reading the sample")
    ]
    if len(pages) < MIN_PAGES:
        advice = (
            "Start from pages that link to more sites and whose robots.txt allows crawling"
            if seeds
            else "Check the network"
        )
        raise ServiceError(
            f"The sample from {source} has {len(pages)} live pages, and a reference needs {MIN_PAGES}. "
            f"{advice}, or raise the size. Nothing was replaced."
        )
    save_reference(ws, source, pages)
    return Drawn(source, len(found), len(pages))


def _live_pages(ws: Workspace, urls: Sequence[str], label: str) -> Iterator[tuple[str, Reading]]:
    with progress(label, len(urls)) as advance:
        for snapshot, reading, judgement, _ in check_urls(ws, urls):
            advance(1)
            if reading and judgement.verdict in ALIVE:
                yield snapshot.url, reading


def _links_on(ws: Workspace, urls: Sequence[str]) -> list[list[str]]:
    pages = _live_pages(ws, _crawlable(ws, urls), "Following links")
    return [[link.url for link in reading.links] for _, reading in pages]


def _crawlable(ws: Workspace, urls: Sequence[str]) -> list[str]:
    return [url for url, is_allowed in may_crawl(ws, urls).items() if is_allowed]
