"""Asks the witnesses about listed URLs."""

import json
import logging
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, NamedTuple

from sqlalchemy import select

from probekeeper.errors import ServiceError
from probekeeper.progress import progress
from probekeeper.services.reply_cache import ReplyCache
from probekeeper.settings.groups import WITNESSES
from probekeeper.store.schema.observations import urls
from probekeeper.urls import host_of, is_private_host
from probekeeper.verdicts.records import Verdict
from probekeeper.witnesses.blocking import Blocking, BlockingRule, recent_days, still_blocked
from probekeeper.witnesses.blocking_file import read_evidence
from probekeeper.witnesses.overlap import overlapped
from probekeeper.witnesses.records import Facts, Question, witness_named
from probekeeper.witnesses.testimony import Testimony
from probekeeper.workspace import Workspace

if TYPE_CHECKING:
    from probekeeper.witnesses.archived_pages import ListingCapture

log = logging.getLogger(__name__)

_KEPT_FOR = timedelta(days=7)


class Hearing(NamedTuple):
    testimonies: dict[str, Testimony]
    # What went wrong with each witness that left a question unanswered.
    down: dict[str, str]


class Listings(NamedTuple):
    captures: dict[str, "ListingCapture"]
    down: dict[str, str]


def ask_witnesses(
    ws: Workspace,
    questions: Iterable[Question],
    as_of: datetime | None = None,
    *,
    online: bool = True,
    only: Collection[str] | None = None,
    down: Mapping[str, str] | None = None,
) -> Hearing:
    """Gives a testimony for each URL, going on without a witness that is down. Answers are cached as they come.

    `only` narrows the witnesses; if it is empty, blocking alone is looked up. Unless `online`, nobody is contacted.
    `down` is from an earlier step of the same run: those witnesses are not waited for again.
    """
    as_of, questions, known_down, down = as_of or ws.now(), list(questions), set(down or ()), dict(down or {})
    public = [question for question in questions if _is_public(ws, question.url)]
    # Blocking comes first, since it has the first call on OONI's quota.
    wanted = {q.url: q.verdict is Verdict.PARKED for q in questions if q.verdict is not Verdict.LIVE or only == ()}
    counts: Mapping[str, Sequence[Blocking] | None]
    try:
        counts = measurement_counts(ws, wanted, as_of, online and "ooni" not in down) or {}
    except ServiceError as error:
        counts, down["ooni"] = dict.fromkeys(wanted), str(error)
    blocked = blocked_countries(ws, counts, wanted)
    if None in blocked.values():
        down.setdefault("ooni", "OONI did not answer for every URL. Run again later.")
    names = [name for name in WITNESSES if online and name in ws.settings.witnesses and (only is None or name in only)]
    rounds = {name: _Round(ws, name, public, as_of) for name in names}
    asking = [each for name, each in rounds.items() if each.waiting and name not in down]
    if asking:
        with progress("Asking witnesses", sum(len(each.waiting) for each in asking)) as advance:
            for _ in overlapped([each.ask(down) for each in asking], len(asking)):
                advance(1)
    _warn({name: message for name, message in down.items() if name not in known_down})
    testimonies = {}
    for question in questions:
        url, found = question.url, blocked.get(question.url)
        facts = {name: each.facts[url] for name, each in rounds.items() if url in each.facts}
        failed = {name for name, each in rounds.items() if url in each.waiting and url not in each.facts}
        failed |= {"ooni"} if url in blocked and found is None else set()
        blocked_in = None if found is None else tuple(found)
        measured_in = {count.country for count in counts.get(url) or () if count.measurements > count.failures}
        unmeasured = tuple(code for code in question.countries if code not in measured_in)
        day = as_of.astimezone(UTC).date()
        testimonies[url] = Testimony(question, day, facts, blocked_in, tuple(sorted(failed)), unmeasured)
    return Hearing(testimonies, down)


def captures_at_listing(ws: Workspace, questions: Iterable[Question]) -> Listings:
    """Gives the archive's capture nearest to each row's listing, which may be years away, or dead.

    Meanwhile the registries are asked about the same rows, so that `ask_witnesses` need not wait for them as well.
    """
    public, listings = [question for question in questions if _is_public(ws, question.url)], Listings({}, {})
    with ws.db.read() as connection:
        purged = set(connection.scalars(select(urls.c.url).where(urls.c.purged)))
    dated = [question for question in public if question.listed_on and question.url not in purged]
    if not dated or "archive" not in ws.settings.witnesses:
        return listings
    from probekeeper.witnesses.archived_pages import URLS_AT_ONCE, ArchivedPages

    def read(question: Question) -> Iterator[None]:
        if capture := pages.at_listing(question):
            listings.captures[question.url] = capture
        yield

    registries = _Round(ws, "rdap", public if "rdap" in ws.settings.witnesses else [], ws.now())
    with (
        closing(ArchivedPages(ws, ws.now())) as pages,
        progress("Reading how sites looked when listed", len(dated) + len(registries.waiting)) as advance,
    ):
        try:
            # A registry that is down is reported when its answers are needed.
            for _ in overlapped([registries.ask({}), *map(read, dated)], URLS_AT_ONCE + 1):
                advance(1)
        except ServiceError as error:
            listings.down["archive"] = str(error)
    _warn(listings.down)
    return listings


def _is_public(ws: Workspace, url: str) -> bool:
    """No witness knows a private address, and it is not for a witness's logs."""
    host = host_of(url)
    return bool(host) and (ws.settings.allow_private or not is_private_host(host))


def _warn(down: Mapping[str, str]) -> None:
    for name, message in down.items():
        log.warning("Going on without all the answers of the witness %s. %s", name, message)


class _Round:
    """The questions for one witness, less those that it has answered before."""

    def __init__(self, ws: Workspace, name: str, questions: Sequence[Question], as_of: datetime) -> None:
        self._ws, self._name, self._as_of, self._witness = ws, name, as_of, witness_named(name)
        self._cache = ReplyCache(ws.db, f"witness-{name}/1", ws.now, _KEPT_FOR)
        self._keys = {
            question.url: json.dumps([key, str(question.visited_on or as_of.astimezone(UTC).date())])
            for question in questions
            if (key := self._witness.cache_key(ws.settings, question))
        }
        kept = self._cache.get_many(self._keys.values())
        self.facts: dict[str, Facts] = {url: kept[key] for url, key in self._keys.items() if key in kept}
        self.waiting = {q.url: q for q in questions if q.url in self._keys and q.url not in self.facts}

    def ask(self, down: dict[str, str]) -> Iterator[None]:
        """Yields once for each answer, and notes a failure in `down`."""
        if not self.waiting:
            return
        self._cache.drop_expired()
        try:
            for url, facts in self._witness.ask(self._ws, list(self.waiting.values()), self._as_of):
                self.facts[url] = facts
                if not facts.get("partial"):
                    self._cache.put(self._keys[url], facts)
                yield
        except ServiceError as error:
            down[self._name] = str(error)


def blocked_countries(
    ws: Workspace, counts: Mapping[str, Sequence[Blocking] | None], is_parked: Mapping[str, bool]
) -> dict[str, list[Blocking] | None]:
    """Finds the countries that block each URL, or None where there are no counts."""
    rule = BlockingRule.of(ws.settings)
    return {url: None if seen is None else still_blocked(seen, is_parked[url], rule) for url, seen in counts.items()}


def measurement_counts(
    ws: Workspace, wanted: Collection[str], as_of: datetime, online: bool
) -> dict[str, list[Blocking] | None] | None:
    """Gives each URL's measurements by country, or None if OONI gave no answer for it.

    Returns None where the check is off, or would need OONI in a run that is not online. Raises ServiceError if OONI
    answers for no URL, and InputError if the file cannot be read.
    """
    settings = ws.settings
    source = settings.blocking_source
    if source == "off" or (source == "ooni" and not online):
        return None
    if not wanted:
        return {}
    since, until = recent_days(settings, as_of)
    if source == "ooni":
        # Most cycles retire nothing, and need not load an HTTP library for it.
        from probekeeper.witnesses.ooni_counts import measured

        public = dict.fromkeys(url for url in wanted if _is_public(ws, url))
        counts: dict[str, list[Blocking]] = {url: [] for url in wanted if url not in public}
        try:
            counts.update(measured(ws, public, since, until))
        except ServiceError as error:
            if public.keys().isdisjoint(counts):
                raise
            log.warning("%s For %d of %d URLs, blocking is not known.", error, len(wanted) - len(counts), len(wanted))
    else:
        counts = {url: [] for url in wanted} | read_evidence(source, since, until)
    return {url: counts.get(url) for url in wanted}
