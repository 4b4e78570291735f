"""Stock pages that are known in any language by how they are built: a fresh blog, and a host's greeting."""

import re

from probekeeper.reading.links import resolve
from probekeeper.urls import host_of, site_of
from probekeeper.verdicts.kinds import Finding, PageKind
from probekeeper.verdicts.pages.cues import SMALL, SOME_PROSE, Cues
from probekeeper.verdicts.pages.phrases import size_of
from probekeeper.verdicts.paths import is_front_page
from probekeeper.verdicts.signatures import find_phrases

_WORDPRESS = re.compile("wordpress|وردپرس|ووردبريس|ورڈپریس|וורדפרס|워드프레스|เวิร์ดเพรส|ওয়ার্ডপ্রেস|वर्डप्रेस|вордпрес", re.I)
_GREETING_PROGRAMS = ("typecho", "z-blogphp", "emlog", "ghost", "halo", "dotclear", "textpattern", "bludit", "joomla")
_FIRST_POST = 200
_FEW_LINKS = 6


def find_fresh_blog(cues: Cues) -> Finding | None:
    """WordPress as installed: its only post is number 1, which still greets the owner, and no page has been added."""
    reading = cues.reading
    if cues.size > SMALL or cues.prose >= SOME_PROSE:
        return None
    if "post-1" not in reading.html:
        return _find_other_fresh_site(cues)
    posts = reading.document.values(".type-post, .type-page, .type-product", "class")
    if not posts or any("post-1" not in classes.split() for classes in posts):
        return None
    # It comes with one sample page.
    menu = reading.document.values(".page_item a, .menu-item a, .wp-block-navigation-item a", "href")
    if len({href for href in menu if not is_front_page(resolve(reading.url, href) or "")}) > 1:
        return None
    texts = reading.document.texts(".post-1 p, .post-1 .entry-content, .post-1 .entry-summary")
    is_greeting = any(_WORDPRESS.search(text) for text in texts) and max(map(size_of, texts)) < _FIRST_POST
    return Finding(PageKind.DEFAULT, {"only_post": "WordPress's first"}) if is_greeting else None


def _find_other_fresh_site(cues: Cues) -> Finding | None:
    """A home page whose only post is a short one, headed by the name of the program that made the page."""
    reading = cues.reading
    program = next(iter(reading.meta.get("generator", "").lower().split()), "").rstrip("!")
    if program not in _GREETING_PROGRAMS or program in reading.url or not is_front_page(reading.url):
        return None
    posts = reading.document.texts("article") or reading.document.texts(".post")
    headings = reading.document.texts("article h1, article h2, .post h1, .post h2")
    if len(posts) != 1 or size_of(posts[0]) >= _FIRST_POST or not any(program in text.lower() for text in headings):
        return None
    # A real blog's one post may be a ghost story, so death takes a default page's words as well.
    kind = PageKind.DEFAULT if PageKind.DEFAULT in cues.declared else PageKind.DOUBTFUL
    return Finding(kind, {"only_post": f"{program}'s first"})


def find_hosts_page(cues: Cues) -> Finding | None:
    """A short page that speaks of hosting, in its title if it has one, and leads only to other sites."""
    if cues.size > SMALL or cues.discusses:
        return None
    reading = cues.reading
    words = cues.plain_text if cues.is_untitled and cues.prose < SOME_PROSE else cues.plain_title
    if not any(hit.subject == "hosting" for hit in find_phrases(words)):
        return None
    site, title = site_of(host_of(reading.url)), reading.title.lower()
    linked = {site_of(host_of(link.url)) for link in reading.links}
    if cues.own_links > 1 or not linked - {site} or cues.fields:
        return None
    host = next((other for other in sorted(linked - {site}) if other and other in title), None)
    # A host's second domain may show its real home page, which has more to offer.
    is_brief = cues.other_links <= _FEW_LINKS and cues.size < SOME_PROSE
    if host and is_brief and site not in linked:
        return Finding(PageKind.DEFAULT, {"host": host, "text_size": cues.size})
    return Finding(PageKind.DOUBTFUL, {"text_size": cues.size})
