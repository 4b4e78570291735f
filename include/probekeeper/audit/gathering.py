"""Gathers what can be known of a list's rows: today's pages, the pages at listing, testimony, dates and https."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from typing import Any

from sqlalchemy import Row, select

from probekeeper.audit.abandonment import DatedPage, Silence, find_silences
from probekeeper.audit.findings import is_suspect, is_unregistered
from probekeeper.audit.languages import page_languages
from probekeeper.audit.records import AuditedRow, PageAtListing, TodaysPage
from probekeeper.audit.subjects import SubjectReader
from probekeeper.curation.listed import earlier_cases, load_listed
from probekeeper.lists.countries import list_country
from probekeeper.lists.dates import iso_day
from probekeeper.meaning.encoder import WholeEncoder
from probekeeper.meaning.extract import extract_page
from probekeeper.meaning.tools import Tools
from probekeeper.progress import progress
from probekeeper.reading.fingerprint import are_near_duplicates
from probekeeper.services.reply_cache import ReplyCache
from probekeeper.store.database import batches
from probekeeper.store.objects import MissingObjectError
from probekeeper.store.schema.lists import entries, is_listed, proposals
from probekeeper.store.schema.observations import captures, urls
from probekeeper.verdicts.records import ALIVE, DEAD, Flag, RuleTrait, Verdict
from probekeeper.verdicts.refreshing import load_judge
from probekeeper.visits.checking import check_urls
from probekeeper.visits.recording import Recorder
from probekeeper.visits.statuses import update_statuses
from probekeeper.visits.stored import load_located
from probekeeper.witnesses.records import Question
from probekeeper.witnesses.steps import ask_witnesses, captures_at_listing
from probekeeper.workspace import Workspace

# An audit that was cut short longer ago starts again, since its visits are no longer today's.
RESUME_WITHIN = timedelta(days=1)
_PAGES_AT_ONCE = 64


class Gatherer:
    def __init__(self, ws: Workspace, cycle: Row[Any]) -> None:
        self._ws, self._cycle = ws, cycle
        self.rows = self._load()
        # Why each witness that was down gave no answer, by its name.
        self.down: dict[str, str] = {}
        with ws.db.read() as connection:
            self._country = list_country(connection, cycle.list_name)

    def read_pages(self) -> None:
        """Reads each page, and compares it with the archive's from when it was listed."""
        ws, judge, recorder = self._ws, load_judge(self._ws), Recorder(self._ws)
        wanted = [audited for audited in self.rows if _may_be_compared(audited)]
        listings = captures_at_listing(ws, [self._question(audited) for audited in wanted])
        self.down |= listings.down
        with progress("Reading the pages", len(self.rows)) as advance:
            for audited in self.rows:
                advance(1)
                if not (audited.seen and audited.seen.fingerprint):
                    continue
                then = listings.captures.get(audited.url)
                then = then if then and then.is_baseline else None
                with suppress(MissingObjectError):
                    snapshot, categories = load_located(ws, audited.seen), [audited.row.category_code]
                    judgement, reading, _ = judge.assess(snapshot, then.baseline if then else None, categories)
                    if reading and audited.verdict in (*ALIVE, Verdict.CHANGED):
                        dated = DatedPage.of(reading, ws.now().date())
                        audited.page = TodaysPage(dated, page_languages(reading), extract_page(reading))
                    if then and then.reading:
                        day, matches = then.snapshot.captured_at.date(), judgement.has(RuleTrait.MATCHES_BASELINE)
                        audited.at_listing = PageAtListing(
                            day, then.reading.title, then.reading.language, then.link, matches
                        )
                        # Where it tells us something, it joins the URL's history, so that later cycles know it too.
                        if judgement.verdict != audited.verdict and (matches or judgement.verdict is Verdict.CHANGED):
                            recorder.add_archived(audited.row.url_id, [then.snapshot])
        recorder.flush()
        update_statuses(ws)
        read = {audited.url: audited for audited in self.rows}
        self.rows = [
            replace(new, page=old.page, at_listing=old.at_listing) for new in self._load() if (old := read.get(new.url))
        ]

    def read_subjects(self, tools: Tools) -> bool:
        """Reads the subject of each page that is not known to be the listed site. False if there is no model."""
        pages = [
            (one, one.page.extract)
            for one in self.rows
            if one.page and not (one.is_as_listed or one.has_chosen_baseline)
        ]
        if not pages:
            return True
        # The token vectors alone would call too many honest pages spam.
        if not isinstance(tools.model, WholeEncoder) or (embedder := tools.embedder) is None:
            return False
        reader = SubjectReader(embedder)
        with progress("Reading what the pages are about", len(pages)) as advance:
            for batch in batches(pages, _PAGES_AT_ONCE):
                for (audited, page), vector in zip(batch, embedder.embed_pages([p for _, p in batch]), strict=True):
                    row = audited.row
                    audited.spam = reader.spam_kind(page, vector, row.category_code)
                    audited.other_subject = reader.other_subject(page, vector, row.category_code, row.notes)
                advance(len(batch))
        return True

    def hear_witnesses(self) -> None:
        """Asks every witness about the suspects, and the registry about the rest."""
        silent = [audited for audited in self.rows if audited.verdict is Verdict.UNKNOWN and not is_suspect(audited)]
        self._ask(silent, only=("rdap",))
        self._ask([one for one in self.rows if one.verdict in ALIVE or is_suspect(one) or is_unregistered(one)])

    def find_abandoned(self, years: float) -> None:
        live = {one.url: one for one in self.rows if one.page and one.verdict is Verdict.LIVE and not is_suspect(one)}
        # Kept for this audit alone, so that it can go on where it stopped.
        cache = ReplyCache(self._ws.db, "audit-dates/1", self._ws.now, RESUME_WITHIN).drop_expired()
        keys = {url: f"{self._cycle.key} {years} {url}" for url in live}
        kept = cache.get_many(keys.values())
        pages = {url: one.page.dated for url, one in live.items() if one.page and keys[url] not in kept}
        with progress("Reading feeds and sitemaps", len(pages)) as advance:

            def keep(url: str, silence: Silence | None) -> None:
                kept[keys[url]] = [silence.since.isoformat(), *silence.sources] if silence else []
                cache.put(keys[url], kept[keys[url]])
                advance(1)

            find_silences(self._ws, pages, years, keep)
        for url, audited in live.items():
            if found := kept[keys[url]]:
                audited.silence = Silence(date.fromisoformat(found[0]), tuple(found[1:]))

    def try_https(self) -> None:
        plain = (one for one in self.rows if one.url.startswith("http:") and one.verdict is Verdict.LIVE)
        wanted = {"https" + one.url.removeprefix("http"): one for one in plain if Flag.REPAIR not in one.row.flags}
        with progress("Trying https", len(wanted)) as advance:
            for snapshot, reading, judgement, _ in check_urls(self._ws, wanted):
                advance(1)
                audited, is_secure = wanted[snapshot.url], all(hop.url.startswith("https:") for hop in snapshot.hops)
                if judgement.verdict is Verdict.LIVE and not judgement.flags and is_secure and audited.seen:
                    plain_print = int(audited.seen.fingerprint or "0", 16)
                    is_alike = reading is not None and are_near_duplicates(reading.fingerprint, plain_print)
                    if is_alike or snapshot.hops[-1].url == audited.seen.final_url:
                        audited.secure_url = snapshot.url

    def _ask(self, rows: Sequence[AuditedRow], only: Sequence[str] | None = None) -> None:
        hearing = ask_witnesses(self._ws, [self._question(audited) for audited in rows], only=only)
        self.down |= hearing.down
        for audited in rows:
            audited.testimony = hearing.testimonies[audited.url]

    def _question(self, audited: AuditedRow) -> Question:
        row, seen = audited.row, audited.seen
        assert seen
        is_taken_over = is_suspect(audited) and audited.verdict not in DEAD
        return Question(
            row.url,
            audited.listed_on,
            (self._country,) if self._country else (),
            Verdict.CHANGED if is_taken_over else audited.verdict,
            seen.rule,
            (row.category_code,),
            last_alive=row.last_good_at.date() if row.last_good_at and not is_taken_over else None,
            visited_on=seen.captured_at.date(),
        )

    def _load(self) -> list[AuditedRow]:
        name = self._cycle.list_name
        query = (
            select(urls.c.url, urls.c.baseline_from, entries.c.date_added, captures)
            .select_from(entries.join(urls).outerjoin(captures, captures.c.id == urls.c.last_capture_id))
            .where(entries.c.list_name == name, is_listed)
        )
        with self._ws.db.read() as connection:
            latest = {found.url: found for found in connection.execute(query)}
            listed = load_listed(connection, name)
            cases = earlier_cases(connection, proposals.c.list_name == name)
            earlier = connection.execute(select(proposals).where(proposals.c.list_name == name)).all()
        rows = {}
        for row in listed:
            if found := latest.get(row.url):
                seen = found if found.captured_at and found.captured_at >= self._cycle.started_at else None
                rows[row.url] = AuditedRow(row, iso_day(found.date_added), seen, found.baseline_from is not None)
        for (url, _), case in cases.items():
            if audited := rows.get(url):
                audited.cases.append(case)
        for proposal in earlier:
            if audited := rows.get(proposal.url):
                audited.earlier.append(proposal)
        return list(rows.values())


def _may_be_compared(audited: AuditedRow) -> bool:
    """Tells whether the visit showed a page that the one at listing could speak for or against."""
    seen = audited.seen
    if seen is None or not seen.fingerprint or audited.has_chosen_baseline:
        return False
    return audited.verdict in ALIVE | DEAD or seen.rule.startswith("identity.")
