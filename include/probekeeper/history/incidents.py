"""Finds the URLs that died together. Sites die one by one, so many at once are one event, and perhaps our mistake."""

import ipaddress
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import fmean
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


# This many deaths that look alike are a reason to visit the rest of their group.
SEVERAL = 3
LEAST_FOR_AN_INCIDENT = 10
# The share of live URLs that die on an ordinary day: 1% a month.
_DAILY_DECAY = 0.01 / 30
_WITHIN_DAYS = timedelta(days=5)
# One cycle's visits are hours apart, in no order that means anything.
_ONE_CYCLE = timedelta(hours=12)


@dataclass(frozen=True, slots=True)
class Loss:
    """A URL that was alive, and has had a strike since."""

    url_id: int
    last_alive: datetime
    first_strike: datetime
    # The verdict, reason and page marks of that strike.
    verdict: str
    reason: str
    marks: frozenset[str]
    groups: frozenset[Group]


@dataclass(frozen=True, slots=True)
class Cluster:
    """Losses in one group that may have happened at one moment, with one verdict or else one page."""

    group: Group
    is_one_page: bool
    losses: tuple[Loss, ...]
    # These and the group's URLs that are still thought alive.
    group_size: int

    @property
    def began(self) -> datetime:
        return min(loss.first_strike for loss in self.losses)

    @property
    def url_ids(self) -> set[int]:
        return {loss.url_id for loss in self.losses}

    @property
    def is_suspect(self) -> bool:
        """Whether to visit the rest of the group now. The schedule alone would take weeks to show an incident."""
        # Only a small part of ordinary decay ends on any one page.
        bar = self._ordinary_losses * (0.5 if self.is_one_page else 2)
        return self.group_size >= LEAST_FOR_AN_INCIDENT and len(self.losses) >= max(SEVERAL, bar)

    @property
    def is_incident(self) -> bool:
        bar = 2 * self._ordinary_losses if self.is_one_page else self.group_size / 2
        return len(self.losses) >= max(LEAST_FOR_AN_INCIDENT, bar)

    @property
    def _ordinary_losses(self) -> float:
        days = fmean((loss.first_strike - loss.last_alive) / timedelta(days=1) for loss in self.losses)
        return self.group_size * _DAILY_DECAY * max(days, 7)

    def describe(self) -> str:
        how = "turned into one and the same page" if self.is_one_page else "died in the same way"
        [(reason, _)] = Counter(loss.reason for loss in self.losses).most_common(1)
        return (
            f"{len(self.losses):,} of the {self.group_size:,} live URLs {self.group} {how} "
            f"around {self.began:%Y-%m-%d}. {reason}"
        )


def find_clusters(losses: Sequence[Loss], alive: Mapping[Group, int]) -> Iterator[Cluster]:
    """Yields every cluster of several losses. They may overlap. `alive` counts each group's other URLs."""
    alike: defaultdict[tuple[Group, bool, str], list[Loss]] = defaultdict(list)
    for loss in sorted(losses, key=lambda loss: loss.first_strike):
        for group in loss.groups:
            if group != EVERYTHING:
                alike[group, False, loss.verdict].append(loss)
            for mark in loss.marks:
                alike[group, True, mark].append(loss)
    for (group, is_one_page, _), found in alike.items():
        if len(found) >= SEVERAL:
            for together in _together(found):
                yield Cluster(group, is_one_page, together, alive.get(group, 0) + len(together))


def find_incidents(clusters: Sequence[Cluster]) -> list[tuple[Cluster, set[int]]]:
    """Returns each incident as the cluster that describes it best, and the ids of all its URLs."""
    found: list[tuple[Cluster, set[int]]] = []
    clearest_first = sorted(
        (cluster for cluster in clusters if cluster.is_incident),
        key=lambda cluster: (
            -(len(cluster.losses) ** 2) / cluster.group_size,
            cluster.is_one_page,
            _rank(cluster.group),
        ),
    )
    for cluster in clearest_first:
        ids = cluster.url_ids
        known = next((members for _, members in found if len(members & ids) >= SEVERAL), None)
        if known is None:
            found.append((cluster, ids))
        # A wider group also takes in the odd ordinary death, which should leave on time if the rest of it is well.
        elif len(ids - known) >= min(SEVERAL, (cluster.group_size - len(ids & known)) / 2):
            known |= ids
    return found


def is_over(members: int, returned: int) -> bool:
    """Returns whether so many are back that the few others must have died on their own."""
    return members - returned < max(SEVERAL, members / 10)


def _together(losses: Sequence[Loss]) -> Iterator[tuple[Loss, ...]]:
    """Yields, for each cycle that found a loss, those found within days of it or not seen alive since before."""
    start = None
    for index, first in enumerate(losses):
        if start is None or first.first_strike - start > _ONE_CYCLE:
            start = first.first_strike
            together = tuple(
                loss
                for loss in losses[index:]
                if loss.first_strike - start <= _WITHIN_DAYS or loss.last_alive < start - _ONE_CYCLE
            )
            if len(together) >= SEVERAL:
                yield together


def _rank(group: Group) -> tuple[int, str]:
    """Returns a sort key that puts the narrowest kind of group first."""
    return ("site", "list", "ending", "network", "category", "all").index(group.kind), group.name
