"""The vantage guard: when the URLs that should answer all fail alike, the fault is ours and not theirs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import timedelta
from statistics import median_low
from typing import NamedTuple

from probekeeper.capture.snapshot import Stage
from probekeeper.history.incidents import Group
from probekeeper.verdicts.records import ALIVE, Verdict

NETWORK_STAGES = frozenset({Stage.PROXY, Stage.DNS, Stage.CONNECT, Stage.TLS, Stage.HTTP})
ENOUGH_TO_TELL = 3
# Wide enough for a cached reply, and narrow beside the two weeks that a retirement waits.
CLOCK_TOLERANCE = timedelta(hours=12)
# Of fewer URLs, most can truly die together, so only all of them failing counts.
_ENOUGH_FOR_A_MAJORITY = 5
_ENOUGH_WITHOUT_A_PAST = 10
_NEARLY_ALL = 0.9
_NETWORK_LOGIN_REQUIRED = 511
_PROXY_ERRORS = (407, 502, 503, 504, _NETWORK_LOGIN_REQUIRED)


class Sighting(NamedTuple):
    """One URL's part in a cycle."""

    verdict: str
    # "stage:cause"
    failure: str | None = None
    http_status: int | None = None
    # As `page_marks` gives them.
    marks: frozenset[str] = frozenset()
    # The address that its name resolved to, unless that is where it was when last alive.
    new_address: str | None = None
    # The other site that it was redirected to.
    sent_to: str | None = None
    groups: frozenset[Group] = frozenset()


class ClockReading(NamedTuple):
    """How far our clock is ahead of one site's: now, and when the site was last alive."""

    ahead: timedelta
    ahead_before: timedelta | None = None


def our_fault(sightings: Sequence[Sighting], were_alive: bool) -> str | None:
    """Returns what is wrong with our network, or None. `were_alive` says that all of these URLs were alive lately."""
    if len(sightings) < ENOUGH_TO_TELL or (were_alive and _is_one_groups_fault(sightings)):
        return None
    total = len(sightings)
    most = total // 2 + 1 if total >= _ENOUGH_FOR_A_MAJORITY else total
    of_all = f"of {total} {'recently alive' if were_alive else 'listed'} URLs"
    failures = [seen.failure for seen in sightings if _failed_in_network(seen)]
    if len(failures) >= most:
        return f"{len(failures)} {of_all} failed at the network level, most often with {_commonest(failures)[0]}"
    lost = [seen for seen in sightings if seen.verdict not in ALIVE]
    address, count = _commonest(seen.new_address for seen in lost)
    # Many URLs of a list that was never seen alive may be parked at one host, but hardly all.
    if count >= (max(most, _ENOUGH_FOR_A_MAJORITY) if were_alive else max(total, _ENOUGH_WITHOUT_A_PAST)):
        return f"{count} {of_all} resolved to {address}, so the resolver gives false answers"
    portal_signs = (
        (seen.sent_to for seen in lost if seen.verdict != Verdict.PARKED),
        ("login" for seen in lost if seen.http_status == _NETWORK_LOGIN_REQUIRED),
    )
    count = max(_commonest(sign)[1] for sign in portal_signs)
    if count >= max(most, _ENOUGH_FOR_A_MAJORITY):
        return f"{count} {of_all} led to one and the same place, as behind a captive portal"
    _, count = _commonest(mark for seen in lost if seen.verdict == Verdict.CHANGED for mark in seen.marks)
    if count >= max(most, _ENOUGH_FOR_A_MAJORITY):
        return f"{count} {of_all} showed one and the same page, as behind a captive portal"
    # A portal or proxy answers for http:// URLs, and breaks the https:// ones.
    answered = [seen for seen in lost if not _failed_in_network(seen)]
    way, count = _commonest(way for seen in answered for way in _ways(seen, were_alive))
    if count + len(failures) >= max(total * (_NEARLY_ALL if were_alive else 1), _ENOUGH_FOR_A_MAJORITY):
        how = way if way.startswith("answered") else "showed one and the same page"
        return f"{count} {of_all} {how}" + (f", and {len(failures)} failed at the network level" if failures else "")
    return None


def wrong_clock(readings: Sequence[ClockReading]) -> str | None:
    """Says how our clock differs from the sites', or None. Takes one reading for each site."""
    if len(readings) < ENOUGH_TO_TELL:
        # One site's clock may be wrong, so it counts only if it used to agree with ours.
        readings = [r for r in readings if r.ahead_before is not None and abs(r.ahead_before) <= CLOCK_TOLERANCE]
    if not readings:
        return None
    ahead = median_low(reading.ahead for reading in readings)
    agreeing = sum(abs(reading.ahead - ahead) <= CLOCK_TOLERANCE / 2 for reading in readings)
    if abs(ahead) <= CLOCK_TOLERANCE or agreeing <= len(readings) / 2:
        return None
    hours = abs(ahead) / timedelta(hours=1)
    size = f"{hours:.0f} hours" if hours < 48 else f"{hours / 24:,.0f} days"
    direction = "ahead" if ahead > timedelta() else "behind"
    return f"This machine's clock is {size} {direction}, by the date that {agreeing} of {len(readings)} sites gave"


def _ways(seen: Sighting, were_alive: bool) -> list[str]:
    if not were_alive:
        # A new list may be full of dead pages, but a site's own error is seldom a gateway's.
        return ["answered as a broken proxy does"] * (seen.http_status in _PROXY_ERRORS)
    return [*[f"answered {seen.http_status}"] * ((seen.http_status or 0) >= 400), *seen.marks]


def _is_one_groups_fault(sightings: Sequence[Sighting]) -> bool:
    """Returns whether the URLs outside one group are alive. That is an incident, and the cycle can go on."""
    alive = [seen for seen in sightings if seen.verdict in ALIVE]
    sizes = Counter(group for seen in sightings for group in seen.groups)
    alive_in = Counter(group for seen in alive for group in seen.groups)
    return any(
        len(alive) - alive_in[group] >= max(_NEARLY_ALL * (len(sightings) - size), _ENOUGH_FOR_A_MAJORITY)
        for group, size in sizes.items()
    )


def _failed_in_network(seen: Sighting) -> bool:
    stage = (seen.failure or "").partition(":")[0]
    # A listed private address is the list's fault. A name that resolves to one may be the resolver's.
    return stage in NETWORK_STAGES or (stage == Stage.GUARD and seen.new_address is not None)


def _commonest(values: Iterable[str | None]) -> tuple[str, int]:
    return next(iter(Counter(filter(None, values)).most_common(1)), ("", 0))
