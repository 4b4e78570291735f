"""When a URL is next worth a visit: failing and risky ones soon, stable ones seldom."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from hashlib import blake2b
from itertools import pairwise

from probekeeper.history.status import Observation, Status
from probekeeper.settings import Settings
from probekeeper.verdicts.records import ALIVE, DEAD


def poisson_rate(comparisons: int, changes: int, days: float) -> float | None:
    """Estimates changes a day by Cho and García-Molina's method, which allows for those missed between visits."""
    if not comparisons or days <= 0:
        return None
    return math.log((comparisons + 0.5) / (comparisons - changes + 0.5)) * comparisons / days


def change_rate(observations: Sequence[Observation]) -> float | None:
    """Estimates changes a day while the site was alive; None if no two such captures were compared."""
    comparisons, changes, days = 0, 0, 0.0
    for earlier, later in pairwise(observations):
        if later.changed is not None and earlier.verdict in ALIVE and later.verdict in ALIVE:
            comparisons += 1
            changes += later.changed
            days += (later.at - earlier.at).total_seconds() / 86400
    return poisson_rate(comparisons, changes, days)


AT_ONCE = datetime(1970, 1, 1, tzinfo=UTC)

_DAY = timedelta(days=1)
# A visit falls due this much early, so that a daily cycle takes it on the right day at whatever minute it starts.
_SLACK = timedelta(hours=12)
# The wait grows by this share of the time that a URL has stayed as it is.
_GROWTH = 1 / 3
# The most that risk, a high change rate and the spreading of visits each take off the wait.
_RISK_CUT = 0.7
_CHANGE_CUT = 0.15
_SPREAD = 0.1
_RECENT_CAPTURES = 12


def next_visit(
    observations: Sequence[Observation], status: Status, settings: Settings, risk: float | None = None
) -> datetime:
    """Returns when to visit the URL next. `observations` are oldest first, and `risk` runs from 0 to 1."""
    if not observations:
        return AT_ONCE
    last = observations[-1]
    if not last.own_fetch:
        # An archive's capture is no substitute for a look of our own.
        return last.at
    # A dead URL whose last strike grew too old would stop being dead.
    longest = min(settings.max_visit_days, 0.9 * settings.strike_max_age_days)
    if status == Status.FAILING and last.verdict in DEAD:
        return min(_next_strike(observations, settings), _a_little_before(last.at + longest * _DAY, last.at))

    # A failing URL gets here when the visit for its next strike gave no evidence.
    shortest = min(settings.min_visit_days, longest, 1 if status == Status.FAILING else math.inf)
    days_to_longest = (longest - shortest) / _GROWTH
    steady = _steady_days(observations, days_to_longest + longest)
    days = longest if status == Status.DEAD else min(shortest + _GROWTH * steady, longest)
    if status == Status.ALIVE:
        days *= (1 - _RISK_CUT * min(max(risk or 0, 0), 1) ** 3) * (1 - _CHANGE_CUT * _chance_of_change(observations))
    # URLs imported together would fall due together for ever: the first full wait is cut anywhere, others a little.
    is_first_full_wait = (
        len(observations) > 1 and 0 <= steady - days_to_longest < (last.at - observations[-2].at) / _DAY
    )
    luck = int.from_bytes(blake2b(f"{last.capture_id} {last.at}".encode(), digest_size=4).digest()) / 2**32
    days *= 1 - luck * (1 if is_first_full_wait else _SPREAD)
    return _a_little_before(last.at + max(days, shortest) * _DAY, last.at)


def _a_little_before(due: datetime, last_visit: datetime) -> datetime:
    return due - _SLACK if due - _SLACK > last_visit else due


def _next_strike(observations: Sequence[Observation], settings: Settings) -> datetime:
    """Returns when a dead verdict would next bring the URL closer to `dead`."""
    dead_times = []
    for observation in reversed(observations):
        if observation.verdict in ALIVE:
            break
        if observation.verdict in DEAD:
            dead_times.append(observation.at)
    gap = settings.strike_gap_days * _DAY
    first = latest = dead_times.pop()
    strikes = 1
    for at in reversed(dead_times):
        if at - latest >= gap:
            latest, strikes = at, strikes + 1
    countable, span_end = latest + gap, first + settings.strike_span_days * _DAY
    # A strike just short of the span's end would put off the deciding one by a whole gap, so here there is no slack.
    if strikes >= settings.strikes - 1 and countable < span_end < countable + gap + _DAY:
        return span_end
    return _a_little_before(countable, observations[-1].at)


def _steady_days(observations: Sequence[Observation], enough: float) -> float:
    """Returns for how many days the URL has been alive, dead or silent, ignoring a single time-out."""
    last = observations[-1]
    state = (last.verdict in ALIVE, last.verdict in DEAD)
    days, forgiven = 0.0, False
    for observation in reversed(observations):
        own = (observation.verdict in ALIVE, observation.verdict in DEAD)
        if own == state and days < enough:
            days = (last.at - observation.at) / _DAY
        elif any(own) or forgiven or days >= enough:
            break
        else:
            forgiven = True
    return days


def _chance_of_change(observations: Sequence[Observation]) -> float:
    """Returns the chance that the page changes within a week."""
    return 1 - math.exp(-7 * (change_rate(observations[-_RECENT_CAPTURES:]) or 0))
