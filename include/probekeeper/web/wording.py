"""The plain words that the pages show."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

import pycountry

from probekeeper.publish.markdown import explorer_link, wayback_link


def _country(list_name: str) -> str:
    country = pycountry.countries.get(alpha_2=list_name.upper())
    return getattr(country, "common_name", country.name) if country else ""


def _day(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d}" if moment else "never"


def _minute(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M}"


def _fact(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{str(name).replace('_', ' ')} {_fact(item)}" for name, item in value.items())
    if isinstance(value, list):
        return ", ".join(map(_fact, value))
    return f"{value:.2f}" if isinstance(value, float) else str(value)


FILTERS: dict[str, Callable[..., str]] = {
    "country": _country,
    "day": _day,
    "minute": _minute,
    "wayback": wayback_link,
    "explorer": explorer_link,
    "fact": _fact,
    "number": "{:,}".format,
}
