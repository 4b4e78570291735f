"""Weighs a page's signatures against how much else it holds. The more it holds, the more it takes."""

from collections.abc import Mapping
from typing import NamedTuple

from probekeeper.verdicts.kinds import Finding, PageKind, verdict_of
from probekeeper.verdicts.pages.cues import MAX_SEARCHED_SIZE, SMALL, SOME_PROSE, Cues, Place
from probekeeper.verdicts.pages.phrases import HOST
from probekeeper.verdicts.records import DEAD

# In a tie the earlier kind wins, so no evidence comes before death.
_KINDS = (
    PageKind.CHALLENGE,
    PageKind.DENIED,
    PageKind.FILTER,
    PageKind.MAINTENANCE,
    PageKind.ERROR,
    PageKind.CONSENT,
    PageKind.LOGIN,
    PageKind.SEIZED,
    PageKind.SUSPENDED,
    PageKind.PARKED,
    PageKind.DEFAULT,
    PageKind.COMING_SOON,
    PageKind.NOT_FOUND,
)
_NEVER = 100
ARTICLE_PROSE = 900


class Match(NamedTuple):
    finding: Finding
    # How far the score lies above what this page needed; negative if it fell short.
    margin: int
    # The title, a heading or the markup says so outright, or the first words of a bare page do.
    is_outright: bool


def best_match(cues: Cues) -> Match | None:
    """The kind that the signatures speak for most strongly, if they speak for any."""
    scores = {kind: score for kind in _KINDS if kind in cues.found and (score := _score(kind, cues.found[kind]))}
    if _is_error_about_a_missing_part(cues):
        scores.pop(PageKind.NOT_FOUND, None)
    if not scores:
        return None
    margins = {kind: score - _needed(kind, cues) for kind, score in scores.items()}
    proven = {kind: score for kind, score in scores.items() if margins[kind] >= 0}
    kind = _choose(proven, cues) if proven else max(margins, key=margins.__getitem__)
    places = {str(place): sorted(key.strip() for key in keys)[:5] for place, keys in cues.found[kind].items() if keys}
    evidence = {"signatures": places, "score": scores[kind], "text_size": cues.size, "prose": cues.prose}
    return Match(Finding(kind, evidence), margins[kind], _is_outright(kind, cues))


def _is_error_about_a_missing_part(cues: Cues) -> bool:
    """As in "500 - View not found"."""
    titled = {kind: places.get(Place.TITLE, ()) for kind, places in cues.found.items()}
    says_404 = any("404" in key for key in titled.get(PageKind.NOT_FOUND, ()))
    return bool(titled.get(PageKind.ERROR) or titled.get(PageKind.DENIED)) and not says_404


def _is_outright(kind: PageKind, cues: Cues) -> bool:
    places = cues.found[kind].keys()
    if places & {Place.TITLE, Place.MARKUP} or (Place.HEADING in places and cues.prose < SOME_PROSE):
        return True
    # A working site may well announce its successor.
    if kind in cues.declared and kind is not PageKind.COMING_SOON and cues.size <= 500 and not cues.has_own_subject:
        return True
    return Place.IN_TITLE in places and (cues.prose < SOME_PROSE if kind is PageKind.NOT_FOUND else cues.size < 30)


def _names_itself(found: Mapping[Place, set[str]]) -> bool:
    return any(HOST in key for place in (Place.TITLE, Place.HEADING) for key in found.get(place, ()))


def _score(kind: PageKind, found: Mapping[Place, set[str]]) -> int:
    title = 4 if Place.TITLE in found else (2 + (kind is PageKind.NOT_FOUND)) * (Place.IN_TITLE in found)
    phrases = len({*found.get(Place.OPENING, ()), *found.get(Place.TEXT, ())})
    text = min(phrases, 4) + (Place.OPENING in found)
    # A heading is part of the text, so it is not counted twice.
    body = max(text + 1, 3) if Place.HEADING in found else text
    markup = (2 if kind is PageKind.NOT_FOUND else 5) * (Place.MARKUP in found) or 2 * (Place.SOURCE in found)
    landers = len(found.get(Place.LANDER, ()))
    score = title + body + markup + 2 * _names_itself(found) + (landers and 2 + min(landers, 2))
    support = (len(found.get(Place.HINT, ())) >= 3) + min(len(found.get(Place.AUTHORITY, ())), 2)
    return score and score + support


def _needed(kind: PageKind, cues: Cues) -> int:
    # In "Page not found | Why Web Design", the words of a discussion are only the site's name.
    is_titled = Place.TITLE in cues.found[kind]
    has_room = cues.prose >= ARTICLE_PROSE if is_titled else cues.prose or cues.size > 200 or cues.has_own_pages
    if cues.discusses and has_room and Place.MARKUP not in cues.found[kind]:
        # The stock pages of filters and firewalls explain themselves too, but link to nothing of the site's.
        return 7 if cues.own_links <= 1 and verdict_of(kind) not in DEAD else _NEVER
    if kind is PageKind.NOT_FOUND:
        # Sites dress their not-found page in all their navigation.
        if cues.prose >= ARTICLE_PROSE:
            return 5 if cues.prose < 3 * ARTICLE_PROSE and Place.TITLE in cues.found[kind] else _NEVER
        if cues.size <= 500:
            return 2 + 2 * cues.has_own_subject
        if Place.IN_TITLE in cues.found[kind] and cues.prose < SOME_PROSE:
            return 3
        # A real page may hold a hidden or quoted message, but hardly in its title.
        return 4 if cues.found[kind].keys() & {Place.TITLE, Place.IN_TITLE} else 4 if cues.size <= SMALL else 6
    is_only_worded = not cues.found[kind].keys() & {Place.TITLE, Place.HEADING, Place.MARKUP}
    if kind is PageKind.CHALLENGE and is_only_worded and cues.fields > 1:
        # Any form may end in a captcha.
        return _NEVER
    if kind is PageKind.PARKED and cues.offers_itself:
        # A marketplace's sales page can be long, but no real site is titled "HOST is for sale".
        return 6 if cues.size > SMALL or Place.TITLE in cues.found[kind] else 5
    if cues.size > MAX_SEARCHED_SIZE:
        # A wall may carry a long puzzle or stack trace as its text.
        return 4 if verdict_of(kind) not in DEAD and cues.own_links <= 1 and cues.prose < ARTICLE_PROSE else _NEVER
    if cues.prose >= ARTICLE_PROSE and cues.own_links > 20:
        # Only a marketplace, or a server's manual, says so much and links to so much.
        is_declared = cues.found[kind].keys() & {Place.TITLE, Place.MARKUP}
        return (
            {PageKind.PARKED: 6, PageKind.DEFAULT: 9, PageKind.FILTER: 9}.get(kind, _NEVER) if is_declared else _NEVER
        )
    if cues.size <= 500 and cues.own_links <= 8:
        # A stand-in leads to no pages of the site's, so on one that does a loose word or two is not enough.
        if verdict_of(kind) in DEAD and kind not in cues.worded and cues.has_own_pages:
            return 4
        return 2 + cues.has_own_subject * (2 if kind is PageKind.FILTER else verdict_of(kind) in DEAD)
    if cues.size <= SMALL and cues.own_links <= 20:
        return 3 + (kind in (PageKind.COMING_SOON, PageKind.LOGIN, PageKind.CONSENT)) * (
            1 if cues.own_links <= 8 else 5
        )
    if kind in (PageKind.PARKED, PageKind.DEFAULT, PageKind.FILTER, PageKind.SEIZED, PageKind.SUSPENDED):
        return 4 if cues.own_links <= 5 else 5 if kind is PageKind.PARKED else 6
    # Bot managers put their scripts into real pages too.
    return 4 if cues.own_links <= 5 and Place.MARKUP not in cues.found[kind] else 7


def _has_filter_phrase(cues: Cues) -> bool:
    """More than the word "blocked", which any server may use: a filter's own wording, or its grounds."""
    places = cues.found.get(PageKind.FILTER, {})
    return PageKind.FILTER in cues.worded or len(places.get(Place.AUTHORITY, ())) >= 2


def _choose(proven: dict[PageKind, int], cues: Cues) -> PageKind:
    """Several kinds may be proven: "Site not found" is also "not found", and a block page also denies access."""
    kind = max(proven, key=proven.__getitem__)
    if kind in (PageKind.DENIED, PageKind.FILTER) and proven.keys() >= {PageKind.DENIED, PageKind.FILTER}:
        # "Blocked in your country" is the site's own choice, unless the page names who else made it.
        ours, theirs = cues.found[PageKind.DENIED].keys(), cues.found[PageKind.FILTER].keys()
        if theirs & {Place.AUTHORITY, Place.MARKUP}:
            return PageKind.FILTER
        is_own_refusal = Place.OPENING in ours or (Place.TITLE in ours and not _has_filter_phrase(cues))
        return PageKind.DENIED if is_own_refusal and PageKind.FILTER not in cues.declared else PageKind.FILTER
    if kind is PageKind.DENIED and _has_filter_phrase(cues) and Place.OPENING not in cues.found[kind]:
        return PageKind.FILTER
    if kind is PageKind.FILTER and PageKind.SUSPENDED in cues.worded and proven.keys() == {kind, PageKind.SUSPENDED}:
        # A host "blocks" the sites of those who have not paid.
        return kind if cues.found[kind].keys() & {Place.AUTHORITY, Place.MARKUP} else PageKind.SUSPENDED
    if kind is PageKind.CHALLENGE and PageKind.SUSPENDED in cues.declared and Place.MARKUP not in cues.found[kind]:
        return PageKind.SUSPENDED
    if kind in (PageKind.ERROR, PageKind.NOT_FOUND) and proven.get(PageKind.FILTER, 0) >= 3:
        return PageKind.FILTER
    if kind in (PageKind.FILTER, PageKind.SUSPENDED, PageKind.PARKED) and PageKind.SEIZED in proven:
        return PageKind.SEIZED
    if kind is PageKind.COMING_SOON and PageKind.MAINTENANCE in proven:
        return PageKind.MAINTENANCE
    if kind is PageKind.NOT_FOUND:
        specific = (PageKind.CHALLENGE, PageKind.SEIZED, PageKind.SUSPENDED, PageKind.PARKED, PageKind.DEFAULT)
        return next((other for other in specific if proven.get(other, 0) >= 3), kind)
    if kind is PageKind.COMING_SOON and PageKind.PARKED in proven:
        return PageKind.PARKED
    return kind
