"""Rebuilds the overlap tables and survival curves of Weinberg et al., "Topics of Controversy" (PETS 2017).

Usage: python examples/weinberg.py HOME OUTPUT_FOLDER [LIST...]
"""

import sys
from pathlib import Path
from urllib.parse import urlsplit

import pandas as pd
from lifelines import KaplanMeierFitter
from matplotlib import pyplot as plt

import probekeeper as pk


def jaccard(sets: dict[str, set]) -> pd.DataFrame:
    return pd.DataFrame({a: {b: len(x & y) / (len(x | y) or 1) for b, y in sets.items()} for a, x in sets.items()})


def main(home_folder: str, output: str, *names: str) -> None:
    with pk.open(home_folder) as home:
        names = tuple(name.lower() for name in names) or tuple(card.list for card in home.scorecard())
        urls = {name: {row.url for row in home.statuses(list=name) if name in row.lists} for name in names}
        lives = {name: pd.DataFrame(home.lifetimes(list=name)) for name in names}

    Path(output).mkdir(parents=True, exist_ok=True)
    hosts = {name: {urlsplit(url).hostname for url in found} for name, found in urls.items()}
    for unit, sets in (("url", urls), ("host", hosts)):
        table = jaccard(sets).round(3)
        table.to_csv(Path(output, f"overlap_by_{unit}.csv"))
        print(f"Jaccard coefficients by {unit}\n{table}\n")

    figure, axes = plt.subplots()
    for name, rows in lives.items():
        # A row that was dead at first sight, or seen once, says nothing of when it died.
        watched = rows if rows.empty else rows[rows.exit_days > rows.entry_days]
        if not watched.empty:
            curve = KaplanMeierFitter().fit(watched.exit_days, watched.died, entry=watched.entry_days, label=name)
            median = curve.median_survival_time_
            curve.plot_survival_function(ax=axes)
            print(f"{name}: {len(watched)} followed, {watched.died.sum()} died, median {median:.0f} days")
        else:
            print(f"{name}: no curve, since no URL was followed over time.")
    axes.set(xlabel="Days since listing", ylabel="Share still alive", ylim=(0, 1.02))
    figure.savefig(Path(output, "survival.png"))


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 2 else sys.exit(__doc__)
