import random
from collections import Counter
from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probekeeper.history.schedule import next_visit
from probekeeper.history.status import Observation, Status, derive_status
from probekeeper.settings import Settings
from probekeeper.verdicts.records import Verdict
from tests.support.histories import START, day

DEFAULTS = Settings.model_construct(home=Path())


def wait(seen, rules=DEFAULTS, risk=None):
    return (next_visit(seen, derive_status(seen, rules).status, rules, risk) - seen[-1].at) / timedelta(days=1)


def weekly(*verdicts, changed=None):
    return [Observation(day(7 * n), Verdict(verdict), changed=changed) for n, verdict in enumerate(verdicts)]


def daily_cycles(verdict, days, drift_minutes=0, rules=DEFAULTS, url=0):
    """The days on which the URL is visited, with its status after each visit."""
    seen, due, visits = [], next_visit([], Status.UNCHECKED, rules), {}
    for number in range(days):
        begins = day(number) + timedelta(minutes=drift_minutes * number)
        if due <= begins:
            seen.append(Observation(begins + timedelta(minutes=40), verdict, capture_id=url * 1000 + number))
            visits[number] = derive_status(seen, rules).status
            due = next_visit(seen, visits[number], rules)
    return visits


def test_a_url_that_we_never_fetched_is_due_at_once():
    assert next_visit([], Status.UNCHECKED, DEFAULTS) < START
    assert wait([Observation(START, Verdict.LIVE, own_fetch=False)]) == 0


@pytest.mark.parametrize("drift", [0, 3, -3])
def test_a_dead_url_is_confirmed_in_about_15_days_and_still_visited(drift):
    visits = daily_cycles(Verdict.GONE, 70, drift)
    assert min(number for number, status in visits.items() if status is Status.DEAD) in (14, 15)
    assert 3 in visits
    assert max(visits) >= 70 - 21


def test_a_cycle_that_starts_a_little_earlier_does_not_slip_a_day():
    rules = DEFAULTS.model_copy(update={"min_visit_days": 1, "max_visit_days": 1})
    assert list(daily_cycles(Verdict.LIVE, 10, -5, rules)) == list(range(10))


def test_without_gaps_in_the_rule_a_failing_url_is_due_in_the_next_cycle():
    assert wait(weekly("gone"), DEFAULTS.model_copy(update={"strike_gap_days": 0, "strike_span_days": 0})) == 0


def test_a_failing_url_that_falls_silent_is_tried_again_and_then_less_often():
    assert wait(weekly("gone", "unknown")) <= 1
    assert wait(weekly("gone", *["unknown"] * 11)) > 14


def test_stable_urls_wait_longest():
    stable = weekly(*["live"] * 20, changed=False)
    assert 16 < wait(stable) <= 21
    assert wait(stable, risk=1) < wait(stable, risk=0.8) < wait(weekly(*["live"] * 20, changed=True)) < wait(stable)
    assert wait(weekly(*["live"] * 18, "gone", "live")) <= 2
    assert wait(weekly(*["live"] * 19, "unknown")) <= 2


def test_one_time_out_is_forgiven_but_not_two():
    assert wait(weekly(*["live"] * 18, "unknown", "live")) > 16
    assert wait(weekly(*["live"] * 16, "unknown", "live", "unknown", "live")) < 7


def test_urls_imported_together_spread_out():
    load = Counter(number for url in range(150) for number in daily_cycles(Verdict.LIVE, 150, url=url) if number > 90)
    assert max(load.values()) < 2.5 * load.total() / 60


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.integers(), st.floats(0, 60), st.floats(0, 60), st.floats(1, 60), st.none() | st.floats(0, 1))
def test_no_visit_is_later_than_the_maximum_or_lets_a_strike_grow_old(seed, shortest, longest, max_age, risk):
    dice = random.Random(seed)
    limits = {"min_visit_days": shortest, "max_visit_days": longest, "strike_max_age_days": max_age}
    seen = weekly(*dice.choices(["live", "gone", "unknown"], [dice.random() for _ in range(3)], k=dice.randint(1, 20)))
    days = wait(seen, DEFAULTS.model_copy(update=limits), risk)
    assert 0 <= days <= longest + 1e-6
    assert days < max_age
