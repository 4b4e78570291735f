"""Pages that are known by their shape rather than their words: listings, frames, forms, shells and empty pages."""

import re
from urllib.parse import urlsplit

from probekeeper.urls import host_of, site_of
from probekeeper.verdicts.kinds import Finding, PageKind
from probekeeper.verdicts.pages.cues import APP_ROOT, NEARLY_EMPTY, SMALL, Cues, Place
from probekeeper.verdicts.pages.phrases import plain, size_of
from probekeeper.verdicts.paths import is_front_page
from probekeeper.verdicts.signatures import Signatures

_SCRIPT_REDIRECT = re.compile(r"\blocation(?:\.href)?\s{0,5}=(?!=)|\blocation\.(?:replace|assign)\s{0,5}\(")
_DESTINATION = re.compile(r"\s{0,5}[\"'](https?://[^\"'\s]{4,500})")
_SCRIPT = re.compile(r"<script\b(?![^>]{0,200}ld\+json)[^>]{0,500}>([^<]{0,2000})")
_HOSTING_LEFTOVER = re.compile(
    r"cgi-bin|\.well-known|error_log|php\.ini|favicon\.|\.ftpquota|robots\.txt|[45]0\d\.s?html"
)
_DOMAIN_PARAMETER = re.compile(r"[?&](?:dn|domain|domain_?name)=(?:www\.)?([^&#]{4,253})", re.I)
_NO_LANDER = re.compile(r"block|deny|filter|captcha|login|embed|widget|player|chat|mail", re.I)
_PRIVACY = re.compile(r"cookie|privacy|consent|partners|datenschutz", re.I)
_BUTTON = re.compile(r"accept|akzept|acept|accett|reject|agree", re.I)
_CAPTCHA = ".g-recaptcha, .h-captcha, .cf-turnstile, #px-captcha, .geetest_holder, .smart-captcha, .frc-captcha"
_ACCOUNT_ADDRESS = re.compile(
    r"log[-_]?[io]n|sign[-_]?(?:in|up|on)|auth|account|regist|member|user|passw|session|admin|mail|join|anmeld|connex",
    re.I,
)
_FEW_LINKS = 15
_HEAVY_SOURCE = 20_000
_NO_TEXT = 30
_FEW_WORDS = 300


def find_embedded_target(cues: Cues, signatures: Signatures) -> Finding | None:
    """A page with nothing of its own that frames, or sends the browser to, a known address."""
    if cues.size > _FEW_WORDS:
        return None
    scripted = (_DESTINATION.match(cues.markup, found.end()) for found in _SCRIPT_REDIRECT.finditer(cues.markup))
    own_site = site_of(host_of(cues.reading.url))
    for url in (*cues.reading.frames, *(found[1] for found in scripted if found)):
        subject = signatures.target(url)
        if subject and subject != "ads" and site_of(host_of(url)) != own_site:
            return Finding(PageKind(subject), {"embedded": url[:200]})
    return _find_frame_for_any_name(cues, own_site)


def _find_frame_for_any_name(cues: Cues, own_site: str) -> Finding | None:
    """A nameless page that frames another site and tells it which domain was asked for: that site serves many."""
    if not cues.is_untitled or cues.size >= NEARLY_EMPTY or cues.found.keys() & {PageKind.FILTER, PageKind.CHALLENGE}:
        return None
    for url in cues.reading.frames[:2]:
        named = _DOMAIN_PARAMETER.search(url)
        if named and named[1].lower() == own_site != site_of(host_of(url)) and not _NO_LANDER.search(url):
            return Finding(PageKind.PARKED, {"embedded": url[:200]})
    return None


def find_listing(cues: Cues) -> Finding | None:
    """A listing of files is a site, unless it is the root and shows only what the host put there."""
    if not cues.reading.title.lower().startswith(("index of /", "directory listing for /")):
        return None
    if not cues.reading.title.endswith(" /"):
        return Finding(PageKind.CONTENT)
    entries = [href for href, _ in cues.reading.anchors if not href.startswith(("?", "..", "http")) and href != "/"]
    leftovers = sum(_HOSTING_LEFTOVER.search(entry) is not None for entry in entries)
    is_unused = len(entries) - leftovers <= (2 if leftovers else 0)
    return Finding(PageKind.DEFAULT if is_unused else PageKind.CONTENT, {"listed_files": len(entries)})


def is_kept_hidden(cues: Cues, kind: PageKind) -> bool:
    """Whether the only sign of this kind is a box that the page keeps ready, unseen, beside what it shows."""
    places = cues.found.get(kind, {})
    if not places or places.keys() - {Place.HEADING, Place.OPENING, Place.TEXT, Place.HINT}:
        return False
    hidden = cues.hidden_text
    if not hidden or cues.size - size_of(hidden) < _NO_TEXT:
        return False
    # An element's text has no spaces between its blocks.
    unseen, whole = plain(hidden).replace(" ", ""), cues.plain_text.replace(" ", "")
    keys = [key.replace(" ", "") for place, found in places.items() if place is not Place.HINT for key in found]
    return bool(keys) and all(unseen.count(key) >= whole.count(key) > 0 for key in keys)


def runs_scripts(cues: Cues) -> bool:
    return _SCRIPT.search(cues.markup) is not None


def find_shell(cues: Cues) -> Finding | None:
    """A page that shows too little to be judged."""
    if cues.size > 2 * _FEW_WORDS:
        return None
    reading, evidence = cues.reading, {"text_size": cues.size}
    links = cues.own_links + cues.other_links
    if _is_consent_notice(cues):
        return Finding(PageKind.CONSENT, evidence)
    # A form is something to show.
    if cues.size >= 2 * _NO_TEXT and cues.fields and PageKind.SCRIPT_ONLY not in cues.found:
        return None
    if runs_scripts(cues) and cues.size <= _FEW_WORDS:
        if links <= 2 and any(_SCRIPT_REDIRECT.search(script) for script in _SCRIPT.findall(cues.markup)):
            return Finding(PageKind.FORWARDING, evidence)
        asks = cues.found.get(PageKind.SCRIPT_ONLY, {}).keys() - {Place.HINT}
        is_app = cues.size < NEARLY_EMPTY and APP_ROOT.search(cues.markup)
        is_undrawn = cues.size < 2 * _NO_TEXT and cues.own_links <= 2 and len(reading.html) > _HEAVY_SOURCE
        if asks or is_app or is_undrawn or (cues.size < _NO_TEXT and links <= 2):
            return Finding(PageKind.SCRIPT_ONLY, evidence)
    if cues.size < NEARLY_EMPTY and "refresh" in reading.meta and "url" in reading.meta["refresh"].lower():
        return Finding(PageKind.FORWARDING, evidence)
    if not cues.size and not links:
        # Many real sites are one frame. One without even a name of its own could be anything.
        return None if reading.frames and not cues.is_untitled else Finding(PageKind.EMPTY, evidence)
    return None


def find_bare_form(cues: Cues) -> Finding | None:
    """A captcha with nothing to send, or a password box at an address that promised something else."""
    if cues.size > SMALL or cues.own_links + cues.other_links > _FEW_LINKS:
        return None
    url, document, evidence = cues.reading.url, cues.reading.document, {"text_size": cues.size}
    if not cues.fields and cues.size <= 2 * _FEW_WORDS and document.count(_CAPTCHA):
        return Finding(PageKind.CHALLENGE, evidence)
    is_its_place = is_front_page(url) or _ACCOUNT_ADDRESS.search("?".join(urlsplit(url)[2:4]))
    if not is_its_place and cues.fields <= 4 and document.count("input[type=password]") == 1:
        return Finding(PageKind.LOGIN, evidence)
    return None


def _is_consent_notice(cues: Cues) -> bool:
    """Whether nothing much is left once the lines about cookies are taken away."""
    if Place.HINT not in cues.found.get(PageKind.CONSENT, {}):
        return False
    text = cues.reading.text
    rest = sum(len(line) for line in text.splitlines() if not (_PRIVACY.search(line) or _BUTTON.search(line)))
    return rest < 2 * _NO_TEXT and _PRIVACY.search(text) is not None
