"""The domain's registry, asked by RDAP (RFC 9082, 9083 and 9224)."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from probekeeper.errors import ServiceError
from probekeeper.lists.dates import iso_day
from probekeeper.platforms import is_shared_platform, is_tenant
from probekeeper.services.reply_cache import ReplyCache
from probekeeper.settings import Settings
from probekeeper.urls import host_of, is_ip, is_private_host, platform_of
from probekeeper.verdicts.records import DEAD, Verdict
from probekeeper.witnesses.overlap import overlapped
from probekeeper.witnesses.records import Facts, Opinion, ProofLink, Question
from probekeeper.workspace import Workspace

if TYPE_CHECKING:
    from probekeeper.services.client import ServiceClient

# Registries publish no limits. Each gets this pace, and longer pauses if it asks for them.
INTERVAL = 0.5
_SERVERS_AT_ONCE = 8
_SERVERS_KEPT_FOR = timedelta(days=7)
# A site is sometimes listed just before its name is registered, and dates in lists are rough.
_WELL_AFTER = timedelta(days=30)
_ENDING = {"redemptionperiod", "pendingdelete"}


def cache_key(settings: Settings, question: Question) -> object:
    domain = registered_domain(question.url)
    # A name that dies or returns is asked about again, even on the same day.
    return domain and settings.rdap_bootstrap_url and [settings.rdap_bootstrap_url, domain, question.verdict in DEAD]


def registered_domain(url: str) -> str | None:
    """The name that the site's owner registered. An address, or a site on a platform, has none."""
    host = host_of(url)
    if is_ip(host) or is_tenant(host) or is_shared_platform(url):
        return None
    domain = platform_of(host)
    # A name under this one could be registered, so it is only an ending, such as go.ke.
    is_ending = platform_of(f"a.{domain}") != domain
    return domain if re.fullmatch(r"[a-z0-9-]+(\.[a-z0-9-]+)+", domain) and not is_ending else None


def interpret(facts: Facts, question: Question, day: date) -> Opinion:
    if "registered" not in facts:
        return Opinion()
    links = (ProofLink("The registry's record", facts["link"]),) if "link" in facts else ()
    if not facts["registered"]:
        # A name that resolves is registered somewhere, as those under ac.uk are. But some endings park free names.
        is_credible = not question.rule or question.has_no_address or question.verdict is Verdict.PARKED
        if not (is_credible and question.is_suspect):
            return Opinion()
        return Opinion(("not registered, says the registry",), links, confirms_death=True)
    statuses, expires = set(facts.get("statuses", ())), iso_day(facts.get("expires"))
    has_expired = expires is not None and expires < day
    is_ending, is_on_hold = bool(statuses & _ENDING), bool(statuses & {"serverhold", "clienthold"})
    anew = _registered_anew(iso_day(facts.get("created")), question)
    said = {
        f"registered anew on {anew}": anew,
        "on hold": is_on_hold,
        "about to be deleted": is_ending,
        f"expired on {expires}": has_expired and not is_ending,
    }
    state = " and ".join(words for words, is_so in said.items() if is_so) or "still registered"
    return Opinion(
        (f"{state}, says the registry",),
        links,
        confirms_death=is_ending and not is_on_hold,
        # A registrar also puts a name on hold when its bill is not paid.
        may_be_seized="serverhold" in statuses or (is_on_hold and not has_expired and not is_ending),
        registered_anew=anew,
    )


def _registered_anew(created: date | None, question: Question) -> date | None:
    if created is None:
        return None
    is_after_listing = question.listed_on is not None and created - question.listed_on > _WELL_AFTER
    ours = question.last_alive or question.failing_since
    return created if is_after_listing or (ours is not None and created > ours) else None


def ask(ws: Workspace, questions: Sequence[Question], as_of: datetime) -> Iterator[tuple[str, Facts]]:
    kept = ReplyCache(ws.db, "rdap-servers/1", ws.now, _SERVERS_KEPT_FOR)
    servers = kept.remember(ws.settings.rdap_bootstrap_url, lambda: _download_servers(ws))
    wanted: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for question in questions:
        domain = registered_domain(question.url) or ""
        if server := server_for(domain, servers):
            wanted[server][domain].append(question.url)
        else:
            yield question.url, {"domain": domain}
    busiest_first = sorted(wanted, key=lambda server: -len(wanted[server]))
    yield from overlapped([_ask_server(ws, server, wanted[server]) for server in busiest_first], _SERVERS_AT_ONCE)


def server_for(domain: str, servers: Mapping[str, str]) -> str | None:
    """The server of the longest ending that matches, label by label."""
    labels = domain.split(".")
    endings = (".".join(labels[start:]) for start in range(len(labels) + 1))
    return next((servers[ending] for ending in endings if ending in servers), None)


def read_servers(bootstrap: Mapping[str, Any], allow_private: bool = False) -> dict[str, str]:
    """Reads IANA's file into a server for each ending, an https one if there is a choice."""
    servers: dict[str, str] = {}
    for service in _listed(bootstrap.get("services"), list):
        endings, addresses = (_listed(part, str) for part in [*service, None, None][:2])
        usable = [
            address.rstrip("/")
            for address in addresses
            if address.startswith(("https://", "http://")) and (allow_private or not is_private_host(host_of(address)))
        ]
        if usable:
            best = max(usable, key=lambda address: address.startswith("https"))
            servers |= {ending.lower().strip("."): best for ending in endings}
    return servers


def read_domain(record: Mapping[str, Any], domain: str) -> dict[str, Any] | None:
    """The dates and statuses in a record, or None if it is not that domain's. Its contacts are not kept."""
    name = str(record.get("ldhName", domain)).lower().removesuffix(".")
    if str(record.get("objectClassName")).lower() != "domain" or name != domain:
        return None
    days = {
        str(event.get("eventAction")).lower(): day.isoformat()
        for event in _listed(record.get("events"), dict)
        if (day := iso_day(str(event.get("eventDate"))[:10]))
    }
    # Some registries write EPP's "clientHold" for "client hold".
    statuses = {re.sub("[^a-z]", "", status[:40].lower()) for status in _listed(record.get("status"), str)[:20]}
    dates = {"created": days.get("registration"), "expires": days.get("expiration")}
    return {"registered": True, "statuses": sorted(statuses), **dates}


def _listed(value: Any, kind: type) -> list[Any]:
    return [item for item in value if isinstance(item, kind)] if isinstance(value, list) else []


def _client(ws: Workspace, name: str, url: str) -> "closing[ServiceClient]":
    from probekeeper.services.client import Service, ServiceClient

    service = Service(name, url, "rdap_bootstrap_url", INTERVAL, max_bytes=2 << 20, cool_off=30, patience=60)
    client = ServiceClient(ws.db, service, ws.settings.contact)
    client.session.headers["Accept"] = "application/rdap+json, application/json"
    return closing(client)


def _download_servers(ws: Workspace) -> dict[str, str]:
    with _client(ws, "IANA's list of registries", ws.settings.rdap_bootstrap_url) as client:
        bootstrap = client.json_of(client.get_whole(client.service.url))
        if not (servers := read_servers(bootstrap, client.is_local or ws.settings.allow_private)):
            raise client.error("names no registry")
    return servers


def _ask_server(ws: Workspace, server: str, domains: Mapping[str, list[str]]) -> Iterator[tuple[str, Facts]]:
    failure = None
    with _client(ws, f"The registry at {urlsplit(server).netloc}", server) as client:
        for domain, urls in domains.items():
            try:
                facts = _look_up(client, domain)
            except ServiceError as error:
                failure = error
            else:
                yield from ((url, facts) for url in urls)
    if failure:
        raise failure


def _look_up(client: "ServiceClient", domain: str) -> Facts:
    link = f"{client.service.url}/domain/{domain}"
    reply = client.get_whole(link)
    if reply.status == 404:
        # A web page, or a 404 from where a redirect led, is not the registry's own word.
        if reply.text.lstrip().startswith("<") or urlsplit(reply.url)[1:3] != urlsplit(link)[1:3]:
            raise client.error("answered HTTP 404 with something other than RDAP")
        return {"domain": domain, "link": link, "registered": False}
    if (record := read_domain(client.json_of(reply), domain)) is None:
        raise client.error("sent something other than the domain's record")
    return {"domain": domain, "link": link, **record}
