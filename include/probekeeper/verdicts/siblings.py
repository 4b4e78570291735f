"""Soft 404s on deep links, after Bar-Yossef et al.: does a made-up path get the same answer?"""

from dataclasses import replace
from urllib.parse import unquote, urlsplit

from probekeeper.capture.snapshot import Response
from probekeeper.reading.record import Reading
from probekeeper.reading.words import split_words
from probekeeper.verdicts.kinds import Finding, PageKind
from probekeeper.verdicts.pages.scores import ARTICLE_PROSE

_ALIKE = 0.8
_THIN_TEXT = 400
# From this score on, the signatures leave no other reading of the page.
_PLAIN_SCORE = 6


def needs_sibling(reading: Reading, finding: Finding) -> bool:
    return finding.kind in (PageKind.NOT_FOUND, PageKind.DOUBTFUL) or (
        finding.kind is PageKind.CONTENT and _is_thin(reading)
    )


def unconfirmed(finding: Finding) -> Finding:
    """Doubts a not-found page that no sibling confirms, if it reads like an article or the line may be hidden."""
    is_unsure = finding.evidence.get("prose", 0) >= ARTICLE_PROSE or "tentative" in finding.evidence
    return replace(finding, kind=PageKind.DOUBTFUL) if finding.kind is PageKind.NOT_FOUND and is_unsure else finding


def _is_thin(reading: Reading) -> bool:
    """Tells whether this is too little for a real page, and no app. Apps answer every path alike."""
    return 0 < len(reading.text) < _THIN_TEXT and not reading.frames and "<script" not in reading.html.lower()


def compare_with_sibling(
    reading: Reading, finding: Finding, sibling: Response, its_reading: Reading | None, its_finding: Finding | None
) -> Finding:
    is_refused = sibling.status in (404, 410)
    is_told_apart = its_finding is None or its_finding.kind in (PageKind.CONTENT, PageKind.NOT_FOUND, PageKind.DOUBTFUL)
    if not is_refused and not (200 <= sibling.status < 300 and is_told_apart):
        return unconfirmed(finding)
    is_alike = its_reading is not None and _are_alike(reading, its_reading)
    evidence = {**finding.evidence, "sibling": {"url": sibling.url, "status": sibling.status, "alike": is_alike}}
    # Both may have been sent to one real page, such as a chooser of languages.
    if is_alike and (finding.kind is PageKind.NOT_FOUND or (sibling.url != reading.url and _is_thin(reading))):
        return Finding(PageKind.NOT_FOUND, evidence)
    if is_alike:
        return replace(finding, evidence=evidence)
    if finding.kind is PageKind.CONTENT or finding.evidence.get("prose", 0) >= _THIN_TEXT:
        return Finding(PageKind.CONTENT, evidence)
    # The site answers otherwise for what it lacks. Some programs still say "no such item" in a page of their own.
    if len(reading.text) >= _THIN_TEXT and finding.evidence.get("score", 0) < _PLAIN_SCORE:
        return Finding(PageKind.CONTENT, evidence)
    return Finding(PageKind.DOUBTFUL, evidence)


def have_same_labels(page: Reading, sibling: Reading) -> bool:
    """Tells whether the titles and the main headings are the same."""
    echoed = _echoed(page, sibling)
    labels = (" ".join((one.title, *one.document.texts("h1", 2))).replace(".", " ") for one in (page, sibling))
    ours, theirs = (set(split_words(label)) - echoed for label in labels)
    return ours == theirs


def _echoed(*pages: Reading) -> set[str]:
    """Not-found pages often repeat the path that was asked for."""
    return {word for one in pages for word in split_words(unquote(urlsplit(one.url).path).replace(".", " "))}


def _are_alike(page: Reading, sibling: Reading) -> bool:
    echoed = _echoed(page, sibling)
    ours, theirs = ({word for word in one.words if word.partition(".")[0] not in echoed} for one in (page, sibling))
    return len(ours & theirs) >= _ALIKE * len(ours | theirs)
