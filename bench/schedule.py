"""Simulation: the fetches that the schedule saves over a fixed interval that finds deaths as quickly.

Daily cycles, starting up to 10 minutes apart, run the real schedule and the real status rule. Of all visits 5% give no
evidence and 0.3% a false dead verdict. The fixed interval gets every advantage: cycles on the minute, and any mix of
two whole-day intervals. Both go on visiting dead URLs.
"""

import argparse
import math
import random
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from statistics import NormalDist, fmean

from probekeeper.history.schedule import next_visit
from probekeeper.history.status import Observation, Status, derive_status
from probekeeper.settings import Settings
from probekeeper.verdicts.records import Verdict
from tests.support.offline import go_offline

START = datetime(2025, 1, 1, tzinfo=UTC)
# Fetches and deaths count after the first quarter, in which every URL is new and visited often.
WARM_UP, END = 90, 820
DEATHS_A_YEAR = 0.12
WARNING_DAYS = 60


@dataclass(frozen=True)
class World:
    # The standard deviation of the logarithm of URLs' hazards, and its correlation with the risk that we are told.
    spread: float
    foresight: float | None
    # The share of deaths that come after WARNING_DAYS in which half of all visits fail.
    warned: float


WORLDS = {
    "Deaths come at random, unannounced": World(0, None, 0),
    "Half of deaths follow two months of time-outs": World(0, None, 0.5),
    "The same, and hazards differ, ranked with r = 0.7": World(1, 0.7, 0.5),
    "Every death announced; hazards differ widely, ranked perfectly": World(1.5, 1, 1),
}


@dataclass(frozen=True)
class Site:
    death: float
    warned: bool
    risk: float | None
    change_rate: float

    def visit(self, day, waited, dice, number):
        luck = dice.random()
        ailing = self.warned and self.death - WARNING_DAYS < day < self.death
        silent = luck < (0.5 if ailing else 0.05)
        verdict = Verdict.UNKNOWN if silent else Verdict.GONE if day >= self.death or luck > 0.997 else Verdict.LIVE
        changed = dice.random() > math.exp(-self.change_rate * waited)
        return Observation(START + timedelta(days=day), verdict, True, number, changed)


def make_site(world, dice):
    frailty, noise = dice.gauss(0, 1), dice.gauss(0, 1)
    hazard = DEATHS_A_YEAR / 365 * math.exp(world.spread * frailty - world.spread**2 / 2)
    risk = None
    if world.foresight is not None:
        rank = NormalDist().cdf(world.foresight * frailty + math.sqrt(1 - world.foresight**2) * noise)
        # As the forecasts weigh it, with a middling chance of change.
        risk = 0.85 * rank + 0.075
    return Site(WARM_UP + dice.expovariate(hazard), dice.random() < world.warned, risk, dice.lognormvariate(-3, 2))


def run_schedule(site, settings, dice):
    """Fetches, and the days from death to the first dead verdict and to the status `dead`."""
    seen, fetches, noticed, confirmed, day, last = [], 0, None, None, 0, 0.0
    while day < END or (site.death < END and confirmed is None):
        at = day + dice.uniform(0, 70) / 1440
        seen.append(site.visit(at, at - last, dice, dice.getrandbits(30)))
        last, fetches = at, fetches + (WARM_UP <= day < END)
        status = derive_status(seen[-40:], settings).status
        if at >= site.death and seen[-1].verdict is Verdict.GONE:
            noticed = noticed or at - site.death
            confirmed = confirmed or (at - site.death if status is Status.DEAD else None)
        due = (next_visit(seen, status, settings, site.risk) - START) / timedelta(days=1)
        day = next(later for later in count(max(day + 1, int(due))) if later + dice.uniform(0, 10) / 1440 >= due)
    return fetches, noticed, confirmed


def run_fixed(site, interval, settings, dice):
    seen, noticed = [], None
    for day in count(math.ceil(site.death) + dice.randrange(interval), interval):
        seen.append(site.visit(day, interval, dice, 0))
        if seen[-1].verdict is Verdict.GONE:
            noticed = noticed or day - site.death
            if derive_status(seen, settings).status is Status.DEAD:
                return noticed, day - site.death
    raise AssertionError


def cheapest_fixed(costs_and_delays, delay):
    """The fewest fetches with which one interval, or a mix of two, is on average this quick."""
    options = [cost for cost, own in costs_and_delays if own <= delay]
    options += [
        dear + (cheap - dear) * (delay - quick) / (slow - quick)
        for dear, quick in costs_and_delays
        for cheap, slow in costs_and_delays
        if quick <= delay < slow
    ]
    return min(options)


def compare(world, settings, size, seed=1):
    """Fetches for each URL in a year, then (delay, saving) for the first dead verdict and for the status `dead`."""
    dice = random.Random(seed)
    sites = [make_site(world, dice) for _ in range(size)]
    runs = [run_schedule(site, settings, dice) for site in sites]
    dying = [site for site in sites if site.death < END]
    fetches = fmean(run[0] for run in runs) * 365 / (END - WARM_UP)
    fixed = {days: [run_fixed(site, days, settings, dice) for site in dying] for days in range(1, 31)}
    results = []
    for kind in (0, 1):
        delay = fmean(run[1 + kind] for run, site in zip(runs, sites, strict=True) if site.death < END)
        frontier = [(365 / days, fmean(found[kind] for found in fixed[days])) for days in fixed]
        results.append((delay, 1 - fetches / cheapest_fixed(frontier, delay)))
    return fetches, *results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--urls", type=int, default=6000)
    arguments = parser.parse_args()
    go_offline()
    settings = Settings.model_construct(home=Path())
    print(f"Simulation: {arguments.urls:,} URLs for two years, with the default settings")
    print("| World | Fetches a URL-year | Days to first dead verdict | Saving | Days to `dead` | Saving |")
    print("|---|---|---|---|---|---|")
    for name, world in WORLDS.items():
        fetches, *delays = compare(world, settings, arguments.urls)
        cells = " | ".join(f"{delay:.1f} | {saving:.0%}" for delay, saving in delays)
        print(f"| {name} | {fetches:.1f} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
