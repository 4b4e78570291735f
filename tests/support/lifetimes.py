"""Simulated histories whose true lifetimes are known."""

import math

import numpy as np

from probekeeper.history.lifetimes import LifeSigns, spell_of


def true_survival(day, median, shape=1.0):
    return 0.5 ** ((day / median) ** shape)


def simulate_spells(
    rng, count, median, *, shape=1.0, latest_entry=0.0, earliest_entry=0.0, watch=730, interval=30, pruned=False
):
    """Weibull lifetimes, first seen at a random age, visited about every `interval` days for up to `watch`."""
    lifetimes = median / math.log(2) ** (1 / shape) * rng.weibull(shape, count)
    spells = []
    for lifetime in lifetimes:
        entry = rng.uniform(earliest_entry, latest_entry)
        if pruned and entry >= lifetime:
            continue
        waits = rng.uniform(0.5, 1.5, int(rng.uniform(0.3, 1) * watch / interval)) * interval
        days = entry + np.concatenate([[0], np.cumsum(waits)])
        spells.append(spell_of(LifeSigns(days.tolist(), (days >= lifetime).tolist()), 0.0, revival=True))
    return spells
