"""What a harvest knows of a country: its languages, its names in them, and whether a page is tied to it."""

from functools import cache

from babel import Locale, localedata
from babel.languages import get_territory_language_info

from probekeeper.lists.countries import country_name
from probekeeper.meaning.extract import Extract
from probekeeper.reading.words import TermFinder
from probekeeper.urls import host_of

_MAX_LANGUAGES = 4
_LEAST_PERCENT = 10
# Where the language detector's codes differ from CLDR's.
_DETECTED_AS = {"fil": "tl", "nb": "no", "nn": "no", "ckb": "ku"}
_WORLD_LANGUAGES = frozenset({"en", "fr", "es", "pt", "ar", "ru"})


def country_languages(country: str) -> list[str]:
    """The official languages and those of a tenth of the people, by CLDR. The official and most spoken come first."""
    spoken = {
        code: (facts["official_status"] in ("official", "de_facto_official"), float(facts["population_percent"] or 0))
        for code, facts in get_territory_language_info(country.upper()).items()
    }
    ranked = sorted(spoken, key=spoken.__getitem__, reverse=True)
    codes = (code.partition("_")[0] for code in ranked if spoken[code] >= (False, _LEAST_PERCENT))
    # A language with no two-letter code is one that search engines and the detector do not know.
    known = (code for code in (_DETECTED_AS.get(code, code) for code in codes) if len(code) == 2)
    return list(dict.fromkeys(known))[:_MAX_LANGUAGES]


def name_in(country: str | None, language: str) -> str:
    """The country's name in the language, or else in English. Empty if there is no such country."""
    if not country or not country_name(country):
        return ""
    names = Locale.parse(language if localedata.exists(language) else "en").territories
    # CLDR adds remarks, as in "Myanmar (Burma)" and "Congo - Kinshasa".
    return (names.get(country.upper()) or country_name(country)).partition(" (")[0].replace(" - ", " ")


def tie_to_country(country: str | None, url: str, page: Extract) -> float:
    """From 0 to 1: the page has the country's domain, names it, or is in a language of its own."""
    if not country:
        return 0.0
    has_domain = host_of(url).endswith(".uk" if country == "gb" else f".{country}")
    is_named = bool(_names(country, page.language).count(" ".join([page.lead, *page.all_words()])))
    is_local = page.language in set(country_languages(country)) - _WORLD_LANGUAGES
    return 0.4 * has_domain + 0.4 * is_named + 0.2 * is_local


@cache
def _names(country: str, language: str) -> TermFinder:
    english = name_in(country, "en") or country
    return TermFinder({country: ",".join([name_in(country, language), english, f"{english}n", f"{english}an"])})
