"""Asks Wikidata for the official websites of a country's organisations, and for the address that replaced one."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from urllib.parse import quote, urlsplit

from probekeeper.errors import ServiceError
from probekeeper.harvest.records import WIKIDATA
from probekeeper.harvest.sources.base import Hit, Query, is_web_url, short_text
from probekeeper.platforms import is_shared_platform
from probekeeper.services.client import Service, ServiceClient, ServiceDownError, objects_in
from probekeeper.services.reply_cache import ReplyCache
from probekeeper.urls import bare_host, host_of, is_home_page, is_private_host, spelling_key
from probekeeper.workspace import Workspace

MAX_SITES_PER_KIND = 300
# The service refuses a request line of 8 KB.
_MAX_ADDRESS_BYTES = 5000
_HOST = re.compile(r"[a-z0-9._-]+")
_LONE_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")
_LANGUAGE_FOLDER = re.compile(r"/[a-z]{2}(?:-[a-z]{2})?/?", re.IGNORECASE)


def _instance_of(class_id: str) -> str:
    return f"?item wdt:P31/wdt:P279* wd:{class_id} ."


# Category, name, and what makes an item one. Each is a query of its own: together they outlast the service's minute.
# An item of several kinds gets the first.
KINDS = (
    ("POLR", "political party", _instance_of("Q7278")),
    ("LGBT", "LGBT organisation", _instance_of("Q64606659")),
    ("LGBT", "LGBT rights group", _instance_of("Q6458277")),
    ("NEWS", "newspaper", _instance_of("Q11032")),
    ("NEWS", "news website", _instance_of("Q17232649")),
    ("NEWS", "news agency", _instance_of("Q192283")),
    ("NEWS", "broadcaster", _instance_of("Q15265344")),
    ("NEWS", "television station", _instance_of("Q1616075")),
    ("NEWS", "radio station", _instance_of("Q14350")),
    ("HUMR", "rights group", '?class rdfs:label "human rights organization"@en . ?item wdt:P31/wdt:P279* ?class .'),
    # Its field of work is human rights, and it is no person.
    ("HUMR", "rights group", "?item wdt:P101 wd:Q8458 . FILTER NOT EXISTS { ?item wdt:P31 wd:Q5 }"),
    ("HUMR", "trade union", _instance_of("Q178790")),
    ("REL", "religious organisation", _instance_of("Q1530022")),
    ("REL", "religious denomination", _instance_of("Q13414953")),
)

_PREFIXES = """
    PREFIX wd: <http://www.wikidata.org/entity/>
    PREFIX wdt: <http://www.wikidata.org/prop/direct/>
    PREFIX p: <http://www.wikidata.org/prop/>
    PREFIX ps: <http://www.wikidata.org/prop/statement/>
    PREFIX pq: <http://www.wikidata.org/prop/qualifier/>
    PREFIX wikibase: <http://wikiba.se/ontology#>
    PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>
"""
# A website (P856) that has not ended (P582), of an item that is not dissolved (P576) or discontinued (P2669).
# Some parties are also armed groups, and to test one that is called terrorist (Q17127659, P3461) is dangerous.
_CURRENT_SITE = """
    ?item wdt:P856 ?site .
    FILTER NOT EXISTS { ?item p:P856 ?statement . ?statement ps:P856 ?site ; pq:P582 [] }
    FILTER NOT EXISTS { ?item wdt:P576 [] }
    FILTER NOT EXISTS { ?item wdt:P2669 [] }
    FILTER NOT EXISTS { ?item wdt:P3461 [] }
    FILTER NOT EXISTS { ?item wdt:P31 wd:Q17127659 }
    OPTIONAL { ?item rdfs:label ?name FILTER(LANG(?name) = "en") }
"""


@dataclass(frozen=True, slots=True)
class OfficialSite:
    url: str
    # The item's English name, if it has one, and its id: "Delta Lantern (Q42)".
    owner: str


def open_source(ws: Workspace) -> "WikidataSource":
    # It cuts a query off after 60 s, and allows 60 s of queries a minute, which asking one at a time keeps to.
    service = Service(
        "Wikidata",
        ws.settings.wikidata_url,
        "wikidata_url",
        interval=2,
        timeout=70,
        attempts=2,
        cool_off=60,
        patience=120,
        budget=ws.settings.query_budget,
    )
    replies = ReplyCache(ws.db, "wikidata/1", ws.now, timedelta(days=30)).drop_expired()
    return WikidataSource(ServiceClient(ws.db, service, ws.settings.contact), replies)


class WikidataSource:
    name = WIKIDATA

    def __init__(self, client: ServiceClient, replies: ReplyCache) -> None:
        self._client = client
        self._replies = replies

    def search(self, query: Query) -> Iterator[Hit]:
        """Yields the sites of the query's country and category, the best known of each kind first."""
        if not re.fullmatch("[A-Za-z]{2}", country := query.country or ""):
            return
        failure = None
        for category, kind, pattern in KINDS:
            if query.category not in (None, category):
                continue
            sparql = _organisations_query(country, pattern)
            try:
                rows = self._replies.remember(f"{self._client.service.url} {sparql}", partial(self._select, sparql))
            except ServiceDownError:
                raise
            except ServiceError as error:
                # One kind may be too many for a large country, where the others are not.
                failure = error
                continue
            for site in filter(_names_its_owner, _sites(rows)):
                finding = f"Wikidata gives it as the website of {site.owner}: {kind}."
                yield Hit(site.url, self.name, kind, site.owner, category_code=category, finding=finding)
        if failure:
            raise failure

    def current_sites(self, urls: Collection[str]) -> Iterator[tuple[str, list[OfficialSite]]]:
        """Yields each URL, as its batch is answered, with the other websites of the items that have or had it."""
        for batch in _batches(urls):
            addresses = " ".join(address for url in batch for address in _spellings(url))
            rows = self._select(
                f"SELECT DISTINCT ?old ?item ?site ?name WHERE {{ VALUES ?old {{ {addresses} }} "
                f"?former ps:P856 ?old . ?item p:P856 ?former . {_CURRENT_SITE} }} ORDER BY ?item ?site LIMIT 5000"
            )
            by_address = defaultdict(list)
            for row in rows:
                by_address[f"<{row.get('old')}>"].append(row)
            for url in batch:
                sites = _sites(row for address in _spellings(url) for row in by_address[address])
                yield url, [site for site in sites if spelling_key(site.url) != spelling_key(url)]

    def _select(self, sparql: str) -> list[dict[str, str]]:
        client = self._client
        reply = client.get_whole(
            client.service.url, {"query": " ".join((_PREFIXES + sparql).split()), "format": "json"}
        )
        if reply.status == 403:
            client.give_up("refuses this client", "Set contact to your e-mail address, and wait a day.")
        results = client.json_of(reply).get("results")
        if not isinstance(results, dict) or not isinstance(results.get("bindings"), list):
            raise client.error("sent something other than a query's results")
        return [
            {name: term["value"] for name, term in row.items() if isinstance(term, dict) and _is_text(term)}
            for row in objects_in(results, "bindings")
        ]


def _is_text(term: dict[str, object]) -> bool:
    return isinstance(value := term.get("value"), str) and value.isprintable()


def _organisations_query(country: str, pattern: str) -> str:
    # Papers and stations often have a country of origin (P495) in place of a country (P17).
    return (
        f'SELECT DISTINCT ?item ?site ?name ?articles WHERE {{ ?country wdt:P297 "{country.upper()}" . '
        f"?item wdt:P17|wdt:P495 ?country . {pattern} {_CURRENT_SITE} "
        f"OPTIONAL {{ ?item wikibase:sitelinks ?articles }} }} "
        f"ORDER BY DESC(?articles) ?site LIMIT {MAX_SITES_PER_KIND}"
    )


def _sites(rows: Iterable[dict[str, str]]) -> list[OfficialSite]:
    sites: dict[str, OfficialSite] = {}
    for row in rows:
        if is_web_url(url := row.get("site", "")):
            item, name = short_text(row.get("item", "").rpartition("/")[2]), short_text(row.get("name"))
            sites.setdefault(spelling_key(url), OfficialSite(url, f"{name} ({item})" if name else item))
    return list(sites.values())


def _names_its_owner(site: OfficialSite) -> bool:
    """Whether the address is still its owner's once it is listed. An https page is cut to its host, maybe another's."""
    parts = urlsplit(site.url)
    keeps_path = parts.scheme == "http" or is_shared_platform(site.url)
    return keeps_path or is_home_page(site.url) or _LANGUAGE_FOLDER.fullmatch(parts.path) is not None


def _spellings(url: str) -> list[str]:
    """The ways that Wikidata may spell a URL, as IRIs. Whatever could end an IRI is escaped."""
    if not is_web_url(url) or is_private_host(host_of(url)):
        return []
    parts = urlsplit(url)
    host = bare_host(url)
    path, query = ("", "") if is_home_page(url) else (parts.path.rstrip("/"), parts.query and f"?{parts.query}")
    spelt = (
        f"{scheme}://{www}{host}{path}{slash}{query}"
        for scheme in ("https", "http")
        for www in ("", "www.")
        for slash in ("/", "")
    )
    addresses = [f"<{quote(_LONE_PERCENT.sub('%25', address), safe='%/:?@!$&()*+,;=')}>" for address in spelt]
    # One address that is no IRI would fail its whole batch.
    return addresses if _HOST.fullmatch(host) and _size(addresses) <= _MAX_ADDRESS_BYTES else []


def _size(addresses: list[str]) -> int:
    return len(quote(" ".join(addresses), safe=""))


def _batches(urls: Collection[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    room = _MAX_ADDRESS_BYTES
    for url in urls:
        if (size := _size(_spellings(url))) > room:
            yield batch
            batch, room = [], _MAX_ADDRESS_BYTES
        batch.append(url)
        room -= size
    if batch:
        yield batch
