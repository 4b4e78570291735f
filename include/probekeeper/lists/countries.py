"""Which country a list is for: the one stored with it, or else the one that it is named after."""

import pycountry
from sqlalchemy import Connection, select

from probekeeper.errors import InputError
from probekeeper.lists.records import country_of
from probekeeper.store.schema.lists import lists

# Kosovo has a list upstream, and no ISO code yet.
_OUTSIDE_ISO = {"xk": "Kosovo"}


def stored_countries(connection: Connection) -> dict[str, str]:
    """The country of each theme list, by the list's name. Codes are in lower case."""
    rows = connection.execute(select(lists.c.name, lists.c.country).where(lists.c.country.is_not(None)))
    return {row.name: row.country for row in rows}


def list_country(connection: Connection, list_name: str) -> str | None:
    """Any list's country code, in lower case."""
    stored = connection.scalar(select(lists.c.country).where(lists.c.name == list_name))
    return stored or (country_of(list_name) or "").lower() or None


def country_name(code: str) -> str:
    """The country's everyday name in English; empty if the code is no country's."""
    country = pycountry.countries.get(alpha_2=code.upper())
    return getattr(country, "common_name", country.name) if country else _OUTSIDE_ISO.get(code.lower(), "")


def checked_country(code: str) -> str:
    """Returns the code in lower case, or raises InputError."""
    if not country_name(code := code.strip()):
        raise InputError(
            f"{code[:40]!r} is not a country code. Give the two letters of ISO 3166, such as KE for Kenya."
        )
    return code.lower()
