"""Asks the witnesses about the URLs that a cycle may retire, move or restore."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Row, or_, select, update

from probekeeper.curation.proposals import State
from probekeeper.curation.retirement import Death
from probekeeper.history.status import Observation, Status
from probekeeper.history.timelines import load_timelines
from probekeeper.lists.countries import list_country
from probekeeper.lists.dates import iso_day
from probekeeper.services.reply_cache import ReplyCache
from probekeeper.settings import Settings
from probekeeper.store.database import batches
from probekeeper.store.schema.lists import entries, is_curated, is_listed, proposals
from probekeeper.store.schema.observations import captures, urls
from probekeeper.verdicts.records import ALIVE, DEAD, Flag, Verdict
from probekeeper.visits.last_seen import load_watched
from probekeeper.visits.statuses import update_statuses
from probekeeper.witnesses.records import Question
from probekeeper.witnesses.steps import ask_witnesses, captures_at_listing
from probekeeper.witnesses.testimony import Testimony
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

# How long a retirement waits for an OONI that does not answer.
OONI_PATIENCE = timedelta(days=30)


def hear_witnesses(
    ws: Workspace, deaths: Mapping[int, Death], as_of: datetime, *, live: bool, offline: bool, only: str | None
) -> dict[int, Testimony]:
    """Gives testimony by URL id. A run that is not live learns only of blocking, but earlier testimony still stands."""
    with ws.db.read() as connection:
        questions = _questions(connection, deaths, only)
        earlier = _earlier_testimony(connection, [question.url for question in questions.values()])
    suspects = [question for question in questions.values() if question.is_suspect]
    others = [question for question in questions.values() if not question.is_suspect]
    hearing = ask_witnesses(ws, suspects, as_of, online=not offline, only=None if live else ())
    # Apart, so that moves do not spend OONI's quota before the deaths have had their share.
    heard = hearing.testimonies | ask_witnesses(ws, others, as_of, online=live, down=hearing.down).testimonies
    testimonies = {
        url_id: _with_earlier(heard[question.url], earlier.get(question.url), ws.settings)
        for url_id, question in questions.items()
    }
    _vouch(ws, [url_id for url_id, testimony in testimonies.items() if testimony.says_alive], as_of)
    return testimonies


def with_testimony(
    ws: Workspace, deaths: Mapping[int, Death], testimonies: Mapping[int, Testimony], offline: bool
) -> dict[int, Death]:
    """Adds to each death what the witnesses said, and whether it must wait for OONI."""
    heard = {url_id: replace(death, testimony=testimonies.get(url_id)) for url_id, death in deaths.items()}
    if ws.settings.blocking_source != "ooni":
        return heard
    if offline:
        # An offline run skips the check, but must not retire what a live cycle left for OONI to clear.
        return {url_id: replace(death, awaits_ooni=death.strikes[-1].own_fetch) for url_id, death in heard.items()}
    # For each death: what OONI last said, and since when it has been silent.
    record = ReplyCache(ws.db, "ooni-silences/1", ws.now)
    keys = {url_id: f"{url_id} {death.strikes[0].at.isoformat()}" for url_id, death in heard.items()}
    kept, news, today = record.get_many(keys.values()), {}, ws.now().date()
    for url_id, key in keys.items():
        death = heard[url_id]
        if death.testimony and death.testimony.blocked_in is not None:
            news[key] = {"blocked": bool(death.blocked_in)}
            continue
        last = news[key] = {"blocked": False, "silent_since": today.isoformat()} | kept.get(key, {})
        is_patient = today - date.fromisoformat(last["silent_since"]) < OONI_PATIENCE
        heard[url_id] = replace(death, awaits_ooni=is_patient or last["blocked"])
    record.put_many({key: value for key, value in news.items() if value != kept.get(key)})
    return heard


def find_strangers(ws: Workspace, testimonies: Iterable[Testimony], live: bool) -> set[str]:
    """Finds the retired names that were registered anew, where nothing shows that the listed site is back.

    A URL that we once saw alive counts as alive again only if it is the same site. Any other needs the archive.
    """
    unproven = {
        testimony.question.url: testimony.question
        for testimony in testimonies
        if testimony.registered_anew and testimony.question.failing_since
        if not testimony.question.is_suspect and testimony.question.last_alive is None
    }
    if not (unproven and live):
        return set(unproven)
    from probekeeper.verdicts.baseline import Baseline
    from probekeeper.verdicts.refreshing import load_judge

    listings, judge, strangers = captures_at_listing(ws, unproven.values()).captures, load_judge(ws), set()
    for question in unproven.values():
        listing = listings.get(question.url)
        today = Baseline.from_json(question.baseline) if question.baseline else None
        if not (
            listing
            and listing.is_baseline
            and today
            and judge.assess(listing.snapshot, today).judgement.verdict in ALIVE
        ):
            log.info("%s answers again, but was registered anew. It is not proposed for restoring.", question.url)
            strangers.add(question.url)
    return strangers


def _questions(connection: Connection, deaths: Mapping[int, Death], only: str | None) -> dict[int, Question]:
    is_doubted = or_(
        urls.c.status.in_([Status.DEAD, Status.UNREACHABLE]),
        captures.c.flags.contains(Flag.SPAM),
        captures.c.verdict == Verdict.MOVED,
    )
    is_back = entries.c.retired & (urls.c.status == Status.ALIVE)
    query = (
        select(*urls.c["id", "url", "status", "last_checked_at"], *entries.c["list_name", "date_added"])
        .add_columns(entries.c.retired, *captures.c["verdict", "rule"])
        .select_from(urls.join(entries).outerjoin(captures, captures.c.id == urls.c.telling_capture_id))
        .where(is_curated, (is_listed & ~urls.c.pinned & is_doubted) | is_back)
    )
    by_url: defaultdict[int, list[Row[Any]]] = defaultdict(list)
    for row in connection.execute(query if only is None else query.where(entries.c.list_name == only)):
        if row.status != Status.DEAD or row.id in deaths:
            by_url[row.id].append(row)
    names = {row.list_name for rows in by_url.values() for row in rows}
    countries = {name: list_country(connection, name) for name in names}
    timelines, questions = load_timelines(connection, by_url), {}
    for url_id, watched in load_watched(connection, by_url).items():
        rows, timeline = by_url[url_id], timelines[url_id]
        row = rows[0]
        if all(each.retired for each in rows):
            timeline = _until_its_return(timeline)
        last_alive = max((seen.at for seen in timeline if seen.verdict in ALIVE), default=None)
        failing_since = min((seen.at for seen in timeline if last_alive is None or seen.at > last_alive), default=None)
        if failing_since is None and all(each.retired for each in rows):
            # A curator took it off the list alive, so it is not restored.
            continue
        is_silent = row.status == Status.UNREACHABLE
        questions[url_id] = Question(
            row.url,
            min(filter(None, (iso_day(each.date_added) for each in rows)), default=None),
            tuple(sorted({code for each in rows if (code := countries[each.list_name])})),
            Verdict.UNKNOWN if is_silent else Verdict(row.verdict),
            _latest_rule(connection, url_id) if is_silent else row.rule,
            watched.categories,
            failing_since=failing_since and failing_since.date(),
            last_alive=last_alive and last_alive.date(),
            visited_on=row.last_checked_at.date(),
            baseline=watched.last_seen.baseline,
        )
    return questions


def _until_its_return(timeline: list[Observation]) -> list[Observation]:
    """Cuts the timeline after its last dead verdict or, if it has none, its last visit without evidence."""
    away = [seen.at for seen in timeline if seen.verdict in DEAD]
    away = away or [seen.at for seen in timeline if seen.verdict not in ALIVE]
    return [seen for seen in timeline if away and seen.at <= away[-1]]


def _latest_rule(connection: Connection, url_id: int) -> str:
    latest = select(captures.c.rule).join(urls, urls.c.last_capture_id == captures.c.id).where(urls.c.id == url_id)
    return connection.execute(latest).scalar_one()


def _earlier_testimony(connection: Connection, about: Sequence[str]) -> dict[str, Testimony]:
    """The testimony that the open proposals hold, by URL."""
    waiting = select(proposals.c.url, proposals.c.evidence).where(proposals.c.state == State.OPEN)
    return {
        row.url: testimony
        for batch in batches(about)
        for row in connection.execute(waiting.where(proposals.c.url.in_(batch)).order_by(proposals.c.id))
        if (testimony := Testimony.of(row.evidence))
    }


def _with_earlier(today: Testimony, earlier: Testimony | None, settings: Settings) -> Testimony:
    """Fills today's gaps with what was said before: a witness that fails, or is not asked, takes nothing back."""
    if earlier is None:
        return today
    is_still_blocked = today.blocked_in is None and earlier.blocked_in and settings.blocking_source != "off"
    said = {name: facts for name, facts in earlier.facts.items() if name in settings.witnesses}
    blocked_in = earlier.blocked_in if is_still_blocked else today.blocked_in
    return replace(today, facts={**said, **today.facts}, blocked_in=blocked_in)


def _vouch(ws: Workspace, url_ids: list[int], as_of: datetime) -> None:
    """Starts the days without evidence again for each unreachable URL that a witness has seen alive."""
    if not url_ids:
        return
    with ws.db.write() as connection:
        for batch in batches(url_ids):
            chosen = urls.c.id.in_(batch), urls.c.status == Status.UNREACHABLE
            connection.execute(update(urls).where(*chosen).values(vouched_at=as_of, unsettled=True))
    update_statuses(ws)
