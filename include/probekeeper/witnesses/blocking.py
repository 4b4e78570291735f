"""Decides from measurement counts where a URL is still blocked."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Self

from probekeeper.settings import Settings

# OONI's codes for a probe whose country is not known.
NO_COUNTRY = frozenset({"zz", "xx"})


@dataclass(frozen=True, slots=True)
class Blocking:
    """One country's measurements of one URL. A confirmed block is not also counted as an anomaly."""

    # Lower case, like the country's list.
    country: str
    confirmed: int
    anomalies: int
    measurements: int
    # The measurements that failed, and so say nothing about blocking.
    failures: int = 0


@dataclass(frozen=True, slots=True)
class BlockingRule:
    min_measurements: int = 10
    anomaly_share: float = 0.5

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.blocking_min_measurements, settings.blocking_anomaly_share)


def recent_days(settings: Settings, as_of: datetime) -> tuple[date, date]:
    """The first day whose measurements count, and the day after the last."""
    today = as_of.astimezone(UTC).date()
    return today - timedelta(days=settings.blocking_days), today + timedelta(days=1)


def still_blocked(counts: Iterable[Blocking], parked: bool, rule: BlockingRule) -> list[Blocking]:
    """The countries that block the URL, in order, each with its counts added up."""
    totals: dict[str, Blocking] = {}
    for count in counts:
        so_far = totals.get(count.country, Blocking(count.country, 0, 0, 0))
        totals[count.country] = Blocking(
            count.country,
            so_far.confirmed + count.confirmed,
            so_far.anomalies + count.anomalies,
            so_far.measurements + count.measurements,
            so_far.failures + count.failures,
        )
    return [
        total
        for country, total in sorted(totals.items())
        # A parked page bounces between advertisers, which looks like tampering.
        if country not in NO_COUNTRY and (total.confirmed > 0 or (not parked and _mostly_anomalous(total, rule)))
    ]


def _mostly_anomalous(total: Blocking, rule: BlockingRule) -> bool:
    completed = max(total.measurements - total.failures, total.anomalies)
    return completed >= rule.min_measurements and total.anomalies > rule.anomaly_share * completed
