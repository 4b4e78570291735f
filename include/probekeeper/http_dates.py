"""The dates and pauses that HTTP headers state."""

from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

LONGEST_PAUSE = 86_400.0


def http_date(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def seconds_to_stay_away(retry_after: str, date: str, now: datetime) -> float | None:
    """From a response's Retry-After and Date headers; a day at most, and None if it does not say."""
    value = retry_after.strip()
    if value.isascii() and value.replace(".", "", 1).isdigit():
        return min(float(value), LONGEST_PAUSE)
    until = http_date(value)
    if until is None:
        return None
    # The server's own clock, where it shows it, so that a skew makes no difference.
    return min(max((until - (http_date(date) or now)).total_seconds(), 0.0), LONGEST_PAUSE)
