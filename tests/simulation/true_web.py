"""The simulated web: what is true of each site, and which faults stand between it and us."""

import csv
from datetime import timedelta
from email.utils import format_datetime
from functools import cache

from probekeeper.categories import CATEGORIES
from tests.support.scenes import CASINO, NOT_FOUND, PARKED, START, site_page
from tests.support.web import Reply, redirect

URLS = [
    *(f"http://platform.example/user{number}" for number in range(14)),
    *(f"http://site{number}.test/" for number in range(14, 28)),
    *(f"http://site{number}.example/" for number in range(28, 56)),
]
# Most of them overlap, some by a few URLs and some by only two.
GROUPS = {
    "site": URLS[:14],
    "ending": URLS[14:28],
    "list": URLS[26:42],
    "category": URLS[3::4],
    "one page": URLS[1::4],
}
LISTS = {"xa": [url for url in URLS if url not in GROUPS["list"]], "xb": GROUPS["list"]}
DEATHS = {"404": NOT_FOUND, "parked": PARKED}
TOTAL_FAULTS = {
    "404": lambda url: NOT_FOUND,
    "proxy": lambda url: Reply("<h1>502 Bad Gateway</h1>", 502),
    "portal": lambda url: Reply(
        "<title>Guest Wi-Fi</title><h1>Welcome to the Harbour Hotel</h1><p>Give your room number to go online.</p>"
        f'<form><input type="hidden" name="next" value="{url}"><input name="room"></form>'
    ),
}


def new_address(url):
    return f"http://moved{URLS.index(url)}.example/"


_OLD_ADDRESS = {new_address(url): url for url in URLS}
_own_page = cache(site_page)


def write_lists(folder):
    for name, urls in LISTS.items():
        with (folder / f"{name}.csv").open("w", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(["url", "category_code", "category_description", "date_added", "source", "notes"])
            for url in urls:
                category = "HUMR" if url in GROUPS["category"] else "NEWS"
                writer.writerow([url, category, CATEGORIES[category], "2024-01-01", "test", ""])
    return [str(folder / f"{name}.csv") for name in LISTS]


class TrueWeb:
    def __init__(self, web):
        web.default = self._answer
        self.day = 0.0
        self.dead = {}
        self.moved = set()
        self.taken_over = set()
        # By group, what its URLs answer.
        self.faults = {}
        self.total_fault = None
        self.total_fault_was_met = False
        # By URL, what it showed when it was last asked: "well", "dead", "taken over" or "fault".
        self.shown = {}

    def fault_at(self, url):
        return next((reply for group, reply in self.faults.items() if url in GROUPS[group]), None)

    def _answer(self, request):
        what, reply = self._page(request.url)
        if request.url in URLS:
            self.shown[request.url] = what
        date = format_datetime(START + timedelta(days=self.day), usegmt=True)
        return Reply(reply.body, reply.status, {**dict(reply.headers), "Date": date})

    def _page(self, url):
        if self.total_fault:
            return "fault", self.total_fault(url)
        if url in _OLD_ADDRESS:
            return "well", _own_page(_OLD_ADDRESS[url])
        if fault := self.fault_at(url):
            return "fault", fault
        if url in self.dead or url not in URLS:
            return "dead", self.dead.get(url, NOT_FOUND)
        if url in self.taken_over:
            return "taken over", CASINO
        return "well", redirect(new_address(url), 301) if url in self.moved else _own_page(url)
