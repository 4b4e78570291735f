"""Verdicts that the route of a visit gives, whatever it ended on."""

import re
from urllib.parse import parse_qsl, urljoin, urlsplit

from probekeeper.capture.snapshot import Snapshot
from probekeeper.urls import host_of, same_site, site_of
from probekeeper.verdicts.kinds import Finding, PageKind
from probekeeper.verdicts.paths import is_front_page
from probekeeper.verdicts.records import Judgement, Verdict
from probekeeper.verdicts.signatures import Signatures

# Parameters with which ad brokers count and pay for a visitor. A site's own utm_source and the like are not among them.
_AD_PARAMETER = re.compile(
    r"(?:aff(?:iliate)?|click|sub|zone|camp(?:aign)?|offer|pub(?:lisher)?|feed|creative|lander)[-_]?id\d?"
    r"|aff|aff_sub\d?|sub\d|cpv|cpc|bid|payout|tr_uuid|caf|zeroclick"
)
_AD_MEDIUM = re.compile(r"(?:domain[-_]?)?park(?:ing|ed)|zero[-_]?click|pop(?:under|up|s)?|ppv|cpv")
_PARKING_HOST = re.compile(r"ww(?:\d{1,3})\.")
_SUSPENDED_PATH = re.compile(r"/cgi-sys/suspendedpage\.cgi|/suspended\.page/", re.I)
_NOT_FOUND_PATH = re.compile(
    r"/(?:error[-_/]?404|404(?:[-_]?(?:error|page))?|(?:page[-_]?)?not[-_]?found)(?:\.\w+)?/?$", re.I
)
_LOGIN_PATH = re.compile(r"/(?:wp-)?(?:log[-_]?in|sign[-_]?in|authwall|sso)(?:[./]|$)", re.I)


def route_of(snapshot: Snapshot) -> list[str]:
    """Lists every address that the visit was sent to, reached or not."""
    route = [hop.url for hop in snapshot.hops]
    if snapshot.failure:
        route.append(snapshot.failure.url)
    elif snapshot.hops and 300 <= (last := snapshot.hops[-1]).status < 400 and last.header("location"):
        route.append(urljoin(last.url, last.header("location")))
    return [url for url in route if url != snapshot.url]


def leaves_site(snapshot: Snapshot) -> bool:
    route = route_of(snapshot)
    return bool(route) and not same_site(route[-1], snapshot.url)


def judge_destination(snapshot: Snapshot, signatures: Signatures) -> Judgement | None:
    """Judges a redirect to a known marketplace, filter or wall, even if that hop then fails."""
    route = route_of(snapshot)
    if not route:
        return None
    if _SUSPENDED_PATH.search(route[-1]):
        return Finding(PageKind.SUSPENDED, {"redirect": route[-1]}).judgement("redirect", "The URL redirects to")
    for url in reversed(route):
        label = signatures.target(url)
        is_wall = label in (PageKind.CONSENT, PageKind.CHALLENGE)
        if label is None or (url != route[-1] if is_wall else not leaves_site(snapshot)):
            continue
        if is_wall or not same_site(url, snapshot.url):
            if label == "ads":
                return _sold_to_advertisers(route)
            return Finding(PageKind(label), {"redirect": url}).judgement("redirect", "The URL redirects to")
    return None


def judge_ad_chain(snapshot: Snapshot) -> Judgement | None:
    """Finds parking by redirect. The visitor is sold to whoever bids, so the end is never the site's new address."""
    if not leaves_site(snapshot):
        return None
    route, own_site = route_of(snapshot), site_of(host_of(snapshot.url))
    listed = set(parse_qsl(urlsplit(snapshot.url).query.lower()))
    strangers = {site_of(host_of(url)) for url in route} - {own_site}
    signs = set()
    for url in route:
        if site_of(host_of(url)) == own_site and _PARKING_HOST.match(host_of(url)):
            signs.add("numbered host")
        for name, value in set(parse_qsl(urlsplit(url).query.lower())) - listed:
            if _AD_PARAMETER.fullmatch(name) or (name.startswith("utm_") and _AD_MEDIUM.fullmatch(value)):
                signs.add(name)
    return _sold_to_advertisers(route) if signs and len(signs) + len(strangers) >= 3 else None


def judge_rotation(first: Snapshot, second: Snapshot) -> Judgement | None:
    """Finds parking in two visits that were sent to two different strangers."""
    if not (leaves_site(first) and leaves_site(second)):
        return None
    ends = [route_of(visit)[-1] for visit in (first, second)]
    if same_site(*ends):
        return None
    reason = "Each visit is redirected to a different site, as parked domains do."
    return Judgement(Verdict.PARKED, "redirect.rotating", reason, {"destinations": [end[:200] for end in ends]})


def _sold_to_advertisers(route: list[str]) -> Judgement:
    reason = "The URL redirects through an ad broker, as parked domains do."
    return Judgement(Verdict.PARKED, "redirect.ads", reason, {"route": [url[:200] for url in route]})


def judge_lost_path(snapshot: Snapshot) -> Judgement | None:
    """Judges a deep link that its own site sends to the home page, a not-found page or a login."""
    route = route_of(snapshot)
    if not route or is_front_page(snapshot.url):
        return None
    end, evidence = route[-1], {"redirect": route[-1]}
    was, path = urlsplit(snapshot.url).path, urlsplit(end).path
    if _LOGIN_PATH.search(path) and not _LOGIN_PATH.search(was):
        return Finding(PageKind.LOGIN, evidence).judgement("redirect", "The URL redirects to")
    # example.org/blog may well move to blog.example.org.
    if host_of(end).removeprefix("www.") != host_of(snapshot.url).removeprefix("www."):
        return None
    if _NOT_FOUND_PATH.search(path) and not _NOT_FOUND_PATH.search(was):
        return Finding(PageKind.NOT_FOUND, evidence).judgement("redirect", "The URL redirects to")
    # An app may keep its route in the fragment or the query.
    name = was.rstrip("/").rpartition("/")[2]
    if is_front_page(end) and not urlsplit(end).fragment and not (name and name in urlsplit(end).query):
        return Judgement(Verdict.GONE, "redirect.home", "The deep link redirects to the site's home page.", evidence)
    return None
