"""The real Kenyan list, with a fate for each row: real pages today, their pasts in pywb, a registry and OONI."""

import csv
import json
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from itertools import cycle
from urllib.parse import unquote, urlsplit

from probekeeper.platforms import is_shared_platform, is_tenant
from probekeeper.urls import host_of, is_home_page, platform_of
from tests.lab.archive import TIMEMAP
from tests.lab.model import Archived, Page, Site, article, redirect
from tests.support.corpus_pages import read_labelled

_SERVICES = "10.0.0.9"
SETTINGS = f"""
backfill_archive = "{TIMEMAP}"
rdap_bootstrap_url = "http://{_SERVICES}/dns.json"
ooni_url = "http://{_SERVICES}/aggregation"
harvest_sources = ["links"]
browser = "off"
"""
# How many rows get each fate, and the proposal and strength that are right for it.
FATES = {
    "unregistered": (6, ("retire", "confirmed")),
    "parked": (4, ("retire", "confirmed")),
    "placeholder": (2, ("retire", "confirmed")),
    "gone, by our word alone": (3, ("retire", "unconfirmed")),
    "gone, but still blocked": (1, ("retire", "confirmed")),
    "on hold": (1, ("retire", "unconfirmed")),
    "another site": (4, ("retire", "unconfirmed")),
    "casino, never archived": (2, ("retire", "unconfirmed")),
    "moved": (2, ("move", "confirmed")),
    "registered anew": (2, ("inspect", "unconfirmed")),
    "abandoned": (2, ("inspect", "unconfirmed")),
    "on the global list": (1, ("merge", "unconfirmed")),
    "walled": (5, None),
    "answers only inside Kenya": (1, None),
}
_FEED = "<rss><channel><item><pubDate>Tue, 04 Mar 2014 10:00:00 GMT</pubDate></item></channel></rss>"


class PlantedList:
    def __init__(self, corpus):
        with (corpus / "test-lists" / "ke.csv").open(encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
        self._today = datetime.now(UTC).date()
        self._real = defaultdict(list)
        for name in ("history", "pages", "takeovers"):
            for pages in read_labelled(corpus, name):
                self._real[pages.kind.partition(":")[0] if name != "pages" else pages.label].append(pages)
                self._real["challenge"] += [pages] * pages.kind.startswith("challenge:")
        self._real = {kind: cycle(found) for kind, found in self._real.items()}
        self._pages, self._archived, self._services = defaultdict(dict), [], {}
        self._blocked, self._observed, self._shown = [], [], {}

        domains = Counter(platform_of(host_of(row["url"])) for row in rows)
        planted = iter([fate for fate, (count, _) in FATES.items() for _ in range(count)])
        self.fates = {}
        for row in rows:
            url, host = row["url"], host_of(row["url"])
            has_own_domain = domains[platform_of(host)] == 1 and not (is_tenant(host) or is_shared_platform(url))
            is_free = has_own_domain and is_home_page(url) and row["category_code"] not in ("GMB", "PORN")
            self.fates[url] = next(planted, "live") if is_free else "live"
            self._plant(url, row["date_added"], self.fates[url])
        assert next(planted, None) is None

    @property
    def parts(self):
        endings = sorted({host_of(url).rpartition(".")[2] for url in self.fates})
        replies = {
            **self._services,
            "/dns.json": {"services": [[endings, [f"http://{_SERVICES}/"]]]},
            "/aggregation": {"result": self._blocked},
            "/aggregation/observations": {"results": self._observed},
        }
        pages = {path: Page(json.dumps(reply), content_type="application/json") for path, reply in replies.items()}
        services = Site("witnesses.lab-services.net", pages | {"*": Page("{}", 404)}, ports=[80], addresses=[_SERVICES])
        return [services, *self._archived, *(Site(host, pages) for host, pages in self._pages.items())]

    def _plant(self, url, listed_on, fate):
        same = next(self._real["same-site"])
        fresh = f"<p>{self._today - timedelta(days=9)}</p>"
        then, now = same.at(url, 0), Page(same.at(url) + fresh)
        record = {"objectClassName": "domain", "events": [{"eventAction": "registration", "eventDate": "2005-01-01"}]}
        match fate:
            case "unregistered":
                now = record = None
            case "on hold":
                now, record["status"] = None, ["server hold"]
            case "parked" | "placeholder":
                now = Page(next(self._real[fate]).at(url))
                self._archived.append(Archived(url, "2025-02-01", now))
            case "gone, by our word alone":
                now = Page(next(self._real["gone"]).at(url), 404)
            case "gone, but still blocked":
                now = record = None
                counts = {"confirmed_count": 40, "anomaly_count": 0, "failure_count": 0, "measurement_count": 44}
                self._blocked.append({"input": url, "probe_cc": "KE", **counts})
            case "another site":
                other = next(self._real["other-site"])
                then, now = other.at(url, 0), Page(other.at(url))
            case "casino, never archived":
                then, now = None, Page(next(self._real["gambling"]).at(url))
            case "moved":
                target = f"https://{platform_of(host_of(url)).partition('.')[0]}.africa/"
                self._pages[host_of(target)]["/"], now = now, redirect(target)
            case "registered anew":
                record["events"][0]["eventDate"] = "2024-05-01"
            case "abandoned":
                then = article(url) + '<link rel="alternate" type="application/rss+xml" href="/feed">'
                now, self._pages[host_of(url)]["/feed"] = Page(then), Page(_FEED, content_type="application/rss+xml")
            case "walled":
                now = Page(next(self._real["challenge"]).at(url), 403)
            case "answers only inside Kenya":
                now, day = None, self._today - timedelta(days=2)
                seen = {"failure": "none", "timestamp": f"{day}T00:00:00", "observation_count": 20}
                self._observed.append({"hostname": host_of(url), "probe_cc": "KE", **seen})
        if now:
            # Rows that differ only in their query, scheme or www share a page, as they do in the archive.
            path = unquote(urlsplit(url).path)
            then, now = self._shown.setdefault((host_of(url).removeprefix("www."), path), (then, now))
            self._pages[host_of(url)][path] = now
        if then:
            self._archived.append(Archived(url, listed_on, Page(then)))
        if record:
            self._services[f"/domain/{platform_of(host_of(url))}"] = record
