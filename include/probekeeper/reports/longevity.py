"""Survival by list, category and topic, as plain data for the scorecard."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from typing import Any
from zlib import crc32

from probekeeper.history.lifetimes import Shape, Spell, shape_of, spell_of
from probekeeper.reports.facts import Listing
from probekeeper.reports.hazards import fit_hazards
from probekeeper.reports.survival import Curve, Point, survival_curve

_MAX_POINTS = 80
_YEAR = 365.25


def first_listings(listings: Iterable[Listing]) -> list[Listing]:
    """Each URL once, where it was first listed: its life on a second list is not further evidence."""

    def seniority(listing: Listing) -> tuple[float, int]:
        # A hash shares out ties, which would otherwise all go to the list that sorts first.
        listed_on = float("inf") if listing.listed_on is None else listing.listed_on
        return listed_on, crc32(f"{listing.list_name} {listing.page.url}".encode(errors="replace"))

    return list({listing.page.id: listing for listing in sorted(listings, key=seniority, reverse=True)}.values())


def longevity(listings: Sequence[Listing]) -> dict[str, Any]:
    """Of distinct URLs, retired ones included: leaving those out would count only survivors."""
    lasting, strict = _spells(listings, revival=True), _spells(listings, revival=False)
    curve = survival_curve(lasting)
    strict_curve = curve if strict == lasting else survival_curve(strict)
    shapes = Counter(shape_of(listing.page.evidence, listing.listed_on) for listing in listings)
    years = sum(spell.exit - spell.entry for spell in lasting) / _YEAR
    return {
        "median_lifetime_days": _days(curve.median),
        "url_years_watched": round(years, 1),
        "deaths_per_url_year": round(curve.deaths / years, 4) if years >= 10 else None,
        "timelines": {shape.value: shapes[shape] for shape in Shape} | {"too_short": shapes[None]},
        "survival": {"with_revival": _describe(curve), "without_revival": _describe(strict_curve)},
    }


def longevity_by(listings: Iterable[Listing], group_of: Callable[[Listing], str | None]) -> dict[str, dict[str, Any]]:
    groups = defaultdict(list)
    for listing in listings:
        if (group := group_of(listing)) is not None:
            groups[group].append(listing)
    distinct = {group: first_listings(groups[group]) for group in sorted(groups)}
    return {group: {"urls": len(members), **longevity(members)} for group, members in distinct.items()}


def hazards(listings: Iterable[Listing]) -> dict[str, Any]:
    seen = [
        (listing, spell)
        for listing in first_listings(listings)
        if (spell := spell_of(listing.page.evidence, listing.listed_on, revival=True))
    ]
    factors = {"list": [row.list_name for row, _ in seen], "category": [row.category for row, _ in seen]}
    return asdict(fit_hazards([spell for _, spell in seen], factors))


def _spells(listings: Iterable[Listing], *, revival: bool) -> list[Spell]:
    return [spell for row in listings if (spell := spell_of(row.page.evidence, row.listed_on, revival=revival))]


def _describe(curve: Curve) -> dict[str, Any]:
    return {
        "followed": curve.followed,
        "deaths": curve.deaths,
        "dead_at_first_sight": curve.dead_at_first_sight,
        "median_days": _days(curve.median),
        "median_low_days": _days(curve.median_low),
        "median_high_days": _days(curve.median_high),
        "note": curve.note,
        "curve": [
            [round(point.day, 1), round(point.survival, 4), round(point.low, 4), round(point.high, 4), point.watched]
            for point in _thin_out(curve.points)
        ],
    }


def _thin_out(points: Sequence[Point]) -> list[Point]:
    """Drops steps too small to see, but never the edges of a gap."""
    kept: list[Point] = []
    for point, following in zip(points, [*points[1:], None], strict=False):
        is_edge = not kept or following is None or not (point.watched and following.watched)
        if is_edge or kept[-1].survival - point.survival >= 1 / _MAX_POINTS:
            kept.append(point)
    return kept


def _days(value: float | None) -> float | None:
    return None if value is None else round(value, 1)
