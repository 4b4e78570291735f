"""The source that needs no service: links out of a list's own pages."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from probekeeper.harvest.records import LINKS
from probekeeper.harvest.sources.base import Hit
from probekeeper.platforms import is_shared_platform
from probekeeper.reading.links import Link
from probekeeper.urls import host_of, site_of

MAX_LINKS_PER_SITE = 5
_BUTTON = re.compile(
    r"/(?:share|sharer|sharearticle|intent|dialog|submit|pin/create|login|signup|send)\b", re.IGNORECASE
)
_FILE = re.compile(r"\.(?:jpe?g|png|gif|webp|svg|mp[34]|pdf|zip|rar|apk|exe|docx?|xlsx?)(?:$|\?)", re.IGNORECASE)


def outward_hits(pages: Iterable[tuple[str, Sequence[Link]]]) -> list[Hit]:
    """Makes hits of (listed URL, its links). Sites that more listed sites link to come first."""
    linkers: dict[str, set[str]] = defaultdict(set)
    found: dict[str, dict[str, tuple[str, Link]]] = defaultdict(dict)
    for page_url, links in pages:
        for link in links:
            if _BUTTON.search(link.url) or _FILE.search(link.url):
                continue
            # Every site links to its own accounts, which is no vote for the platform.
            site = link.url if is_shared_platform(link.url) else site_of(host_of(link.url))
            linkers[site].add(site_of(host_of(page_url)))
            if len(found[site]) < MAX_LINKS_PER_SITE:
                found[site].setdefault(link.url, (page_url, link))
    ranked = [
        ((place, -len(linkers[site]), is_shared_platform(link.url)), page_url, link)
        for site, links_to_site in found.items()
        for place, (page_url, link) in enumerate(links_to_site.values())
    ]
    return [
        Hit(link.url, LINKS, page_url, link.text, score=-rank[1])
        for rank, page_url, link in sorted(ranked, key=lambda item: item[0])
    ]
