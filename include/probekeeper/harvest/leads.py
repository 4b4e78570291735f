"""Decides, before anything is fetched, which of the URLs found are worth a fetch, and in what form."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from urllib.parse import urlsplit, urlunsplit

from probekeeper.errors import InputError
from probekeeper.harvest.queries import take_turns
from probekeeper.harvest.records import SUGGESTIONS, Lead, LeadOutcome
from probekeeper.harvest.sources.base import Hit, Query, is_web_url
from probekeeper.lists.cleaning import clean_url
from probekeeper.platforms import is_shared_platform
from probekeeper.urls import bare_host, host_of, is_home_page, spelling_key, without_tracking

# A host on which curators have listed this many inner pages is, to them, a shared platform.
_INNER_PAGES_OF_A_PLATFORM = 3


def hosts_listed_by_path(listed_urls: Iterable[str]) -> frozenset[str]:
    inner = Counter(bare_host(url) for url in listed_urls if not is_home_page(url))
    return frozenset(host for host, count in inner.items() if count >= _INNER_PAGES_OF_A_PLATFORM)


def listable_form(url: str, hosts_with_paths: Collection[str] = ()) -> str | None:
    """The URL as a list should hold it, or None. A censor sees only the host of an https URL, so its path goes."""
    try:
        if not is_web_url(url) or "@" in urlsplit(url).netloc:
            return None
        parts = urlsplit(clean_url(url))
        if parts.scheme == "https" and not (is_shared_platform(url) or bare_host(url) in hosts_with_paths):
            path, query = "/", ""
        else:
            path, query = parts.path or "/", without_tracking(parts.query)
        default_port = 443 if parts.scheme == "https" else 80
        host = f"[{host_of(url)}]" if ":" in host_of(url) else host_of(url)
        netloc = host if parts.port in (None, default_port) else f"{host}:{parts.port}"
        return clean_url(urlunsplit((parts.scheme, netloc, path, query, "")))
    except (ValueError, InputError):
        return None


_Found = tuple[Hit, int | None]


@dataclass(frozen=True, slots=True)
class Gate:
    """What one list will not take, by address alone."""

    # Why each known URL cannot be proposed, by spelling key.
    known: Mapping[str, LeadOutcome]
    # Deny rules, private hosts and the like.
    objection: Callable[[str], LeadOutcome | None]
    hosts_with_paths: Collection[str] = field(default_factory=frozenset)

    def refusal(self, url: str) -> LeadOutcome | None:
        return self.objection(url) or self.known.get(spelling_key(url))


def choose_leads(
    searched: Mapping[Query, Sequence[Hit]],
    linked: Sequence[Hit],
    gate: Gate,
    earlier: Mapping[str, str],
    budget: int,
) -> tuple[list[Lead], dict[Lead, LeadOutcome]]:
    """The leads to fetch, and why others are refused. `earlier` has the outcomes of earlier harvests, by URL."""
    leads: dict[str, Lead] = {}
    refused: dict[str, tuple[Lead, LeadOutcome]] = {}
    told: dict[str, list[Hit]] = {}
    for hit in chain.from_iterable(searched.values()):
        if hit.finding and (url := listable_form(hit.url, gate.hosts_with_paths)):
            told.setdefault(spelling_key(url), []).append(hit)
    for hit, topic_id in _in_turn(searched, linked):
        url = listable_form(hit.url, gate.hosts_with_paths)
        if url is None or (key := spelling_key(url)) in leads:
            continue
        refusal = gate.objection(hit.url) or gate.refusal(url)
        lead = Lead(url, hit.url, hit.source, hit.query, topic_id, hit.score, hit.category_code)
        if refusal or earlier.get(url) == LeadOutcome.UNSAFE:
            refused[key] = lead, refusal or LeadOutcome.UNSAFE
        else:
            leads[key] = _with_findings(lead, told.get(key, []))
    # What was dropped before is fetched again only if nothing new is left.
    ranked = sorted(leads.values(), key=lambda lead: earlier.get(lead.url, LeadOutcome.SPARE) != LeadOutcome.SPARE)
    return ranked[:budget], dict(pair for key, pair in refused.items() if key not in leads)


def _with_findings(lead: Lead, hits: Sequence[Hit]) -> Lead:
    """Adds what each source knows of the site, whichever named it first."""
    return replace(
        lead,
        category=lead.category or next((hit.category_code for hit in hits if hit.category_code), None),
        findings=tuple({hit.source if hit.is_vouched else "": hit.finding for hit in reversed(hits)}.values()),
        is_vouched=any(hit.is_vouched for hit in hits),
        needs_curator=any(hit.needs_curator for hit in hits),
    )


def _in_turn(searched: Mapping[Query, Sequence[Hit]], linked: Sequence[Hit]) -> Iterator[_Found]:
    """People's suggestions, then every search's best hit, then every search's second, with a third left for links.

    Sites that are vouched for get every other place, and take turns by source and category.
    """
    vouched: dict[tuple[str, str | None], list[_Found]] = {}
    queues: dict[tuple[Query, str], list[_Found]] = {}
    for query, hits in searched.items():
        for hit in hits:
            if hit.source == SUGGESTIONS:
                yield hit, None
            elif hit.is_vouched:
                vouched.setdefault((hit.source, hit.category_code), []).append((hit, None))
            else:
                queues.setdefault((query, hit.source), []).append((hit, query.topic_id))
    lanes = max(len(queues) // 2, 1)
    link_queues: list[list[_Found]] = [[(hit, None) for hit in linked[lane::lanes]] for lane in range(lanes)]
    yield from take_turns([take_turns(vouched.values()), take_turns([*queues.values(), *link_queues])])
