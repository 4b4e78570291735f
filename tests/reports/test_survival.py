import numpy as np
import pytest
from lifelines import KaplanMeierFitter

from probekeeper.history.lifetimes import Spell
from probekeeper.reports.hazards import fit_hazards
from probekeeper.reports.survival import survival_curve
from tests.support.lifetimes import simulate_spells, true_survival

# Weeks of remission in Freireich and others' 1963 trial, the textbook case; negative ones are censored.
TREATED = (6, 6, 6, -6, 7, -9, 10, -10, -11, 13, 16, -17, -19, -20, 22, 23, -25, -32, -32, -34, -35)
PLACEBO = (1, 1, 2, 2, 3, 4, 4, 5, 5, 8, 8, 8, 8, 11, 11, 12, 12, 15, 17, 22, 23)


def from_birth(times):
    return [Spell(0, abs(time), time > 0) for time in times]


def test_the_textbook_curve():
    curve = survival_curve(from_birth(TREATED))
    assert [round(curve.at(week).survival, 3) for week in (6, 7, 10, 13, 16, 22, 23)] == [
        *(0.857, 0.807, 0.753, 0.690, 0.627, 0.538, 0.448)
    ]
    assert (round(curve.at(13).low, 3), round(curve.at(13).high, 3)) == (0.432, 0.849)
    assert (curve.median, curve.median_low, curve.median_high) == (23, 13, None)


def test_the_textbook_hazard_ratio():
    model = fit_hazards(from_birth(TREATED + PLACEBO), {"arm": ["treated"] * 21 + ["placebo"] * 21})
    (found,) = model.ratios
    assert model.baselines == {"arm": "placebo"}
    assert 1 / found.ratio == pytest.approx(4.82, rel=0.03)
    assert (1 / found.high, 1 / found.low) == pytest.approx((2.15, 10.81), rel=0.04)


def test_well_watched_delayed_entry_gives_lifelines_own_curve_and_band():
    rng = np.random.default_rng(1)
    spells = simulate_spells(rng, 60, 300) + simulate_spells(rng, 100, 300, latest_entry=300, pruned=True)
    entry, exit_, died = np.array(spells).T
    peer = KaplanMeierFitter().fit(exit_, died, entry=entry)
    point = survival_curve(spells).at(350)
    assert point.survival == pytest.approx(peer.predict(350))
    assert [point.low, point.high] == pytest.approx(peer.confidence_interval_.asof(350).tolist(), rel=1e-4)


def test_an_early_death_among_one_does_not_collapse_the_curve():
    curve = survival_curve([Spell(0, 5, True), *(Spell(10, 100 + 10 * n, True) for n in range(21))])
    assert curve.at(50).survival == 1
    assert curve.median == 200


def test_the_last_few_do_not_make_a_median():
    curve = survival_curve(from_birth([10, 20, 30] + [-40] * 20 + [50, 60]))
    assert curve.median is None
    assert "40 days" in curve.note


def test_those_dead_at_first_sight_set_the_level_at_which_watching_starts():
    curve = survival_curve([Spell(1000, 1000, True)] * 20 + [Spell(1000, 1001 + n, True) for n in range(80)])
    assert curve.at(1000).survival == pytest.approx(0.8)
    assert curve.at(1000).low < 0.8 < curve.at(1000).high
    assert (curve.median, curve.dead_at_first_sight, curve.followed) == (1030, 20, 80)
    assert "first sight" in curve.note


def test_a_crowd_of_old_urls_does_not_displace_young_ones_that_were_watched():
    young = [Spell(1, 200 + n, True) for n in range(41)] + [Spell(1, 1000, False)] * 10
    old = [Spell(900, 900, True)] * 800 + [Spell(900, 1000, n < 20) for n in range(200)]
    assert survival_curve(young + old).median == 225


def test_a_median_before_watching_began_is_found_under_a_constant_hazard():
    curve = survival_curve([Spell(1000, 1000, True)] * 60 + [Spell(1000, 1001 + n, True) for n in range(20)])
    assert curve.median == pytest.approx(500)


@pytest.mark.parametrize(
    ("spells", "words"),
    [
        ([], "no URL"),
        ([Spell(5, 5, False)] * 50 + [Spell(5, 5, True)] * 9, "Dead at first sight: 9"),
        (from_birth(range(1, 10)), "fewer than 10"),
        (from_birth([-3] * 50), "none of the 50"),
    ],
)
def test_thin_data_gives_a_sentence(spells, words):
    curve = survival_curve(spells)
    assert (curve.points, curve.median) == ((), None)
    assert words in curve.note


def test_ragged_data_always_gives_a_falling_curve_inside_its_band():
    rng = np.random.default_rng(2)
    drawn = 0
    for _ in range(25):
        entries = rng.choice([0, 0.5, 3, 40, 41, 900], 70)
        spells = [Spell(entry, entry + rng.choice([0, 1, 1, 37, 60]), rng.random() < 0.6) for entry in entries]
        points = survival_curve(spells).points
        drawn += bool(points)
        assert all(0 <= point.low <= point.survival <= point.high <= 1 for point in points)
        assert [point.day for point in points] == sorted(point.day for point in points)
        assert all(np.diff([point.survival for point in points]) <= 1e-12)
    assert drawn > 20


@pytest.mark.slow
@pytest.mark.parametrize("entry", [{}, {"latest_entry": 300}, {"earliest_entry": 180, "latest_entry": 210}])
def test_simulated_medians_are_found_and_bands_cover_the_truth(entry):
    rng = np.random.default_rng(3)
    curves = [survival_curve(simulate_spells(rng, 400, 400, **entry)) for _ in range(60)]
    assert np.median([curve.median for curve in curves]) == pytest.approx(400, rel=0.05)
    covered = [c.at(day).low <= true_survival(day, 400) <= c.at(day).high for c in curves for day in (250, 400, 600)]
    assert 0.88 <= np.mean(covered) < 1


@pytest.mark.slow
def test_cox_separates_a_list_from_the_category_that_fills_it():
    rng = np.random.default_rng(4)
    spells, lists, categories = [], [], []
    for name, category, size, hazard in [
        ("a", "X", 2000, 1),
        ("a", "Y", 500, 0.5),
        ("b", "X", 300, 2),
        ("b", "Y", 900, 1),
    ]:
        spells += simulate_spells(rng, size, 400 / hazard, latest_entry=400)
        lists += [name] * size
        categories += [category] * size
    ratios = {found.level: found.ratio for found in fit_hazards(spells, {"list": lists, "category": categories}).ratios}
    assert ratios == pytest.approx({"b": 2, "Y": 0.5}, rel=0.15)


def test_cox_says_so_when_it_cannot_compare():
    assert "Too little" in fit_hazards([], {"list": []}).note
    assert "Too little" in fit_hazards(from_birth(PLACEBO), {"list": ["a"] * 21}).note
    apart = from_birth(PLACEBO) + [Spell(100, 100 + week, True) for week in PLACEBO]
    assert fit_hazards(apart, {"list": ["a"] * 21 + ["b"] * 21}).ratios == ()


def test_cox_gives_no_ratio_to_a_list_that_is_all_one_category_of_its_own():
    factors = {"list": ["a"] * 21 + ["b"] * 21, "category": ["X"] * 21 + ["Y"] * 21}
    assert fit_hazards(from_birth(TREATED + PLACEBO), factors).ratios == ()
