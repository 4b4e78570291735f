"""Messages amid a site's menus, weighed by where they stand and by how little else the page has of its own."""

import re

from probekeeper.verdicts.kinds import Finding, PageKind
from probekeeper.verdicts.pages.cues import (
    MAX_SEARCHED_SIZE,
    SMALL,
    SOME_PROSE,
    Cues,
    Place,
    prose_in,
    statements_in,
    unmasked,
)
from probekeeper.verdicts.pages.phrases import plain, size_of
from probekeeper.verdicts.pages.scores import ARTICLE_PROSE
from probekeeper.verdicts.paths import is_front_page
from probekeeper.verdicts.signatures import find_phrases, phrases_of

_SENTENCE_END = re.compile(r"(?<=[.!?؟])\s+|(?<=[。！？])")
_CODE = re.compile(r"(?<![\w(.,/-])404(?![\w)%]|[.,/ -]+\d)")
_BARE_CODE = re.compile(r"404\s*(?:$|[.:!|–—-]\s|!$)")
_LONGEST_MESSAGE = 240
_LEAD = 150
_SHORT_REFUSAL = 600
_LONGEST_MENUS = 30_000
_MOST_OWN_TEXT = 2500
_ENOUGH_SIGNS = 3
_WALLS = (PageKind.CHALLENGE, PageKind.DENIED, PageKind.ERROR)


def find_lost_message(cues: Cues) -> Finding | None:
    """A not-found message. With too few signs beside it, the finding is tentative and waits for a sibling."""
    if not _may_be_lost(cues):
        return None
    reading, own = cues.reading, own_lines(cues)
    size = sum(map(size_of, own))
    if size > (SOME_PROSE if _is_headline(cues) else _MOST_OWN_TEXT):
        return None
    messages = _messages(cues, own)
    # The search for the main text may have left the message out.
    rest = [*reading.headings[:3], reading.text if cues.has_words_of(PageKind.NOT_FOUND) else ""]
    stray = [] if messages else _messages(cues, _without_links(cues, "\n".join(rest)))
    if not messages and not stray:
        return None
    message = (messages or stray)[0]
    signs = _signs(cues, own, messages) if messages else {"heading": message in reading.headings}
    shown = [sign for sign, holds in {**signs, "alone": size < SOME_PROSE}.items() if holds]
    evidence = {"message": message[:200], "signs": shown, "text_size": cues.size, "prose": cues.prose}
    is_worded = any(map(says_not_found, messages or stray))
    doubts = cues.has_own_subject + (not is_worded) + (prose_in(own) >= SOME_PROSE)
    is_borne_out = not _has_usual_title(cues) and cues.prose < SOME_PROSE and not doubts
    if is_borne_out or len(shown) >= _ENOUGH_SIGNS + doubts:
        return Finding(PageKind.NOT_FOUND, evidence)
    if len(shown) <= doubts + cues.has_own_subject or (size >= SMALL and "heading" not in shown):
        return None
    # A home page has no sibling to settle it.
    kind = PageKind.DOUBTFUL if is_front_page(reading.url) else PageKind.NOT_FOUND
    return Finding(kind, {**evidence, "tentative": True})


def _may_be_lost(cues: Cues) -> bool:
    # A home page that keeps its own title shows that the site is there.
    if cues.discusses or (_has_usual_title(cues) and is_front_page(cues.reading.url)):
        return False
    if PageKind.NOT_FOUND in cues.found:
        return cues.size <= _LONGEST_MENUS and cues.prose < _MOST_OWN_TEXT
    # The text of so long a page has not been searched.
    return MAX_SEARCHED_SIZE < cues.size <= _LONGEST_MENUS and cues.prose < ARTICLE_PROSE


def _has_usual_title(cues: Cues) -> bool:
    return bool(cues.reading.title) and not cues.is_title_amiss


def _is_headline(cues: Cues) -> bool:
    """As in "File not found after the upgrade": the words are the subject of a story or a question."""
    places = cues.found.get(PageKind.NOT_FOUND, {})
    return Place.IN_TITLE in places and Place.TITLE not in places


def _messages(cues: Cues, lines: list[str]) -> list[str]:
    messages = [line for line in lines if _BARE_CODE.match(line) or says_not_found(line)]
    hidden = cues.hidden_text if messages else ""
    return [line for line in messages if line not in hidden or cues.reading.text.count(line) > hidden.count(line)]


def _signs(cues: Cues, own: list[str], messages: list[str]) -> dict[str, bool]:
    # A heading may be broken over several lines.
    headings = [line for line in own if any(line in heading for heading in cues.reading.headings)]
    at = own.index(messages[0])
    nearby = [line for line in own[max(at - 1, 0) : at + 4] if size_of(line) < _LONGEST_MESSAGE]
    worded = {line for line in nearby if says_not_found(line)}
    advice = find_phrases(plain(" ".join(line for line in nearby if line not in messages)))
    return {
        "heading": any(line in headings for line in messages),
        "first": sum(map(size_of, own[:at])) < _LEAD and sum(map(size_of, own)) < SMALL,
        "code": bool(worded) and any(map(_CODE.search, nearby)),
        "advice": len(worded) > 1 or any((hit.subject, hit.role) == ("not_found", "hint") for hit in advice),
        "apology": any(map(_is_apology, [*cues.reading.headings[:3], *cues.title_parts])),
    }


def find_trouble(cues: Cues) -> Finding | None:
    """A page with little to say, whose title or heading admits to trouble. It retires nothing, so one sign will do."""
    if cues.discusses or cues.prose >= ARTICLE_PROSE or cues.size > _LONGEST_MENUS:
        return None
    reading, evidence = cues.reading, {"text_size": cues.size, "prose": cues.prose}
    for kind in _WALLS:
        places = cues.found.get(kind, {})
        if Place.TITLE in places and (Place.HEADING in places or cues.prose < SOME_PROSE):
            return Finding(kind, evidence)
    if is_front_page(reading.url) and (cues.has_own_pages or cues.size > SMALL):
        return None
    labels = [*reading.document.texts("h1", 1), *cues.title_parts]
    if any(map(_is_apology, labels)) and own_size(cues) < SMALL:
        return Finding(PageKind.ERROR, evidence)
    # The labels and warnings of a form use all these words.
    if cues.fields > (cues.size > _SHORT_REFUSAL):
        return None
    if any(map(cues.has_words_of, _WALLS)) and own_size(cues) < SOME_PROSE:
        said = {hit.subject for hit in statements_in(find_phrases(plain(reading.main_text)))}
        if wall := next((kind for kind in _WALLS if kind in said), None):
            return Finding(wall, evidence)
    if cues.size > _SHORT_REFUSAL:
        return None
    labels += reading.text.splitlines()[:1] if cues.own_links <= 1 else ()
    hits = [hit for label in labels if not label.endswith("?") for hit in unmasked(find_phrases(plain(label)))]
    if any(hit.subject == "discussion" for hit in hits):
        return None
    if any(hit.subject == "refusal" for hit in hits):
        return Finding(PageKind.DENIED, evidence)
    return Finding(PageKind.ERROR, evidence) if any(hit.subject == "mishap" and not hit.start for hit in hits) else None


def refuses_our_place(plain_text: str) -> bool:
    """Whether the text turns away a country, or the users of a VPN."""
    return any(key in plain_text for key in phrases_of("denied place"))


def own_size(cues: Cues) -> int:
    return sum(map(size_of, own_lines(cues)))


def own_lines(cues: Cues) -> list[str]:
    """The text without menus, footers and links."""
    return _without_links(cues, cues.reading.main_text)


def _without_links(cues: Cues, text: str) -> list[str]:
    reading = cues.reading
    # A breadcrumb may link to the page itself, in the words of its main heading.
    linked = {text for _, text in reading.anchors} - set(reading.document.texts("h1"))
    return [line for line in (text or reading.text).splitlines() if line not in linked]


def says_not_found(line: str) -> bool:
    return size_of(line) >= 8 and any(
        hit.subject == "not_found"
        for sentence in _SENTENCE_END.split(line)[:3]
        if size_of(sentence) < _LONGEST_MESSAGE and not sentence.endswith(("?", "？", "؟"))
        for hit in statements_in(find_phrases(plain(sentence)))
    )


def _is_apology(label: str) -> bool:
    """As in "Oops!" or "System error"."""
    words = plain(label)
    is_short = len(words.split()) <= 3 and size_of(words) <= 24
    return is_short and any(hit.subject == "mishap" for hit in find_phrases(words))
