"""Finds incidents among URLs that were never seen alive, of which the daily cycle can know nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from probekeeper.audit.records import AuditedRow
from probekeeper.history.incidents import LEAST_FOR_AN_INCIDENT, Group, groups_of, page_marks
from probekeeper.urls import host_of
from probekeeper.verdicts.records import ALIVE, DEAD, Verdict

# An old list has had years to decay, so half of a group being dead is no sign of one event.
_NEARLY_ALL = 0.9


def dead_together(rows: Sequence[AuditedRow]) -> Iterator[tuple[str, list[AuditedRow]]]:
    """Yields each incident's description and rows. A death that a witness confirms is no fault of our network."""
    sizes: Counter[Group] = Counter()
    alike: defaultdict[tuple[Group, str], list[AuditedRow]] = defaultdict(list)
    one_page: defaultdict[str, list[AuditedRow]] = defaultdict(list)
    for audited in rows:
        if audited.seen is None or audited.verdict not in ALIVE | DEAD:
            continue
        host = host_of(audited.url)
        # Many parked names share an address, and each has lapsed by itself.
        address = None if audited.verdict is Verdict.PARKED else audited.seen.address
        groups = groups_of(host, address, ())
        sizes.update(groups)
        if audited.verdict in DEAD and not (audited.testimony and audited.testimony.confirmed_by):
            for group in groups:
                alike[group, audited.seen.rule].append(audited)
            for mark in page_marks(host, audited.seen) if audited.verdict is Verdict.CHANGED else ():
                one_page[mark].append(audited)
    found = [(f"{len(same):,} URLs have turned into one and the same page.", same) for same in one_page.values()]
    for (group, _), same in sorted(alike.items(), key=lambda item: (sizes[item[0][0]], item[0])):
        if group.kind != "all" and len(same) >= _NEARLY_ALL * sizes[group]:
            how = f"{len(same):,} of the {sizes[group]:,} URLs {group} are dead in the same way. {same[0].row.reason}"
            found.append((how, same))
    taken: set[str] = set()
    for description, same in sorted(found, key=lambda incident: -len(incident[1])):
        if len(members := [audited for audited in same if audited.url not in taken]) >= LEAST_FOR_AN_INCIDENT:
            taken.update(audited.url for audited in members)
            yield description, members
