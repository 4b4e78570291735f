"""A platform's own page in place of the listed video, post or account."""

import re
from urllib.parse import urlsplit

from probekeeper.platforms import SOCIAL_SITES, account_of
from probekeeper.urls import host_of, site_of
from probekeeper.verdicts.kinds import Finding, PageKind
from probekeeper.verdicts.pages.cues import NEARLY_EMPTY, SMALL, SOME_PROSE, Cues
from probekeeper.verdicts.pages.messages import own_size, refuses_our_place
from probekeeper.verdicts.pages.phrases import plain
from probekeeper.verdicts.paths import is_front_page

# What players and profiles say of their item in script data, whatever the page's language. The first match counts.
_STATES = [
    (re.compile(pattern), kind)
    for pattern, kind in (
        (r'"playabilityStatus": ?\{\s*"status": ?"(?:OK|LIVE_STREAM_OFFLINE)"', PageKind.CONTENT),
        (r'"playabilityStatus": ?\{\s*"status": ?"ERROR"', PageKind.NOT_FOUND),
        (r'"playabilityStatus": ?\{\s*"status": ?"[A-Z_]+_REQUIRED"', PageKind.LOGIN),
        (r'"playabilityStatus": ?\{\s*"status": ?"UNPLAYABLE"', PageKind.DENIED),
        (r'"alerts": ?\[\{"alertRenderer": ?\{"type": ?"ERROR"', PageKind.NOT_FOUND),
        (r'"webapp\.user-detail": ?\{[^{}]{0,200}"statusCode": ?102(?:02|21)\b', PageKind.NOT_FOUND),
    )
]
_NOTICE_LENGTH = 600
_NOTICE_IN_DATA = re.compile(
    r'"(?:reason|error\w{0,10}|message|status|state)": ?"[^"]{0,80}'
    r"(?:unavailable|not available|no longer|removed|deleted|suspended|terminated|not.?found|not exist)",
    re.I,
)
# What is left of a platform's stock title without its name.
_STOCK_TITLE = re.compile(
    r"(?:profile|make your day|dive into anything|the heart of the internet|it ?s what ?s happening|error"
    r"|(?:log ?in|sign in|sign up)(?: or (?:log in|sign up))?(?: ?to(?: view)?| on)?)?"
)
_GONE_ACCOUNT = re.compile(
    r"^(?:account suspended|this account (?:doesn.t exist|has been (?:suspended|banned))"
    r"|this community has been banned)\.?$",
    re.I | re.M,
)
_OTHER_NAMES = {"twitter.com": "x", "x.com": "twitter", "t.me": "telegram"}


def find_platform_page(cues: Cues) -> Finding | None:
    """Reads what a platform says of the item, or finds that it shows only its frame."""
    reading = cues.reading
    if is_front_page(reading.url):
        return None
    site = site_of(host_of(reading.url))
    is_social = site in SOCIAL_SITES
    if not is_social and (cues.size > SMALL or cues.prose >= SOME_PROSE):
        return None
    if stated := _stated_in_data(cues):
        return stated
    evidence = {"platform": site, "text_size": cues.size}
    # Telegram offers to contact any name. It shows the same for some accounts that exist.
    if is_social and reading.document.count(".tgme_page") and not reading.document.count(".tgme_page_title"):
        return Finding(PageKind.DOUBTFUL, evidence)
    if not all(_is_stock(title, site) for title in (reading.title, reading.meta.get("og:title", ""))):
        return None
    if is_social and account_of(site, urlsplit(reading.url).path) and _GONE_ACCOUNT.search(reading.text):
        return Finding(PageKind.NOT_FOUND, {**evidence, "stated": True})
    return Finding(PageKind.FRAME, evidence) if is_social and cues.prose < SOME_PROSE else None


def find_bare_frame(cues: Cues) -> Finding | None:
    """Menus and a footer around nothing, on any site, with a notice that only a script would show."""
    reading = cues.reading
    if cues.size > SMALL or is_front_page(reading.url) or cues.has_own_subject:
        return None
    if _NOTICE_IN_DATA.search(cues.markup) is None or own_size(cues) >= 2 * NEARLY_EMPTY:
        return None
    has_item = reading.document.count("video[src], video source, audio, meta[property^='og:video']")
    return None if has_item else Finding(PageKind.FRAME, {"text_size": cues.size})


def _stated_in_data(cues: Cues) -> Finding | None:
    html = cues.reading.html
    for pattern, kind in _STATES:
        found = pattern.search(html)
        # An article may quote such data.
        if found is None or html.rfind("<script", 0, found.start()) <= html.rfind("</script", 0, found.start()):
            continue
        notice = plain(html[found.end() : found.end() + _NOTICE_LENGTH].partition("</script")[0])
        is_only_for_us = kind is PageKind.NOT_FOUND and ("try again later" in notice or refuses_our_place(notice))
        return Finding(PageKind.DENIED if is_only_for_us else kind, {"stated": True, "script_data": found[0][:100]})
    return None


def _is_stock(title: str, site: str) -> bool:
    names = {*site.split("."), _OTHER_NAMES.get(site)}
    return _STOCK_TITLE.fullmatch(" ".join(word for word in plain(title).split() if word not in names)) is not None
