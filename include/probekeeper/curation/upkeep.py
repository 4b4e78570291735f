"""The proposals that a list's rows call for, short of death: danger, moves, repairs, revivals, duplicates and pins."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from urllib.parse import urljoin

from probekeeper.curation.listed import ListedRow
from probekeeper.curation.proposals import Action, Concern, Draft
from probekeeper.curation.retirement import testified
from probekeeper.curation.safety import Safety
from probekeeper.history.status import Status
from probekeeper.platforms import is_shared_platform
from probekeeper.urls import host_of, site_of
from probekeeper.verdicts.records import DEAD, Flag, RuleTrait, Verdict
from probekeeper.witnesses.testimony import Testimony

_DEAD = (
    r"\b(?:dead|down|defunct|offline|inactive|expired|parked|closed|shut ?down|404|for sale|"
    r"no longer \w+|not (?:active|available|working|online|accessible|updated)|does ?n[o']t (?:work|exist))\b"
)
_KEEP = r"\b(?:keep|keeping|kept|retain(?:ed|ing)?|leav(?:e|ing) it|left (?:it )?(?:on|in|here))\b"
_PURPOSE = "(?:on purpose|deliberately|intentionally|(?:the|this) list|monitoring|for control|in case)"
_STILL_BLOCKED = r"\b(?:but|still|yet|though|however)\b[^.]{0,40}\b(?:blocked|censored|filtered)\b"
_KEPT_ON_PURPOSE = re.compile(
    r"\b(?:do not|don't|never) (?:remove|delete)\b"
    rf"|{_KEEP}[^.]{{0,40}}\b{_PURPOSE}\b"
    rf"|\b(?:deliberately|intentionally) {_KEEP}|\b(?:included|listed) (?:nonetheless|anyway|on purpose)\b"
    rf"|{_DEAD}.{{0,200}}(?:{_KEEP}|{_STILL_BLOCKED})|{_KEEP}.{{0,200}}{_DEAD}",
    re.IGNORECASE,
)
_MAX_NOTE_READ = 1000


def says_kept_on_purpose(notes: str) -> bool:
    return bool(notes and _KEPT_ON_PURPOSE.search(notes[:_MAX_NOTE_READ]))


def upkeep_drafts(rows: Sequence[ListedRow], safety: Safety, unreachable_days: float) -> Iterator[Draft]:
    for row in rows:
        if row.retired:
            yield from _revival(row, safety)
        elif danger := danger_of(row, safety):
            yield row.draft(
                Action.RETIRE,
                f"Unsafe for volunteers. {danger}",
                public_reason=f"Unsafe for volunteers. {danger_of(row, safety, public=True)}",
                grounds=f"unsafe: {danger}",
                concern=Concern.UNSAFE,
                urgent=True,
            )
        else:
            yield from _new_address(row, safety)
            if not row.pinned:
                yield from _questions(row, unreachable_days)
    yield from _merges(rows)
    yield from _home_pages(rows, safety)


def after_hearing(
    drafts: Iterable[Draft], testimonies: Mapping[str, Testimony], strangers: Collection[str]
) -> Iterator[Draft]:
    """Adds the testimony, by URL, to the drafts that take a row off or bring it back. Strangers are not restored."""
    for draft in drafts:
        if draft.action == Action.RESTORE and draft.url in strangers:
            continue
        # An unsafe URL leaves whatever anyone saw.
        is_heard = draft.action in (Action.RETIRE, Action.MOVE, Action.RESTORE) and not draft.urgent
        testimony = testimonies.get(draft.url) if is_heard else None
        heard = testified(draft, testimony)
        if draft.action == Action.RESTORE and testimony and testimony.registered_anew:
            advice = "It looks like the listed site, but check that its owner is the same."
            heard = replace(heard, reason=f"{heard.reason} {advice}", score=0.1)
        yield heard if draft.action == Action.RETIRE else replace(heard, strength=draft.strength)


def danger_of(row: ListedRow, safety: Safety, *, public: bool = False) -> str | None:
    if objection := safety.objection(row.list_name, row.url, row.category_code, public=public):
        return objection
    if Flag.UNSAFE in row.flags:
        return row.reason
    # Probes follow redirects.
    for url in row.passed:
        if objection := safety.objection(row.list_name, url, public=public):
            return f"It redirects to {host_of(url)}. {objection}"
    return None


def reason_to_restore(row: ListedRow, safety: Safety) -> str | None:
    case = row.retired_for
    if not row.retired or case is None or Flag.SPAM in row.flags or danger_of(row, safety):
        return None
    if row.status is Status.ALIVE:
        return None if row.verdict is Verdict.MOVED else "It was retired, and answers again."
    # The evidence must have changed. A stricter rule alone does not make a dead page worth listing.
    was_alive_meanwhile = case.first_strike and row.last_good_at and case.first_strike < row.last_good_at < case.opened
    if (
        case.status is Status.DEAD
        and row.status is not Status.DEAD
        and (was_alive_meanwhile or row.verdict not in DEAD)
    ):
        return "It was retired as dead, but we now know that it may not have been."
    return None


def lead_to_one_page(row: ListedRow, other: ListedRow) -> bool:
    return row.verdict is other.verdict is Verdict.LIVE and _page_of(row) == _page_of(other)


def _page_of(row: ListedRow) -> tuple[str, str]:
    return row.spelling, row.final_url.partition("#")[0]


def _revival(row: ListedRow, safety: Safety) -> Iterator[Draft]:
    if row.retired_for is None:
        return
    grounds, is_alive = f"after {row.retired_for.grounds}", row.status is Status.ALIVE
    if reason := reason_to_restore(row, safety):
        yield row.draft(
            Action.RESTORE,
            reason,
            grounds=grounds if is_alive else f"doubted {grounds}",
            score=0.5 if is_alive else 0.1,
        )
    elif is_alive and row.verdict is Verdict.MOVED and Flag.SPAM not in row.flags and not danger_of(row, safety):
        yield from _new_address(row, safety)


def _new_address(row: ListedRow, safety: Safety) -> Iterator[Draft]:
    if not row.target or row.target == row.url or safety.objection(row.list_name, row.target):
        return
    if Flag.REPAIR in row.flags:
        yield row.draft(Action.REPAIR, row.reason, target=row.target)
    elif row.verdict is Verdict.MOVED:
        yield row.draft(Action.MOVE, row.reason, target=row.target)


def _questions(row: ListedRow, unreachable_days: float) -> Iterator[Draft]:
    if says_kept_on_purpose(row.notes):
        reason, at_risk = "Its notes say that it is kept on purpose.", row.status in (Status.FAILING, Status.DEAD)
        yield row.draft(Action.PIN, reason, evidence={"list_notes": row.notes}, score=float(at_risk))
    # Once it is dead, its retirement is the question.
    if Flag.SPAM in row.flags and row.status is not Status.DEAD:
        reason = f"It may have been taken over. {row.reason}"
        yield row.draft(Action.RETIRE, reason, grounds="spam", concern=Concern.SPAM, score=0.7)
    elif row.case and row.status is Status.UNREACHABLE:
        reason = f"No evidence of life or death for {unreachable_days:g} days. It may still answer inside the country."
        yield row.draft(Action.RETIRE, reason, **row.case.draft_fields, score=0.1)
    elif Flag.DRIFT in row.flags:
        reason = "Step by step, it has come to differ from the site that was listed. Accept it, or retire it."
        yield row.draft(Action.ACCEPT, reason)


def _home_pages(rows: Sequence[ListedRow], safety: Safety) -> Iterator[Draft]:
    """Proposes the home page in place of a deep link that now leads there, so that the site is still measured."""
    lost = [row for row in rows if RuleTrait.LEADS_HOME.covers(row.rule) and row.status is Status.DEAD]
    if not lost:
        return
    covered = {site_of(host_of(row.url)) for row in rows if not (row.retired or row.status is Status.DEAD)}
    for row in lost:
        site, is_wanted = site_of(host_of(row.url)), row.retired_for is not None or not row.retired
        if is_wanted and site not in covered and not is_shared_platform(row.url) and not danger_of(row, safety):
            covered.add(site)
            reason = "The page is gone, and the list has no working row for its site, whose home page still answers."
            yield row.draft(Action.REPAIR, reason, target=urljoin(row.final_url, "/"), score=0.3)


def _merges(rows: Sequence[ListedRow]) -> Iterator[Draft]:
    """Merges spellings that end on the same page. Two that behave differently measure different things."""
    groups: defaultdict[tuple[str, str], list[ListedRow]] = defaultdict(list)
    for row in rows:
        if not row.retired and row.verdict is Verdict.LIVE:
            groups[_page_of(row)].append(row)
    for group in groups.values():
        # Probes that are given http test https too, so that spelling covers both.
        kept, *others = sorted(group, key=lambda row: (not row.pinned, not row.url.startswith("http:")))
        for row in others:
            if not row.pinned:
                yield row.draft(Action.MERGE, f"It leads to the same page as {kept.url}.", target=kept.url)
