"""Finds the URLs that died together. Sites die one by one, so many at once are one event, and perhaps our mistake."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import fmean

from probekeeper.history.groups import EVERYTHING, Group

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
