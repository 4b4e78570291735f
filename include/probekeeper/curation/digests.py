"""Tells each curator how much waits on their lists. A digest passes through third parties, so it has only counts."""

import logging
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Row, select, update

from probekeeper.curation.proposals import State
from probekeeper.errors import InputError, ServiceError
from probekeeper.services.proxies import SOCKS, Proxies
from probekeeper.store.schema.lists import proposals
from probekeeper.store.schema.people import people
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

# Under a day, so that a daily cycle which ends early still sends one.
_LEAST_GAP = timedelta(hours=20)
_REMINDER_GAP = timedelta(days=7)


def check_notify_url(url: str) -> str:
    from apprise import Apprise

    if len(url.split()) > 1 or not Apprise.instantiate(url.strip()):
        raise InputError("That is not an address that Apprise knows, such as ntfys://TOPIC or mailtos://USER:KEY@HOST.")
    return url.strip()


def send_digests(ws: Workspace) -> None:
    """Sends those that are due: daily if something is new, at once if urgent, and weekly while anything waits."""
    with ws.db.read() as connection:
        if not (readers := connection.execute(select(people).where(people.c.notify.is_not(None))).all()):
            return
        open_ones = select(*proposals.c["list_name", "urgent", "created_at"]).where(proposals.c.state == State.OPEN)
        waiting = connection.execute(open_ones).all()
    now = ws.now()
    for person in readers:
        if not (text := _digest([one for one in waiting if one.list_name in person.roles], person.digest_at, now)):
            continue
        try:
            _send(person.notify, f"{text} {ws.settings.review_url or ''}".strip())
        except ServiceError as error:
            log.warning("The digest for %s was not sent. %s", person.name, error)
        else:
            with ws.db.write() as connection:
                connection.execute(update(people).where(people.c.id == person.id).values(digest_at=now))


def _digest(waiting: Sequence[Row[Any]], last: datetime | None, now: datetime) -> str | None:
    new = [one for one in waiting if last is None or one.created_at > last]
    gap = timedelta() if any(one.urgent for one in new) else _LEAST_GAP if new else _REMINDER_GAP
    if not waiting or (last and now - last < gap):
        return None
    urgent, days = sum(one.urgent for one in waiting), (now - min(one.created_at for one in waiting)).days
    return f"Waiting for you: {len(waiting):,} ({len(new):,} new, {urgent:,} urgent). Longest wait, in days: {days}."


def _send(url: str, text: str) -> None:
    from apprise import Apprise, AppriseAsset

    # Apprise sends mail and some chat messages past any proxy.
    if any(proxy.scheme == SOCKS for proxy in Proxies().by_scheme.values()):
        raise ServiceError("A SOCKS proxy is set, and Apprise might go round it.")
    # Its name and picture would tell the third party what kind of message this is.
    sender = Apprise(url, asset=AppriseAsset(app_id="Review", app_desc="Review", app_url="", image_url_mask=""))
    if not sender.notify(text, title="Review"):
        raise ServiceError("Check their address with `probekeeper people invite NAME --notify URL`.")
