"""Turns what an audit knows of a row into a proposal. It makes at most one for each row."""

import zlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from datetime import date
from typing import Any

from probekeeper.audit.records import AuditedRow
from probekeeper.categories import CATEGORIES
from probekeeper.curation.listed import Case
from probekeeper.curation.proposals import ABANDONED, AUDITED, Action, Concern, Draft, State, Strength
from probekeeper.curation.upkeep import says_kept_on_purpose
from probekeeper.history.status import Status
from probekeeper.meaning.gist import language_name
from probekeeper.urls import spelling_key
from probekeeper.verdicts.records import ALIVE, DEAD, Flag, RuleTrait, Verdict

_PROXY_FAILURES = (502, 503, 504)
_GROUNDS_JOINED_BY = ", "


def is_suspect(audited: AuditedRow) -> bool:
    """Tells whether today's visit found the site dead or taken over."""
    return audited.verdict in DEAD or is_spam(audited)


def is_spam(audited: AuditedRow) -> bool:
    if audited.seen and Flag.SPAM in audited.seen.flags.split():
        return True
    return bool(audited.spam) and not (audited.is_as_listed or audited.has_chosen_baseline)


def is_unregistered(audited: AuditedRow) -> bool:
    """Tells whether we got no answer, and the registry explains why. A proxy hides that a name is gone."""
    seen, testimony = audited.seen, audited.testimony
    if not (seen and testimony and audited.verdict is Verdict.UNKNOWN) or RuleTrait.WALL.covers(seen.rule):
        return False
    return (seen.http_status is None or seen.http_status in _PROXY_FAILURES) and "rdap" in testimony.confirmed_by


def reason_to_leave(audited: AuditedRow) -> str | None:
    """Says why a row that looks dead is not proposed for retirement."""
    if audited.row.pinned:
        return "It is pinned."
    if says_kept_on_purpose(audited.row.notes) and not _rejected(audited, Action.PIN):
        return "Its notes say that it is kept on purpose."
    if audited.testimony and audited.testimony.says_alive:
        return sentence("A witness says that it is alive", audited.testimony.sentence)
    return None


def retirement(audited: AuditedRow) -> Draft:
    row, seen, testimony = audited.row, audited.seen, audited.testimony
    assert seen and testimony
    details: dict[str, Any] = {
        "strength": Strength(testimony.strength),
        "score": 0.5 + 0.4 * bool(testimony.confirmed_by),
    }
    evidence = {"first_sight": True, "verdict": seen.verdict}
    ours = seen.reason
    if seen.verdict == Verdict.CHANGED and audited.at_listing:
        ours = f"The page is unlike the site that was archived on {audited.at_listing.day}, around its listing"
        ours += ", and looks like spam" * is_spam(audited)
    if Flag.SPAM in row.flags and row.status is not Status.DEAD:
        details |= {"grounds": "spam", "concern": Concern.SPAM}
    elif audited.verdict in ALIVE:
        details |= {"grounds": "spam", "concern": Concern.SPAM}
        ours = f"The page reads as {audited.spam} spam, which its category {row.category_code} does not suggest"
        evidence["spam_page"] = {"fingerprint": seen.fingerprint, "title_hash": zlib.crc32((seen.title or "").encode())}
    else:
        details |= _case(audited).draft_fields
        evidence["strikes"] = [seen.captured_at.isoformat()]
    # The registry's word says all that a missing name does.
    is_said = "rdap" in testimony.confirmed_by and seen.rule == "dns.no_such_name"
    reason = sentence("" if is_said else ours, testimony.sentence)
    return row.draft(Action.RETIRE, reason, evidence=evidence, **details)


def witnessed_move(draft: Draft, audited: AuditedRow) -> Draft:
    """Adds what the witnesses said to a move. The archive confirms it if the new address shows the listed site."""
    testimony, then = audited.testimony, audited.at_listing
    if draft.action != Action.MOVE or testimony is None:
        return draft
    if then and then.matches:
        ours = f"It redirects to another domain, which shows the site that was archived on {then.day}"
        return replace(draft, reason=sentence(ours, testimony.sentence), strength=Strength.CONFIRMED)
    return replace(draft, reason=sentence(draft.reason, testimony.sentence))


def global_duplicate(audited: AuditedRow, global_urls: Mapping[str, str]) -> Draft | None:
    """`global_urls` are the global list's, by spelling key."""
    twin = global_urls.get(spelling_key(audited.url))
    if twin is None or audited.row.pinned:
        return None
    spelt = "" if twin == audited.url else f" as {twin}"
    reason = f"It is on the global list too{spelt}, which every probe tests."
    return audited.row.draft(Action.MERGE, reason, evidence={"global_twin": twin})


def inspection(audited: AuditedRow, languages: Collection[str]) -> Draft | None:
    """Asks about a live row's doubts, except those that a curator has already answered."""
    answered = {part for one in _rejected(audited, Action.INSPECT) for part in one.grounds.split(_GROUNDS_JOINED_BY)}
    doubts = {grounds: text for grounds, text in _doubts(audited, languages) if grounds not in answered}
    if not doubts or audited.row.pinned:
        return None
    evidence = {"suggested_category": audited.other_subject} if audited.other_subject in CATEGORIES else {}
    grounds, score = _GROUNDS_JOINED_BY.join(doubts), min(0.3 * len(doubts), 1)
    return audited.row.draft(
        Action.INSPECT, sentence(*doubts.values()), grounds=grounds, evidence=evidence, score=score
    )


def upgrade(audited: AuditedRow) -> Draft | None:
    if audited.secure_url is None or audited.row.pinned:
        return None
    return audited.row.draft(
        Action.REPAIR,
        "The same page answers over https.",
        target=audited.secure_url,
        evidence={"upgrade": True},
        score=0.1,
    )


def with_evidence(draft: Draft, audited: AuditedRow, today: date) -> Draft:
    evidence = {**draft.evidence, AUDITED: today.isoformat()}
    if audited.testimony:
        evidence["witnesses"] = audited.testimony.to_json()
    if then := audited.at_listing:
        evidence["at_listing"] = {"day": then.day.isoformat(), "link": then.link}
    return replace(draft, evidence=evidence)


def has_shed_spam(audited: AuditedRow) -> bool:
    """Tells whether the page differs only from spam that an earlier audit found. The real site may be back."""
    was_spam = any("spam_page" in (one.evidence or {}) and one.state != State.REJECTED for one in audited.earlier)
    return was_spam and audited.verdict is Verdict.CHANGED and not (is_spam(audited) or audited.at_listing)


def sentence(*parts: str) -> str:
    first, *others = (piece for part in parts for piece in part.removesuffix(".").split(". ") if piece)
    return "; ".join([first, *(part if part[:2].isupper() else part[0].lower() + part[1:] for part in others)]) + "."


def _doubts(audited: AuditedRow, languages: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yields each doubt's grounds, and its words."""
    row, then = audited.row, audited.at_listing
    if has_shed_spam(audited):
        yield "no longer spam", "It showed spam, and now shows another page, which may be the listed site"
    if audited.testimony and (day := audited.testimony.registered_anew):
        yield f"registered anew {day}", f"Registered anew on {day}, after it was listed, says the registry"
    if subject := audited.other_subject:
        listed_as = f"its category {row.category_code}" + " or its notes" * bool(row.notes)
        yield (
            f"not {row.category_code}",
            f"The page is about {CATEGORIES.get(subject, subject).lower()}, unlike {listed_as}",
        )
    spoken = audited.page.languages if audited.page else ()
    if spoken and languages and set(spoken).isdisjoint(languages) and not (then and then.language in spoken):
        yield f"in {spoken[0]}", f"The page is in {language_name(spoken[0])}, which is not one of the list's languages"
    if silence := audited.silence:
        where = " and ".join(silence.sources)
        yield (
            f"{ABANDONED} {silence.since.year}",
            f"It seems abandoned: the newest date in its {where} is {silence.since}",
        )


def _case(audited: AuditedRow) -> Case:
    """Returns the case that the daily cycle would go on with, so that both keep to one proposal and one answer."""
    row = audited.row
    assert audited.seen
    status = Status.DEAD if audited.verdict in DEAD else Status.UNREACHABLE
    if row.case and row.case.status is status:
        return row.case
    lasting = (
        c for c in audited.cases if c.status is status and not (row.last_good_at and row.last_good_at > c.opened)
    )
    return next(lasting, Case(status, audited.seen.captured_at))


def _rejected(audited: AuditedRow, action: Action) -> list[Any]:
    return [one for one in audited.earlier if one.action == action and one.state == State.REJECTED]
