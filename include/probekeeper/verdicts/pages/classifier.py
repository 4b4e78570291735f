"""What kind of page is it? Signatures speak first; the model checks weak matches, and never decides alone."""

from dataclasses import replace

from probekeeper.reading.record import Reading
from probekeeper.verdicts.kinds import Finding, PageKind, verdict_of
from probekeeper.verdicts.pages.cues import MAX_SEARCHED_SIZE, SMALL, SOME_PROSE, Cues, Place, gather_cues
from probekeeper.verdicts.pages.dead_ends import find_dead_end
from probekeeper.verdicts.pages.features import features_of
from probekeeper.verdicts.pages.frames import find_bare_frame, find_platform_page
from probekeeper.verdicts.pages.messages import find_lost_message, find_trouble, own_lines, own_size, refuses_our_place
from probekeeper.verdicts.pages.model import PageModel
from probekeeper.verdicts.pages.phrases import plain
from probekeeper.verdicts.pages.scores import Match, best_match
from probekeeper.verdicts.pages.shells import (
    find_bare_form,
    find_embedded_target,
    find_listing,
    find_shell,
    is_kept_hidden,
)
from probekeeper.verdicts.pages.stock import find_fresh_blog, find_hosts_page
from probekeeper.verdicts.paths import is_front_page
from probekeeper.verdicts.records import DEAD, Verdict
from probekeeper.verdicts.signatures import Signatures, find_phrases

# The probability that the model needs to confirm signatures that fell short, and to decide on hints alone.
_LIKELY, _SURE = 0.7, 0.9
_ENOUGH_HINTS = 3
_STAND_INS = (PageKind.PARKED, PageKind.DEFAULT, PageKind.SUSPENDED)
_KINDS_OF_LABEL = {
    Verdict.GONE: (PageKind.NOT_FOUND,),
    Verdict.PARKED: (PageKind.PARKED,),
    Verdict.PLACEHOLDER: (PageKind.DEFAULT, PageKind.COMING_SOON, PageKind.SUSPENDED),
    Verdict.BLOCKED: (PageKind.FILTER,),
    Verdict.UNKNOWN: (PageKind.ERROR, PageKind.CHALLENGE, PageKind.DENIED, PageKind.MAINTENANCE),
}


class PageClassifier:
    def __init__(self, signatures: Signatures, model: PageModel | None, *, reads_markup: bool = True) -> None:
        """Without a model, signatures alone decide."""
        self._signatures, self._model, self._reads_markup = signatures, model, reads_markup

    def classify(self, reading: Reading) -> Finding:
        cues = gather_cues(reading, self._signatures, self._reads_markup)
        platforms = find_platform_page(cues)
        if platforms and platforms.kind is not PageKind.FRAME:
            return platforms
        finding = self._classify(cues)
        if finding.kind is PageKind.NOT_FOUND and refuses_our_place(cues.plain_text) and _says_so_itself(cues):
            return replace(finding, kind=PageKind.DENIED)
        if finding.kind in (PageKind.CONTENT, PageKind.SCRIPT_ONLY):
            return platforms or find_bare_frame(cues) or finding
        if verdict_of(finding.kind) in DEAD and is_kept_hidden(cues, finding.kind):
            return find_shell(cues) or Finding(PageKind.CONTENT, {"hidden": str(finding.kind)})
        return finding

    def _classify(self, cues: Cues) -> Finding:
        match = best_match(cues)
        if cues.size > SMALL and match is None:
            return find_listing(cues) or _otherwise(cues)
        if shaped := find_listing(cues) or find_embedded_target(cues, self._signatures):
            return shaped
        is_modelled = self._model is not None and cues.size <= MAX_SEARCHED_SIZE
        if match and match.margin >= (0 if match.is_outright or not is_modelled else 2):
            return match.finding
        if self._model is None or not is_modelled:
            return _otherwise(cues)
        odds = self._model.probabilities(features_of(cues))
        finding = _weigh(cues, match, odds) or _otherwise(cues)
        if finding.kind is PageKind.CONTENT and _reads_as_lost(cues, odds):
            finding = Finding(PageKind.DOUBTFUL, {"text_size": cues.size})
        elif finding.kind is PageKind.CONTENT:
            finding = find_dead_end(cues, odds) or finding
        shown = {str(label): round(chance, 2) for label, chance in odds.items() if chance >= 0.05}
        return replace(finding, evidence={**finding.evidence, "model": shown})


def _says_so_itself(cues: Cues) -> bool:
    """A VPN seller's menus and advice use the words of a refusal too."""
    return own_size(cues) < SMALL and refuses_our_place(plain("\n".join(own_lines(cues))))


def _otherwise(cues: Cues) -> Finding:
    """What the page's structure shows, where its words and markup prove nothing."""
    if found := find_lost_message(cues) or find_fresh_blog(cues):
        return found
    # Titled and headed "Not found", yet as long as an essay: no evidence, and no baseline either.
    is_lost = cues.found.get(PageKind.NOT_FOUND, {}).keys() >= {Place.TITLE, Place.HEADING}
    is_stock = cues.size <= SMALL and not cues.has_own_subject and not cues.declared.isdisjoint(_STAND_INS)
    if (is_lost or is_stock or cues.offers_itself) and not cues.discusses:
        return Finding(PageKind.DOUBTFUL, {"text_size": cues.size, "prose": cues.prose})
    finders = (find_shell, find_bare_form, find_hosts_page, find_trouble)
    return next(filter(None, (find(cues) for find in finders)), Finding(PageKind.CONTENT))


def _weigh(cues: Cues, match: Match | None, odds: dict[Verdict, float]) -> Finding | None:
    is_live = odds.get(Verdict.LIVE, 0)
    if match and match.margin >= 0:
        if is_live >= (0.5 if cues.has_own_subject else _LIKELY if cues.own_links > 8 else _SURE):
            return None
        is_contested = is_live >= 0.5 and verdict_of(match.finding.kind) in DEAD
        return replace(match.finding, kind=PageKind.DOUBTFUL) if is_contested else match.finding
    label = max(odds, key=odds.__getitem__)
    if label is Verdict.LIVE or cues.discusses or cues.has_own_subject:
        return None
    # Whatever a model has learnt, it cannot call a page dead that leads to the site's other pages or has much to say.
    if label in DEAD and (cues.has_own_pages or cues.prose >= SOME_PROSE):
        return None
    is_near_miss = match is not None and match.margin >= -2 and verdict_of(match.finding.kind) is label
    if match and is_near_miss and odds[label] >= (_LIKELY if label in DEAD else 0.5):
        return match.finding
    hinted = next((kind for kind in _KINDS_OF_LABEL[label] if kind in cues.found), None)
    if hinted is None or cues.size > SMALL or (hinted is PageKind.PARKED and not _speaks_of_a_domain(cues)):
        return None
    is_supported = label not in DEAD or len(cues.found[hinted].get(Place.HINT, ())) >= _ENOUGH_HINTS
    if is_supported and odds[label] >= (_SURE if label in DEAD else _LIKELY):
        return Finding(hinted, {"text_size": cues.size})
    return (find_shell(cues) or Finding(PageKind.DOUBTFUL)) if is_live < 1 - _SURE else None


def _reads_as_lost(cues: Cues, odds: dict[Verdict, float]) -> bool:
    """Whether a deep link is enough like a not-found page to be worth a made-up sibling."""
    hints = sum(map(len, cues.found.get(PageKind.NOT_FOUND, {}).values()))
    is_plain = not (cues.discusses or cues.has_own_subject or is_front_page(cues.reading.url))
    return is_plain and hints >= 2 and cues.prose < SOME_PROSE and odds.get(Verdict.GONE, 0) >= _SURE


def _speaks_of_a_domain(cues: Cues) -> bool:
    """Boats and houses are for sale too."""
    return any(hit.subject == "domain" for hit in find_phrases(cues.plain_title + cues.plain_text))
