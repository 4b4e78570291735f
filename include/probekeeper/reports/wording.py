"""Numbers as people read them."""

from collections.abc import Mapping
from typing import Any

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
