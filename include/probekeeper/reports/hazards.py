"""A Cox model: how much faster URLs die on one list, or in one category, with the other held equal."""

import math
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from lifelines import CoxPHFitter
from lifelines.exceptions import ConvergenceError

from probekeeper.history.lifetimes import Spell

# A level with fewer deaths than this has no ratio of its own, and is pooled with the others like it.
MIN_DEATHS = 5

_POOLED = "\0pooled"
_Z = 1.959964
# Just enough ridge to separate a list from a category that only it has.
_RIDGE = 0.05
# Multiplications in one Newton step; lifelines spends a whole matrix product on each distinct age of death.
_MAX_WORK = 2e10
_AGE_STEPS = (400, 200, 100, 50, 25)


@dataclass(frozen=True, slots=True)
class HazardRatio:
    factor: str
    level: str
    deaths: int
    ratio: float
    low: float
    high: float
    p_value: float


@dataclass(frozen=True, slots=True)
class HazardModel:
    urls: int = 0
    deaths: int = 0
    # For each factor, the level that the ratios compare with: the one with most deaths.
    baselines: Mapping[str, str] = field(default_factory=dict)
    ratios: tuple[HazardRatio, ...] = ()
    note: str = ""


def fit_hazards(spells: Sequence[Spell], factors: Mapping[str, Sequence[str]]) -> HazardModel:
    """`factors` gives each spell's level of each factor. The spells must be of distinct URLs."""
    frame = pd.DataFrame(np.array(spells, dtype=float).reshape(-1, 3), columns=["entry", "exit", "died"])
    frame = frame.assign(**{name: list(levels) for name, levels in factors.items()}).query("exit > entry")
    for name in factors:
        frame = _pool_rare_levels(frame, name)
    size, deaths = len(frame), int(frame.died.sum())

    baselines, terms = {}, []
    for name in factors:
        counts = Counter(sorted(frame[name][frame.died > 0]))
        named = [level for level, _ in counts.most_common() if level != _POOLED]
        if len(named) > 1:
            baselines[name] = named[0]
            terms += [(name, level, count) for level, count in counts.items() if level != named[0]]
    if not terms:
        return HazardModel(size, deaths, note=f"Too little data to compare: no two groups have {MIN_DEATHS} deaths.")

    frame = _coarsen(frame, len(terms))
    columns = {f"x{index}": (frame[name] == level).to_numpy(float) for index, (name, level, _) in enumerate(terms)}
    table = pd.DataFrame(columns | {name: frame[name].to_numpy() for name in ("entry", "exit", "died", "weight")})
    fitter = CoxPHFitter(penalizer=_RIDGE / len(table))
    try:
        with warnings.catch_warnings():
            # It warns of every rare level; what is uncertain shows in the intervals.
            warnings.simplefilter("ignore")
            fitter.fit(
                table, "exit", "died", entry_col="entry", weights_col="weight", fit_options={"r_precision": 1e-6}
            )
    except (ConvergenceError, np.linalg.LinAlgError):
        return HazardModel(size, deaths, note="The Cox model did not converge: the groups share too few ages.")
    ratios = tuple(
        _ratio(*term, coefficient, error)
        for term, coefficient, error in zip(terms, fitter.params_, fitter.standard_errors_, strict=True)
        if term[1] != _POOLED and math.isfinite(error) and error < 3
    )
    note = "" if ratios else "The groups were watched at different ages, or always together, so cannot be compared."
    return HazardModel(size, deaths, baselines, ratios, note)


def _pool_rare_levels(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    rare = frame.groupby(name).died.transform("sum") < MIN_DEATHS
    if frame.died[rare].sum() < MIN_DEATHS:
        return frame[~rare]
    return frame.assign(**{name: frame[name].mask(rare, _POOLED)})


def _coarsen(frame: pd.DataFrame, terms: int) -> pd.DataFrame:
    """Replaces ages by their rank among the ages of death, grouping those as far as the work demands."""
    death_ages = frame.exit[frame.died > 0].to_numpy()
    for steps in _AGE_STEPS:
        edges = np.unique(death_ages)
        exact = len(edges) <= steps
        if not exact:
            edges = np.unique(np.quantile(death_ages, np.linspace(0, 1, steps + 1)[1:], method="higher"))
        entry = np.searchsorted(edges, frame.entry, "right")
        # Where ages are grouped, a URL is at risk in every group that it was watched in at all.
        exit_ = np.searchsorted(edges, frame.exit, "right") if exact else np.searchsorted(edges, frame.exit) + 1
        ranked = frame.assign(entry=entry, exit=np.minimum(exit_, len(edges))).query("exit > entry")
        survivors = ranked[ranked.died == 0].value_counts(sort=False).reset_index(name="weight")
        ranked = pd.concat([ranked[ranked.died > 0].assign(weight=1), survivors])
        if (ranked.exit - ranked.entry).sum() * terms * (terms + 200) <= _MAX_WORK:
            break
    return ranked


def _ratio(factor: str, level: str, deaths: int, coefficient: float, error: float) -> HazardRatio:
    ratio, low, high = (math.exp(coefficient + shift * error) for shift in (0, -_Z, _Z))
    return HazardRatio(factor, level, deaths, ratio, low, high, math.erfc(abs(coefficient / error) / math.sqrt(2)))
