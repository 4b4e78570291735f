"""The scorecard as one HTML page that loads nothing and runs no script. Its plots are inline SVG."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from probekeeper.categories import CATEGORIES
from probekeeper.reports import wording
from probekeeper.reports.criteria import CRITERIA, DEEP

_LEFT, _RIGHT, _TOP, _BOTTOM = 40, 348, 10, 170
_YEAR = 365.25
_MOST_TICKS = 7
_WIDEST_RATIO = 8

_Curve = Sequence[Sequence[Any]]


@dataclass(frozen=True, slots=True)
class SurvivalPlot:
    band: str
    watched: str
    estimated: str
    without_revival: str
    # (x, label)
    ticks: list[tuple[float, str]]
    unit: str


def survival_plot(survival: Mapping[str, Any]) -> SurvivalPlot:
    curve, strict = survival["with_revival"]["curve"], survival["without_revival"]["curve"]
    last_day = max(curve[-1][0], strict[-1][0] if strict else 0, 1)
    unit, unit_days = ("years", _YEAR) if last_day >= 2 * _YEAR else ("days", 1)

    def place(day: float, share: float) -> str:
        return f"{_x(day, last_day)},{_BOTTOM - share * (_BOTTOM - _TOP):.1f}"

    def corners(points: _Curve, column: int) -> list[str]:
        """Steps where URLs were watched, slopes across gaps."""
        found = [place(points[0][0], points[0][column])]
        for before, point in pairwise(points):
            if point[4]:
                found.append(place(point[0], before[column]))
            found.append(place(point[0], point[column]))
        return found

    def line(watched: bool) -> str:
        path, pen = "", None
        for pair in pairwise(curve):
            if pair[1][4] == watched:
                start, *rest = corners(pair, 1)
                path += ("" if start == pen else f"M{start}") + "".join(f"L{corner}" for corner in rest)
                pen = rest[-1]
        return path

    step = _tick_step(last_day / unit_days)
    return SurvivalPlot(
        band=" ".join(corners(curve, 3) + corners(curve, 2)[::-1]),
        watched=line(True),
        estimated=line(False),
        without_revival=" ".join(corners(strict, 1)) if strict and strict != curve else "",
        ticks=[(_x(n * unit_days, last_day), str(n)) for n in range(0, int(last_day / unit_days) + 1, step)],
        unit=unit,
    )


def ratio_position(ratio: float) -> float:
    """From 0 to 100 on a log scale, with 1 in the middle."""
    return round(50 + 48 * min(max(math.log(max(ratio, 1e-9), _WIDEST_RATIO), -1), 1), 1)


def _x(day: float, last_day: float) -> float:
    return round(_LEFT + day / last_day * (_RIGHT - _LEFT), 1)


def _tick_step(span: float) -> int:
    return next(step for power in range(9) for base in (1, 2, 5) if span / (step := base * 10**power) < _MOST_TICKS)


def as_html(scorecard: Mapping[str, Any]) -> str:
    environment = Environment(
        loader=PackageLoader("probekeeper.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = "{:,}".format
    environment.globals.update(
        say=wording,
        survival_plot=survival_plot,
        ratio_position=ratio_position,
        CRITERIA=CRITERIA,
        CATEGORIES=CATEGORIES,
        DEEP=DEEP,
    )
    return environment.get_template("scorecard.html").render(
        report=scorecard,
        shortest_lived_first=_shortest_lived_first,
        neighbours=_neighbours(scorecard["overlap"]),
    )


def _shortest_lived_first(groups: Mapping[str, Any]) -> list[tuple[str, Any]]:
    def order(name: str) -> tuple[bool, float]:
        group = groups[name]
        return not group["survival"]["with_revival"]["curve"], group["median_lifetime_days"] or math.inf

    return [(name, groups[name]) for name in sorted(groups, key=order)]


def _neighbours(pairs: Iterable[Mapping[str, Any]]) -> dict[str, list[tuple[str, Mapping[str, Any]]]]:
    found = defaultdict(list)
    for pair in pairs:
        first, second = pair["lists"]
        found[first].append((second, pair))
        found[second].append((first, pair))
    return found
