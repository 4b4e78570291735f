"""The scorecard as one HTML page that loads nothing and runs no script."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from probekeeper.categories import CATEGORIES
from probekeeper.reports import plots, wording
from probekeeper.reports.criteria import CRITERIA, DEEP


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
