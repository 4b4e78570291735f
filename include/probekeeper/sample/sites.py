"""The sample web's sites, and what becomes of each as the weeks pass."""

import random
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

LISTED_ON = "2019-01-15"
_SENTENCES_A_PAGE = 7


class SamplePage(NamedTuple):
    html: str
    status: int = 200
    headers: Mapping[str, str] = {}
    content_type: str = "text/html"


@dataclass(frozen=True, slots=True)
class Site:
    name: str
    theme: str
    listed: bool

    @property
    def host(self) -> str:
        return f"{self.name.lower().replace(' ', '-')}.example"

    @property
    def url(self) -> str:
        return f"http://{self.host}/"

    @property
    def category(self) -> str:
        return _themes()[self.theme]["category"]

    def sentences(self, week: int) -> list[str]:
        """Returns the page's sentences. Two change each week, like headlines."""
        pool = _themes()[self.theme]["sentences"]
        own = random.Random(self.name).sample(pool, _SENTENCES_A_PAGE - 2)
        return random.Random(f"{self.name} {week}").sample([line for line in pool if line not in own], 2) + own

    def home_page(self, week: int) -> SamplePage:
        account = self.host.partition(".")[0]
        menu = "".join(f'<a href="/{account}/{part}">{self.name} {part}</a> ' for part in ("team", "work", "letters"))
        first, *rest = self.sentences(week)
        return SamplePage(
            f'<!doctype html><html lang="{_themes()[self.theme]["language"]}"><meta charset="utf-8">'
            f"<title>{self.name}</title><nav>{menu}</nav><main><h1>{self.name}</h1><h2>{first}</h2>"
            + "".join(f"<p>{sentence}</p>" for sentence in rest)
            + f'</main><footer>© {self.name} <a href="mailto:{account}@mail.example">Write to us</a></footer></html>'
        )


@cache
def _themes() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("texts.toml").read_text("utf-8"))


@cache
def all_sites() -> dict[str, Site]:
    sites = (
        Site(name, theme, listed=group == "listed")
        for theme, texts in _themes().items()
        for group in ("listed", "unlisted")
        for name in texts[group]
    )
    return {site.host: site for site in sites}


NOT_FOUND = SamplePage("<title>404 Not Found</title><h1>Not Found</h1>", 404)
_PARKED = SamplePage(
    "<title>This domain is for sale</title><h1>This domain is for sale</h1><p>Buy this domain today.</p>"
)
_SUSPENDED = SamplePage("<title>Account Suspended</title><h1>This account has been suspended.</h1>")
_CHALLENGE = SamplePage("<title>Just a moment...</title><p>Checking your browser before accessing the site.</p>", 403)
_OUTAGE = SamplePage("<title>503 Service Unavailable</title><h1>Service Unavailable</h1>", 503)

# Parked, but the sample's blocking evidence says that it is still blocked.
STILL_BLOCKED = "witness-archive.example"
_MOVED_FROM, _MOVED_TO = "justice-monitor.example", "justice-monitor-online.example"
_TAKEN_OVER = "heart-friends.example"
_ABANDONED = "fever-tracker.example"
_ALWAYS = range(1, 100)
# By host: the weeks in which it shows something else, and what.
_FATES = {
    "malaria-watch.example": (_ALWAYS, _PARKED),
    STILL_BLOCKED: (_ALWAYS, _PARKED),
    "prison-letters.example": (_ALWAYS, NOT_FOUND),
    "rural-nurses.example": (range(1, 4), _SUSPENDED),
    "rooz-nameh.example": (_ALWAYS, _CHALLENGE),
    "open-courts.example": (range(1, 3), _OUTAGE),
    _MOVED_FROM: (range(2, 100), SamplePage("", 301, {"Location": f"http://{_MOVED_TO}/"})),
}


def page_at(host: str, path: str, week: int) -> SamplePage:
    site = all_sites().get(_MOVED_FROM if host == _MOVED_TO else host)
    weeks, fate = _FATES.get(host, (range(0), NOT_FOUND))
    if week in weeks:
        return fate
    if site is None or path != "/":
        return NOT_FOUND
    if host == _TAKEN_OVER and week in _ALWAYS:
        site = replace(site, name="Lucky Spin Casino", theme="casino")
    if host == _ABANDONED:
        return SamplePage(site.home_page(0).html.replace("</main>", "<p>Last updated on 2 March 2020</p></main>"))
    return site.home_page(week)
