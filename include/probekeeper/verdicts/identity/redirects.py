"""Where a redirect ended: at a gate, in an advertising funnel, or on a site that goes by the listed name."""

import re
from difflib import SequenceMatcher
from itertools import pairwise
from urllib.parse import urlsplit, urlunsplit

from probekeeper.capture.snapshot import Snapshot
from probekeeper.platforms import SOCIAL_SITES, TENANT_SITES, account_of, is_tenant
from probekeeper.reading.record import Reading
from probekeeper.urls import host_of, is_home_page, platform_of, same_site, site_of, without_tracking
from probekeeper.verdicts.identity.marks import Rarity, mark
from probekeeper.verdicts.identity.names import label_of, mentions, stated_names, without_domain

# Services whose every address leads elsewhere.
_FORWARDERS = frozenset(
    """
    amzn.to bit.ly buff.ly cutt.ly doi.org fb.me fb.watch goo.gl handle.net is.gd ow.ly purl.org rb.gy t.co tinyurl.com
    youtu.be
    """.split()  # noqa: SIM905
)
_PORTALS = frozenset({"baidu", "bing", "blogger", "duckduckgo", "google", "msn", "wix", "yahoo", "yandex"})
_CONSENT = re.compile(
    r"^(?:consent|guce|myprivacy|cookiewall)\.|/(?:(?:collect|cookie|privacy)[-_]?)?(?:consent|cookiewall|privacy-gate)\b"
)
_LOGIN = re.compile(
    r"^(?:accounts?|auth|idp|login|passport|signin|sso)\.[^/]+\.|^[^/]*\.(?:auth0|cloudflareaccess|okta|onelogin)\.com/"
    r"|/(?:wp-|service)?(?:log[-_]?[io]n|sign[-_]?in|authwall|authorize|oauth2?|saml2?|sso|adfs)(?:[/.;]|$)"
)
_MOST_WORDS_ON_A_LOGIN_FORM = 60
_PAID_CLICK = re.compile(
    r"(?:^|&)(?:aff(?:iliate)?_?(?:id|sub\d?)?|click_?id|sub_?id_?\d?|zone_?id|offer_?id|campaign_?id|btag|pub_?id)=",
    re.IGNORECASE,
)
# On other URLs these may name the page. A redirect adds them to say where it came from.
_ORIGIN = re.compile(r"(?:ref|ref_\w+|referr?er|from|source|redirect(?:ed)?(?:_?from)?|sid|gi)(?:=|$)", re.IGNORECASE)
_SHORTEST_DISTINCTIVE_LABEL = 5
# A site that turns up under one of these has more likely fled a block than greeted a visitor.
_SOLD_WORLDWIDE = frozenset({"ai", "cc", "co", "fm", "gg", "io", "la", "ly", "me", "pw", "sx", "to", "tv", "ws"})


def is_forwarder(url: str) -> bool:
    return site_of(host_of(url)) in _FORWARDERS


def leads_to_national_site(snapshot: Snapshot) -> bool:
    """Whether a temporary redirect changed only the ending, to a country's. Other visitors are sent elsewhere."""
    listed, final = host_of(snapshot.url), host_of(snapshot.hops[-1].url)
    ending = final.rpartition(".")[2]
    if len(ending) != 2 or ending in _SOLD_WORLDWIDE or _without_ending(listed) != _without_ending(final):
        return False
    leaving = (hop for hop, onward in pairwise(snapshot.hops) if not same_site(hop.url, onward.url))
    return any(hop.status in (302, 303, 307) for hop in leaving)


def _without_ending(host: str) -> str:
    name = platform_of(host).partition(".")[0]
    return f"{host.removeprefix('www.').partition('.')[0]}.{name}" if is_tenant(host) else name


def gate_kind(listed_url: str, reading: Reading) -> str | None:
    """Gives "consent" or "login" if the visit was sent on to such a page, else None."""
    listed, final = _host_and_path(listed_url), _host_and_path(reading.url)
    if listed == final:
        return None
    for kind, pattern in (("consent", _CONSENT), ("login", _LOGIN)):
        if pattern.search(final):
            return None if pattern.search(listed) else kind
    is_short = sum(reading.words.values()) <= _MOST_WORDS_ON_A_LOGIN_FORM
    return "login" if is_short and reading.document.values("input[type=password]", "type") else None


def is_paid_click(url: str) -> bool:
    return _PAID_CLICK.search(urlsplit(url).query) is not None


def account_at(url: str) -> str:
    return account_of(site_of(host_of(url)), urlsplit(url).path)


def is_platform(url: str) -> bool:
    """Whether the address is on a social network or portal itself, rather than on a tenant's host."""
    host = host_of(url).removeprefix("www.")
    if site_of(host) in TENANT_SITES:
        return host in TENANT_SITES
    return site_of(host) in SOCIAL_SITES or (label_of(host) in _PORTALS and is_home_page(url.partition("?")[0]))


def are_names_alike(old: str, new: str) -> bool:
    """For labels: equal, or a long one that was extended, renumbered or respelt."""
    shorter, longer = sorted((old.strip("0123456789") or old, new.strip("0123456789") or new), key=len)
    if len(shorter) < _SHORTEST_DISTINCTIVE_LABEL:
        return old == new != ""
    return shorter in longer or SequenceMatcher(None, shorter, longer).ratio() >= 0.85


def goes_by_listed_name(listed_url: str, reading: Reading, rarity: Rarity) -> bool:
    """With no earlier capture, whether the new host name and the page show that this is the listed site."""
    listed_host = host_of(listed_url)
    old, new = account_at(listed_url) or label_of(listed_host), label_of(host_of(reading.url))
    names = without_domain(stated_names(reading), listed_host)
    # Anyone may have an everyday word in their name.
    is_distinctive = len(old) >= _SHORTEST_DISTINCTIVE_LABEL and mark(old) not in rarity.levels
    if old == new != "":
        return is_distinctive or mentions(names, old)
    if are_names_alike(old, new) and mark(old) not in rarity.levels:
        return mentions(names, old) or mentions(names, new.strip("0123456789"))
    return is_distinctive and mentions(names, old)


def clean_target(url: str) -> str:
    """The address without credentials, session, tracking parameters or fragment."""
    parts = urlsplit(url)
    pairs = without_tracking(parts.query).split("&")
    kept = [pair for pair in pairs if pair and not _ORIGIN.match(pair) and not _PAID_CLICK.match(pair)]
    path = re.sub(r";jsessionid=[^/]*", "", parts.path, flags=re.IGNORECASE) or "/"
    return urlunsplit((parts.scheme, parts.netloc.rpartition("@")[2].lower(), path, "&".join(kept), ""))


def _host_and_path(url: str) -> str:
    return f"{host_of(url).removeprefix('www.')}{urlsplit(url).path.lower().rstrip('/')}/"
