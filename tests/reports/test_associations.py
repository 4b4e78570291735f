import numpy as np
import pytest
from scipy import stats

from probekeeper.reports.leanings import associate


def pages(*counts):
    return np.repeat(np.eye(len(counts)), counts, axis=0)


def test_a_two_by_two_table_worked_by_hand():
    result = associate(["news", "games"], pages(60, 40), {"ir": range(100)}, pages(30, 70))
    news = next(cell for cell in result["significant"] if cell["subject"] == "news")
    assert result["overall"]["chi_square"] == pytest.approx(18.18)
    assert news["odds_ratio"] == pytest.approx(3.5)
    assert (news["low"], news["high"]) == pytest.approx((1.948, 6.287), rel=1e-3)
    assert news["corrected_p_value"] == pytest.approx(2 * stats.chi2.sf(200 / 11, 1))


def test_bonferroni_takes_away_what_one_test_alone_would_pass():
    assert 0.025 < stats.chi2_contingency([[55, 45], [40, 60]], correction=False).pvalue < 0.05
    assert associate(["a", "b"], pages(55, 45), {"ir": range(100)}, pages(40, 60))["significant"] == []


def test_rare_subjects_get_an_exact_test_and_a_finite_ratio():
    result = associate(["rare", "other"], pages(4, 16), {"ir": range(20)}, pages(0, 500))
    rare = next(cell for cell in result["significant"] if cell["subject"] == "rare")
    assert rare["corrected_p_value"] == pytest.approx(4 * stats.fisher_exact([[4, 16], [0, 500]], "greater").pvalue)
    assert np.isfinite(rare["high"])


def test_lists_drawn_alike_seldom_show_anything():
    rng = np.random.default_rng(1)
    groups = {str(n): range(100 * n, 100 * n + 100) for n in range(6)}
    runs = [associate(list("abcdefgh"), np.eye(8)[rng.integers(8, size=600)], groups) for _ in range(60)]
    assert sum(bool(run["significant"]) for run in runs) <= 7


def test_small_groups_are_not_tested():
    assert "Too little" in associate(["a", "b"], pages(10, 100), {"ir": range(10)})["note"]
