"""Weighs a 404 or 410 against the page that came with it. Some sites send their real pages under that status."""

from dataclasses import replace

from probekeeper.capture.snapshot import FollowUp, Snapshot
from probekeeper.reading.page import read_snapshot
from probekeeper.reading.record import Reading
from probekeeper.verdicts.kinds import Finding, PageKind
from probekeeper.verdicts.pages.cues import APP_ROOT, SOME_PROSE, prose_in
from probekeeper.verdicts.pages.messages import says_not_found
from probekeeper.verdicts.pages.phrases import size_of
from probekeeper.verdicts.paths import is_front_page
from probekeeper.verdicts.records import Judgement, Verdict
from probekeeper.verdicts.siblings import have_same_labels

_SHELLS = (PageKind.SCRIPT_ONLY, PageKind.FORWARDING, PageKind.FRAME)
_OWN_TEXT = 200


def weigh_missing(gone: Judgement, snapshot: Snapshot, reading: Reading | None, finding: Finding | None) -> Judgement:
    """Returns `gone`, unless a visitor would see a page of the site's own, or might."""
    status = gone.evidence["status"]
    if reading is None or finding is None:
        # Download scripts may send their file under the status of the page that runs them.
        if snapshot.final and snapshot.final.body.startswith(b"%PDF-"):
            reason = f"The server answers {status}, but with a document."
            return Judgement(Verdict.UNKNOWN, "http.contradicted", reason, gone.evidence)
        return gone
    if finding.kind in _SHELLS and not snapshot.facts.get("rendered"):
        if APP_ROOT.search(reading.html):
            reason = f"The server answers {status}, but with an app that only a browser can show."
            gone = Judgement(Verdict.UNKNOWN, "http.app_shell", reason, gone.evidence)
        return replace(gone, wants=frozenset({FollowUp.RENDER}))
    if finding.kind is not PageKind.CONTENT or size_of(reading.text) < _OWN_TEXT:
        return gone
    sibling = snapshot.follow_ups.get(FollowUp.SIBLING)
    if sibling is None:
        return replace(gone, wants=frozenset({FollowUp.SIBLING}))
    if sibling.final is None or sibling.final.status == 429 or sibling.final.status >= 500:
        reason = f"The server answers {status} with a full page, and a made-up path got no answer to compare it with."
        return Judgement(Verdict.UNKNOWN, "http.unconfirmed", reason, gone.evidence)
    is_alike = _is_error_page(reading, read_snapshot(sibling))
    compared = {"url": sibling.final.url, "status": sibling.final.status, "alike": is_alike}
    evidence = {**gone.evidence, "sibling": compared}
    if is_alike and is_front_page(snapshot.url) and (sibling.final.url == reading.url or _reads_as_a_site(reading)):
        reason = f"The server answers {status} for every path, but with a full home page."
        return Judgement(Verdict.UNKNOWN, "http.unconfirmed", reason, evidence)
    if is_alike:
        return replace(gone, evidence=evidence)
    reason = f"The server answers {status}, but with a full page, unlike the one that a made-up path gets."
    return Judgement(Verdict.UNKNOWN, "http.contradicted", reason, evidence)


def _reads_as_a_site(page: Reading) -> bool:
    """Tells whether it has paragraphs, and no word of a missing page."""
    lines = [page.title, *page.text.splitlines()]
    return prose_in(lines) >= SOME_PROSE and not any("404" in line or says_not_found(line) for line in lines)


def _is_error_page(page: Reading, sibling: Reading | None) -> bool:
    """Tells whether the page is the sibling's template, or another with as little of its own."""
    theirs = set(sibling.text.splitlines() if sibling else ())
    # A home page may be all links. On other pages they are menus, which a server's plain error page lacks.
    linked = set() if is_front_page(page.url) else {word for _, text in page.anchors for word in text.split()}
    own = [line for line in page.text.splitlines() if line not in theirs and not linked.issuperset(line.split())]
    if sum(map(size_of, own)) < _OWN_TEXT or any(map(says_not_found, [*page.headings[:2], *own[:3]])):
        return True
    if sibling is None or not have_same_labels(page, sibling):
        return False
    # An error page may offer other stories each time, but its message stays. Some sites label all pages alike.
    return any(map(says_not_found, page.text.splitlines())) or not any(map(says_not_found, theirs))
