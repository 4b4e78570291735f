from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probekeeper.history.status import Observation, Status, derive_status, is_current
from probekeeper.history.vantage import Sighting, our_fault
from probekeeper.settings.groups import CycleSettings
from probekeeper.verdicts.records import ALIVE, DEAD, Verdict
from probekeeper.visits.pruning import Stored, worth_keeping

RULE = CycleSettings()


def day(number):
    return datetime(2024, 1, 1, tzinfo=UTC) + timedelta(days=number)


def timeline(text):
    return [Observation(day(float(at)), Verdict(verdict)) for at, verdict in (item.split(":") for item in text.split())]


@pytest.mark.parametrize(
    ("history", "status"),
    [
        ("", "unchecked"),
        ("0:unknown 30:blocked", "unchecked"),
        ("0:live 10:unknown", "alive"),
        ("0:gone 1:moved", "alive"),
        ("0:live 1:gone", "failing"),
        ("0:gone 100:gone", "failing"),
        ("0:gone 3:gone 6:gone 13.9:gone", "failing"),
        ("0:gone 2.9:gone 14:gone", "failing"),
        ("0:gone 3:gone 14:gone", "dead"),
        ("0:gone 7:gone 14:parked", "dead"),
        ("0:gone 5:unknown 7:changed 9:blocked 14:placeholder 20:unknown", "dead"),
        ("0:gone 7:gone 8:live 14:gone", "failing"),
        ("0:gone 7:gone 14:gone 15:live", "alive"),
        ("0:live 1:unknown 90:unknown", "alive"),
        ("0:live 1:unknown 50:blocked 91:unknown", "unreachable"),
        ("0:unknown 50:gone 91:unknown", "failing"),
        ("0:gone 1:unknown 91:unknown", "unreachable"),
    ],
)
def test_status(history, status):
    assert derive_status(timeline(history), RULE).status == status


def test_old_or_borrowed_evidence_retires_nothing():
    own, archived = Observation(day(0), Verdict.GONE), Observation(day(0), Verdict.GONE, own_fetch=False)
    assert is_current(own, RULE, day(30), live=True)
    assert not is_current(own, RULE, day(31), live=True)
    assert not is_current(archived, RULE, day(1), live=True)
    assert is_current(archived, RULE, day(1), live=False)


observations = st.lists(st.builds(Observation, st.integers(0, 120).map(day), st.sampled_from(Verdict), st.booleans()))


@settings(derandomize=True, deadline=None)
@given(observations.flatmap(lambda seen: st.tuples(st.just(seen), st.permutations(seen))))
def test_any_order_of_arrival_gives_the_same_standing(orders):
    assert derive_status(orders[0], RULE) == derive_status(orders[1], RULE)


@settings(derandomize=True, deadline=None)
@given(observations)
def test_dead_needs_three_spaced_dead_verdicts_after_the_last_alive_one(seen):
    if derive_status(seen, RULE).status is Status.DEAD:
        last_alive = max((item.at for item in seen if item.verdict in ALIVE), default=day(-1))
        dead = {item.at for item in seen if item.verdict in DEAD and item.at > last_alive}
        assert len(dead) >= 3
        assert max(dead) - min(dead) >= timedelta(days=14)
    assert derive_status([item for item in seen if item.verdict not in DEAD], RULE).status not in ("dead", "failing")


SAME = frozenset({"title same"})
LIVE, TIMED_OUT = Sighting("live"), Sighting("unknown", "connect:timeout")


@pytest.mark.parametrize(
    ("sightings", "were_alive", "trips"),
    [
        ([TIMED_OUT] * 6 + [LIVE] * 5, True, True),
        ([TIMED_OUT] * 5 + [LIVE] * 5, True, False),
        ([Sighting("gone", "dns:no_such_name")] * 3, False, True),
        ([TIMED_OUT] * 2 + [LIVE], True, False),
        ([TIMED_OUT] * 2, True, False),
        ([Sighting("gone", None, 404, SAME)] * 20, True, True),
        ([Sighting("gone", None, 404, SAME)] * 17 + [LIVE] * 3, True, False),
        ([Sighting("gone", None, 404, SAME)] * 20, False, False),
        ([Sighting("unknown", None, 403, SAME)] * 20, True, True),
        ([Sighting("changed", None, 200, SAME)] * 20, True, True),
        ([Sighting("unknown", None, 200, sent_to="portal.example")] * 20, False, True),
        ([Sighting("parked", None, 200, sent_to="market.example")] * 20, False, False),
        ([Sighting("placeholder", new_address="192.0.2.1")] * 6 + [LIVE] * 4, True, True),
        ([Sighting("parked", new_address="192.0.2.1")] * 19 + [LIVE], False, False),
        ([Sighting("unknown", "guard:private_address")] * 20, False, False),
    ],
)
def test_vantage_guard(sightings, were_alive, trips):
    assert (our_fault(sightings, were_alive) is not None) == trips


def test_retention_keeps_turning_points_and_the_bodies_that_they_need():
    verdicts = ["live", "live", "live", "live", "unknown", "parked", "parked", "parked", "parked"]
    stored = [Stored(day(n), verdict, day(1) if n in (2, 3) else None) for n, verdict in enumerate(verdicts)]
    assert worth_keeping(stored, [day(7)], cutoff=day(100)) == {day(n) for n in (0, 1, 3, 5, 7, 8)}
    assert day(4) in worth_keeping(stored, [], cutoff=day(4))


@pytest.mark.parametrize(
    ("history", "walls", "status"),
    [
        ("", (0, 50, 100), "unchecked"),
        ("0:live 1:unknown 100:unknown", (50,), "alive"),
        ("0:live 2:unknown 100:unknown", (1,), "unreachable"),
        ("0:gone 7:gone 14:gone", (15, 20), "dead"),
        ("0:gone 7:gone 14:gone", (15, 20, 29), "failing"),
        ("0:gone 7:gone 14:gone 30:gone", (15, 20, 29), "dead"),
    ],
)
def test_a_steady_wall_shows_that_the_site_is_there(history, walls, status):
    walled = [Observation(day(at), Verdict.UNKNOWN, is_wall=True) for at in walls]
    assert derive_status([*timeline(history), *walled], RULE).status == status
