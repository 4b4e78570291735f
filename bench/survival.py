"""Simulation: do the curves, their bands and the Cox model recover lifetimes that are known?"""

import argparse

import numpy as np
from lifelines import KaplanMeierFitter

from probekeeper.reports.hazards import fit_hazards
from probekeeper.reports.survival import survival_curve
from tests.support.lifetimes import simulate_spells, true_survival
from tests.support.offline import go_offline

MEDIAN = 400
SCENARIOS = {
    "watched from listing": {},
    "first seen at 0-800 days": {"latest_entry": 800},
    "the same, hazard falling (shape 0.7)": {"latest_entry": 800, "shape": 0.7},
    "the same, hazard rising (shape 1.5)": {"latest_entry": 800, "shape": 1.5},
    "the same, constant hazard, dead rows pruned beforehand": {"latest_entry": 800, "pruned": True},
    "all first seen at 180-210 days": {"earliest_entry": 180, "latest_entry": 210},
}


def plain_median(spells):
    """The peer: lifelines alone, with delayed entry, leaving out URLs that were dead at first sight."""
    entry, exit_, died = np.array([spell for spell in spells if spell.exit > spell.entry]).T
    return KaplanMeierFitter().fit(exit_, died, entry=entry).median_survival_time_


def measure_curves(rng, runs, count, options):
    errors, plain_errors, covered = [], [], []
    for _ in range(runs):
        spells = simulate_spells(rng, count, MEDIAN, **options)
        curve = survival_curve(spells)
        errors.append((curve.median or np.inf) / MEDIAN - 1)
        plain_errors.append(plain_median(spells) / MEDIAN - 1)
        for day in (250, 400, 600):
            point = curve.at(day)
            covered.append(point.low <= true_survival(day, MEDIAN, options.get("shape", 1.0)) <= point.high)
    return np.array(errors), np.array(plain_errors), np.mean(covered)


def measure_cox(rng, runs, count):
    """List b dies twice as fast and category Y half as fast, and most of b is Y: a crude comparison would mislead."""
    cells = [("a", "X", 0.4, 1), ("a", "Y", 0.1, 0.5), ("b", "X", 0.1, 2), ("b", "Y", 0.4, 1)]
    found, covered = [], []
    for _ in range(runs):
        spells, lists, categories = [], [], []
        for name, category, share, hazard in cells:
            size = int(count * share)
            spells += simulate_spells(rng, size, MEDIAN / hazard, latest_entry=400)
            lists += [name] * size
            categories += [category] * size
        ratio = next(
            r for r in fit_hazards(spells, {"list": lists, "category": categories}).ratios if r.factor == "list"
        )
        power = 1 if ratio.level == "b" else -1
        found.append(ratio.ratio**power)
        covered.append(ratio.low <= 2**power <= ratio.high)
    return np.mean(found), np.mean(covered)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--urls", type=int, default=2000)
    arguments = parser.parse_args()
    go_offline()
    rng = np.random.default_rng(1)
    print(f"Simulation: {arguments.runs} runs of {arguments.urls:,} URLs, true median {MEDIAN} days, monthly visits")
    print("| Scenario | Median's bias | Within 10% | Band covers truth | Plain Kaplan-Meier: bias, within 10% |")
    print("|---|---|---|---|---|")
    for name, options in SCENARIOS.items():
        errors, plain, coverage = measure_curves(rng, arguments.runs, arguments.urls, options)
        print(
            f"| {name} | {np.median(errors):+.1%} | {np.mean(abs(errors) <= 0.1):.0%} | {coverage:.1%} "
            f"| {np.median(plain):+.1%}, {np.mean(abs(plain) <= 0.1):.0%} |",
            flush=True,
        )
    mean, coverage = measure_cox(rng, arguments.runs, arguments.urls)
    print(f"Cox, planted ratio 2: mean estimate {mean:.2f}; the 95% interval holds it in {coverage:.1%} of runs")


if __name__ == "__main__":
    main()
