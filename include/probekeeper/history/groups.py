"""What URLs have in common, so that those that fail together can be seen as one fault."""

import ipaddress
from collections.abc import Iterable
from typing import Any, NamedTuple

from probekeeper.urls import host_of, is_ip, platform_of, site_of


class Group(NamedTuple):
    kind: str
    name: str

    def __str__(self) -> str:
        return _PHRASES[self.kind].format(self.name)


_PHRASES = {
    "site": "on {}",
    "ending": "that end in .{}",
    "network": "on the network {}",
    "category": "in the category {}",
    "list": "on the list {}",
    "all": "on all lists",
}
EVERYTHING = Group("all", "")


def groups_of(host: str, address: str | None, rows: Iterable[tuple[str, str]]) -> frozenset[Group]:
    """Returns a URL's groups. `address` is where it was last alive; `rows` are its lists and categories."""
    found = {EVERYTHING, Group("site", platform_of(host))}
    if not is_ip(host):
        found.add(Group("ending", host.rpartition(".")[2]))
    if address:
        found.add(Group("network", _network(address)))
    for list_name, category in rows:
        found |= {Group("list", list_name), Group("category", category)}
    return frozenset(found)


def page_marks(host: str, capture: Any) -> frozenset[str]:
    """Returns marks that two captures share if they show one page, even one that repeats the URL asked for."""
    if capture.failure or capture.http_status is None:
        return frozenset()
    final_site = site_of(host_of(capture.final_url or ""))
    title = (capture.title or "").lower().replace(host, "").replace(site_of(host), "").strip()
    has_words = capture.fingerprint and int(capture.fingerprint, 16)
    marks = (
        f"text {capture.fingerprint}" if has_words else f"bytes {capture.http_status} {capture.digest}",
        title and f"title {title}",
        final_site not in ("", site_of(host)) and f"sent to {final_site}",
    )
    return frozenset(mark for mark in marks if mark)


def _network(address: str) -> str:
    if ":" in address:
        return str(ipaddress.ip_network((address, 48), strict=False))
    return f"{address.rpartition('.')[0]}.0/24"
