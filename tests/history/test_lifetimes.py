import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probekeeper.history.lifetimes import LifeSigns, Shape, Spell, shape_of, spell_of


def evidence(marks, first=100):
    """A capture every 10 days: + is alive and x is dead."""
    return LifeSigns([first + 10.0 * n for n in range(len(marks))], [mark == "x" for mark in marks])


@pytest.mark.parametrize(
    ("marks", "listed_on", "with_revival", "without"),
    [
        ("+++", 0, (100, 120, False), (100, 120, False)),
        ("++xx", 0, (100, 115, True), (100, 115, True)),
        ("++xx", None, (0, 15, True), (0, 15, True)),
        ("++x", 0, (100, 115, True), (100, 115, True)),
        ("+x++", 0, (100, 130, False), (100, 105, True)),
        ("+x+x", 0, (100, 125, True), (100, 105, True)),
        ("xx", 0, (100, 100, True), (100, 100, True)),
        ("x++", 0, (100, 120, False), (100, 100, True)),
        ("+", 0, (100, 100, False), (100, 100, False)),
        # Captures from before the listing.
        ("+++x", 105, (0, 20, True), (0, 20, True)),
        ("+x", 108, (0, 1, True), (0, 1, True)),
        ("x++", 105, (5, 15, False), (5, 15, False)),
        ("+xx", 115, (5, 5, True), (5, 5, True)),
    ],
)
def test_spells(marks, listed_on, with_revival, without):
    assert spell_of(evidence(marks), listed_on, revival=True) == Spell(*with_revival)
    assert spell_of(evidence(marks), listed_on, revival=False) == Spell(*without)


def test_nothing_seen_since_listing_is_no_spell():
    assert spell_of(evidence("+x"), 500, revival=True) is None
    assert spell_of(evidence(""), None, revival=True) is None


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text("+x", min_size=1, max_size=8), st.none() | st.floats(0, 200))
def test_times_are_never_negative_and_revival_never_shortens_a_life(marks, listed_on):
    lasting, strict = (spell_of(evidence(marks), listed_on, revival=revival) for revival in (True, False))
    if lasting:
        assert 0 <= strict.entry == lasting.entry <= strict.exit <= lasting.exit


@pytest.mark.parametrize(
    ("marks", "shape"),
    [
        ("+++", Shape.ALWAYS_ON),
        ("++x", Shape.STEP_OFF),
        ("xx+", Shape.STEP_ON),
        ("+x+", Shape.OSCILLATING),
        ("xx", Shape.ALWAYS_OFF),
        ("+", None),
    ],
)
def test_timeline_classes(marks, shape):
    assert shape_of(evidence(marks)) == shape


def test_a_timeline_starts_at_the_listing():
    assert shape_of(evidence("xx++"), 115) == Shape.ALWAYS_ON
