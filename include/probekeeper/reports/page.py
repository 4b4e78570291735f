"""The scorecard as one HTML page that loads nothing and runs no script."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from probekeeper.categories import CATEGORIES
from probekeeper.reports import page as wording
from probekeeper.reports import plots
from probekeeper.reports.criteria import CRITERIA, DEEP

NO_LISTS = "There are no lists yet. Import some with `probekeeper run LISTS`."


def score(value: float | None) -> str:
    return "-" if value is None else f"{value * 100:.0f}"


def duration(days: float) -> str:
    return f"{days / 365.25:.1f} years" if days >= 730 else "1 day" if round(days) == 1 else f"{days:.0f} days"


def lifetime(group: Mapping[str, Any], mode: str = "with_revival") -> str:
    survival = group["survival"][mode]
    if survival["median_days"] is not None:
        return duration(survival["median_days"])
    return f"over {duration(survival['curve'][-1][0])}" if survival["curve"] else "too little data"


def interval(group: Mapping[str, Any]) -> str:
    """The median's 95% interval."""
    survival = group["survival"]["with_revival"]
    if survival["median_days"] is None:
        return ""
    low, high = survival["median_low_days"], survival["median_high_days"]
    return f"{duration(low)} or more" if high is None else f"{duration(low)} to {duration(high)}"


def where(task: Mapping[str, Any]) -> str:
    named = ", ".join(f"{name} ({count:,})" for name, count in task["lists"].items())
    return f"{named} and {task['other_lists']} more" if task["other_lists"] else named


def ratio(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def p_value(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"


def as_html(scorecard: Mapping[str, Any]) -> str:
    environment = Environment(
        loader=PackageLoader("probekeeper.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = "{:,}".format
    environment.globals.update(say=wording, plots=plots, CRITERIA=CRITERIA, CATEGORIES=CATEGORIES, DEEP=DEEP)
    return environment.get_template("scorecard.html").render(
        report=scorecard,
        shortest_lived_first=_shortest_lived_first,
        neighbours=_neighbours(scorecard["overlap"]),
        list_leanings=_by_group(scorecard["associations"]["by_list"]["significant"]),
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


def _by_group(cells: Iterable[Mapping[str, Any]]) -> dict[str, list[Mapping[str, Any]]]:
    found = defaultdict(list)
    for cell in cells:
        found[cell["group"]].append(cell)
    return found
