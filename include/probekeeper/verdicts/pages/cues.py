"""What a page shows of its kind: where signatures match, and how much else it holds."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum

import idna

from probekeeper.reading.record import Reading
from probekeeper.urls import host_of, site_of
from probekeeper.verdicts.pages.phrases import HOST, is_unspaced, plain, size_of
from probekeeper.verdicts.paths import is_front_page
from probekeeper.verdicts.signatures import SignatureMatch, Signatures, find_phrases

# Past this size only the title and headings are searched: no stand-in page says so much.
MAX_SEARCHED_SIZE = 6000
SMALL = 1500
NEARLY_EMPTY = 120
SOME_PROSE = 400
SOME_LINKS = 2
_WHOLE_PHRASE = 20
_FULL_NAVIGATION = 30
_MARKUP_HEAD, _MARKUP_TAIL = 50_000, 10_000
_NEAR = 60
_ADJACENT = 3
_OPENING = 250
_PARAGRAPH = 160
_TITLE_BREAK = re.compile(r"\s[-/~>]+\s|--|::|[|_–—‐·•»«｜]|(?<=[^\x00-\x7f])-|-(?=[^\x00-\x7f])|(?<=404)-|-(?=404)")
_CLAUSE_BREAK = re.compile(r"[:;!：,，。]|\.\s")
# A menu may be as long as a paragraph, but has no punctuation. Nor has Thai.
_SENTENCE = re.compile("[.,。，、،।။።\u0e01-\u0e5b]")
_DOMAIN = re.compile(r"(?:www\.)?((?:[a-z0-9-]{1,63}\.){1,3}[a-z]{2,12})\b")
_QUOTED = re.compile(r"[\"“„«「]([^\"“”„«»「」\n]{3,80})[\"”“»」]")
_NOT_FOUND_ADDRESS = re.compile(r"/(?:error[-_/]?)?(?:404|(?:page-?)?not-?found)(?:\.[a-z]{3,4})?/?$", re.I)
APP_ROOT = re.compile(r"<(?:div|main)[^>]{0,100}\bid=[\"']?(?:root|app|__next|__nuxt)\b[^>]{0,100}>\s*</|<app-root")
# Hidden outright, by a class at every screen size, or until a template's condition holds.
_HIDDEN = (
    '[hidden], [style*="display:none"], [style*="display: none"], .ng-hide, [v-if], [v-else], [v-show], [x-cloak], '
    + ", ".join(f".{name}:not([class*=block]):not([class*=flex])" for name in ("hidden", "hide", "d-none"))
)
_FIELDS = "input:not([type]), input[type=text], input[type=email], input[type=password], textarea"
_WORD_CLASSES = frozenset(
    {"page", "site", "domain", "filler", "ignore", "discussion", "host", "hosting", "mishap", "refusal"}
)


class Place(StrEnum):
    # A part of the title, or a heading, that says this and nothing else.
    TITLE = "title"
    HEADING = "heading"
    IN_TITLE = "in_title"
    OPENING = "opening"
    TEXT = "text"
    # The wording of ad pages, on a page that has no name but its domain's.
    LANDER = "lander"
    # A court, law or regulator is named.
    AUTHORITY = "authority"
    HINT = "hint"
    MARKUP = "markup"
    # In the scripts or attributes of a page that shows next to nothing.
    SOURCE = "source"
    SOURCE_HINT = "source_hint"


_SHOWN = frozenset({Place.TITLE, Place.HEADING, Place.IN_TITLE, Place.OPENING, Place.TEXT, Place.LANDER})


@dataclass
class Cues:
    reading: Reading
    size: int
    # The size of the text that stands in paragraphs.
    prose: int = 0
    own_links: int = 0
    other_links: int = 0
    plain_title: str = ""
    plain_text: str = ""
    markup: str = ""
    # The title or a quotation shows that the page is about such pages, not one of them.
    discusses: bool = False
    # The main heading names something other than the site, and no signature.
    has_own_subject: bool = False
    # The kinds of which the text has a phrase, rather than a subject near a predicate.
    worded: set[str] = field(default_factory=set)
    # The kinds that the first words state in a whole phrase, too long to be an accident.
    declared: set[str] = field(default_factory=set)
    # The title has a word of not-found pages, or says no more than "Error".
    is_title_amiss: bool = False
    # The signatures that matched, by kind of page and place.
    found: dict[str, dict[Place, set[str]]] = field(default_factory=lambda: defaultdict(lambda: defaultdict(set)))

    @property
    def is_untitled(self) -> bool:
        return self.plain_title.strip() in ("", HOST)

    @property
    def fields(self) -> int:
        """How many boxes there are to type in."""
        return self.reading.document.count(_FIELDS)

    @property
    def hidden_text(self) -> str:
        return " ".join(self.reading.document.texts(_HIDDEN, 100))

    @property
    def title_parts(self) -> set[str]:
        return _title_parts(self.reading.title)

    @property
    def has_own_pages(self) -> bool:
        return self.own_links >= SOME_LINKS and not self.is_untitled

    @property
    def offers_itself(self) -> bool:
        """Whether a whole title or heading says that this very domain is for sale, parked or expired."""
        places = self.found.get("parked", {})
        return any(HOST in key for place in (Place.TITLE, Place.HEADING) for key in places.get(place, ()))

    def has_words_of(self, kind: str) -> bool:
        """Whether what the page shows has a phrase of this kind, and not only hints."""
        return not _SHOWN.isdisjoint(self.found.get(kind, ()))


def gather_cues(reading: Reading, signatures: Signatures, reads_markup: bool = True) -> Cues:
    text = reading.text
    cues = Cues(reading, size_of(text) if len(text) <= MAX_SEARCHED_SIZE else len(text))
    site = site_of(host_of(reading.url))
    names = _own_names(site, reading)
    cues.plain_title = plain(reading.title, names)
    _search_title(cues, names, site)
    is_named = HOST not in cues.plain_title and not cues.is_untitled
    if cues.size > MAX_SEARCHED_SIZE and not cues.found and is_named and is_front_page(reading.url):
        return cues
    lines = text.splitlines()
    _search_headings(cues, lines, names, site)
    is_long = cues.size > MAX_SEARCHED_SIZE
    is_ordinary = (is_long or (cues.size > SMALL and is_named)) and not cues.found and not cues.is_title_amiss
    if is_ordinary and reading.html.count("<a ") > _FULL_NAVIGATION and is_front_page(reading.url):
        return cues
    cues.prose = prose_in(lines)
    cues.discusses |= cues.prose >= SOME_PROSE and "article:published_time" in reading.meta
    if is_long and not cues.found:
        return cues
    hrefs = {href for href, _ in reading.anchors if href and not href.startswith(("#", "javascript:", "mailto:"))}
    cues.own_links = sum("//" not in href[:8] or site in href.partition("?")[0] for href in hrefs)
    cues.other_links = len(hrefs) - cues.own_links
    # A sales page may end in long terms.
    if not is_long or cues.offers_itself:
        _search_text(cues, names)
        html = reading.html
        cues.markup = (
            html if len(html) <= _MARKUP_HEAD + _MARKUP_TAIL else html[:_MARKUP_HEAD] + html[-_MARKUP_TAIL:]
        ).lower()
        if reads_markup:
            _search_markup(cues, signatures, site, names)
    if cues.size < NEARLY_EMPTY // 4 and cues.own_links <= 1:
        _search_pictures(cues)
    if cues.own_links >= SOME_LINKS and is_front_page(reading.url):
        _forget_own_name(cues, site)
    return cues


def prose_in(lines: list[str]) -> int:
    """The size of the lines that are paragraphs."""
    return sum(
        size for line in lines if len(line) > 80 and (size := size_of(line)) >= _PARAGRAPH and _SENTENCE.search(line)
    )


def _forget_own_name(cues: Cues, site: str) -> None:
    """The home page of comingsoon.example may well be titled "Coming Soon"."""
    name = site.partition(".")[0].replace("-", "")
    for subject, places in list(cues.found.items()):
        keys = [key for place, found in places.items() if place is not Place.HINT for key in found]
        if keys and all(key.replace(" ", "") in name for key in keys):
            del cues.found[subject]


def _own_names(site: str, reading: Reading) -> list[str]:
    """The host names by which a page may speak of itself, longest first."""
    names = {site} if site else set()
    if "xn--" in site:
        with suppress(UnicodeError):
            names.add(idna.decode(site))
    # After a redirect or inside a frame, a home page names the domain that was asked for.
    if (titled := _DOMAIN.match(reading.title.lower())) and is_front_page(reading.url):
        names.add(titled[1])
    return sorted(names, key=lambda name: (-len(name), name))


def _search_title(cues: Cues, names: list[str], site: str) -> None:
    title = cues.reading.title
    hits = find_phrases(cues.plain_title)
    cues.is_title_amiss = any(hit.subject in ("not_found", "mishap") for hit in hits)
    if all(hit.role == "authority" or hit.subject in _WORD_CLASSES - {"host"} for hit in hits):
        return
    cues.discusses = any(hit.subject == "discussion" for hit in hits)
    for hit in statements_in(hits):
        cues.found[hit.subject][Place.IN_TITLE].add(hit.key)
    for hit in hits:
        if hit.role in ("hint", "title"):
            is_all_there_is = hit.role == "title" and hit.subject == "filter" and not cues.size
            cues.found[hit.subject][Place.IN_TITLE if is_all_there_is else Place.HINT].add(hit.key)
    brand = site.partition(".")[0]
    for part in _title_parts(title):
        _search_label(cues, plain(part, names), Place.TITLE, brand)
    # A server signs its error pages with the name that its default page bears.
    if " error " in cues.plain_title:
        cues.found.pop("default", None)
    for hit in hits:
        is_their_own = hit.key.replace(" ", "") in site.replace("-", "").replace(".", "")
        if hit.subject == "host" and cues.size < NEARLY_EMPTY and hit.start == 0 and not is_their_own:
            cues.found["default"][Place.IN_TITLE].add(hit.key)


def _search_headings(cues: Cues, lines: list[str], names: list[str], site: str) -> None:
    headings = list(cues.reading.document.texts("h1", 3))
    if headings:
        words = plain(headings[0], names)
        is_brand = HOST in words or site.partition(".")[0].replace("-", "") in words.replace(" ", "")
        subjects = {hit.subject for hit in find_phrases(words) if hit.role != "authority"}
        cues.has_own_subject = not is_brand and words == cues.plain_title and subjects <= _WORD_CLASSES
        cues.has_own_subject &= not ("mishap" in subjects and len(words.split()) <= 3)
    headings += cues.reading.document.texts("h2", 2)
    # Small pages often mark up no heading, or only the site's name.
    if cues.size < 600:
        headings += lines[: 2 if cues.has_own_subject else 3]
    for heading in {heading for heading in headings if len(heading) < 120}:
        _search_label(cues, plain(heading, names), Place.HEADING, "")


def _title_parts(title: str) -> set[str]:
    parts = {title}
    for part in _TITLE_BREAK.split(title)[:8]:
        clauses = _CLAUSE_BREAK.split(part)[:8]
        parts.add(part)
        # "Example: page not found" names a site; "Not found: the web's missing years" is a headline.
        parts.update(clause for clause in clauses if len(part.split()) - len(clause.split()) <= 2)
    return parts


def _search_label(cues: Cues, label: str, place: Place, brand: str) -> None:
    """Records the phrases that, with filler words and the site's name, make up the whole label."""
    hits = find_phrases(label)
    # "How to fix it" takes only a few characters in Japanese, which would pass for a word beside the statement.
    if any(hit.subject == "discussion" for hit in hits) and is_unspaced(label):
        return
    statements = [*statements_in(hits), *(hit for hit in unmasked(hits) if hit.role == "title")]
    for subject in {hit.subject for hit in statements}:
        rest, is_software = list(label), subject == "default"
        for hit in hits:
            if hit.subject in (subject, "filler", "page", "site", "domain") and hit.role != "hint":
                # A stem covers its whole word.
                is_stem = hit.key[0] == " " and hit.key[-1] != " "
                end = label.index(" ", hit.end) if is_stem else hit.end
                rest[hit.start : end] = " " * (end - hit.start)
        left_over = [word for word in "".join(rest).split() if word != brand and not (is_software and word.isdigit())]
        keys = {hit.key for hit in statements if hit.subject == subject}
        # A bare "404" or "not found" may be part of a name; a whole statement can bear a short word or two beside it.
        is_statement = any(
            hit.subject == subject and hit.role != "title" and "404" not in hit.key for hit in statements
        )
        if size_of("".join(left_over)) <= (8 if is_statement else 0):
            cues.found[subject][place].update(keys)


def unmasked(hits: list[SignatureMatch]) -> list[SignatureMatch]:
    ignored = [hit for hit in hits if hit.subject == "ignore"]
    return [hit for hit in hits if not any(mask.start <= hit.start < mask.end - 1 for mask in ignored)]


def statements_in(hits: list[SignatureMatch]) -> list[SignatureMatch]:
    """The hits that say what the page is: whole phrases, and predicates with their subject close by."""
    statements = []
    for hit in unmasked(hits):
        if hit.subject in _WORD_CLASSES:
            continue
        noun = hit.role.removeprefix("near ")
        if not hit.role or (noun != hit.role and any(other.subject == noun and _is_near(hit, other) for other in hits)):
            statements.append(hit)
    return statements


def _is_near(predicate: SignatureMatch, noun: SignatureMatch) -> bool:
    # In "HOST has flats for sale", it is not the domain that is on offer.
    if noun.subject == "domain" and HOST in noun.key:
        return max(predicate.start - noun.end, noun.start - predicate.end) <= _ADJACENT
    return predicate.start - _NEAR < noun.end < predicate.end + _NEAR // 2


def _search_text(cues: Cues, names: list[str]) -> None:
    text = cues.reading.text[:MAX_SEARCHED_SIZE]
    cues.plain_text = plain(text, names)
    hits = find_phrases(cues.plain_text)
    statements = statements_in(hits)
    quoted = " ".join(plain(quotation) for quotation in _QUOTED.findall(text)) if statements else ""
    cues.worded = {hit.subject for hit in statements if not hit.role}
    covered: dict[str, int] = {}
    for hit in sorted(statements, key=lambda hit: (hit.start, -hit.end)):
        if hit.key in quoted and Place.TITLE not in cues.found.get(hit.subject, ()):
            cues.discusses |= cues.prose > 0
        # Overlapping phrases are one piece of evidence.
        elif hit.start + 1 >= covered.get(hit.subject, 0):
            is_prominent = hit.start < _OPENING and (hit.subject, hit.role) != ("filter", "near site")
            cues.found[hit.subject][Place.OPENING if is_prominent else Place.TEXT].add(hit.key)
            covered[hit.subject] = hit.end
            if is_prominent and not hit.role and size_of(hit.key) >= _WHOLE_PHRASE:
                cues.declared.add(hit.subject)
    for hit in hits:
        if hit.role == "lander":
            if cues.is_untitled and HOST in cues.plain_title + cues.plain_text:
                cues.found[hit.subject][Place.LANDER].add(hit.key)
        elif hit.role == "authority":
            cues.found[hit.subject][Place.AUTHORITY].add(hit.key)
        elif hit.role not in ("", "picture"):
            cues.found[hit.subject][Place.HINT].add(hit.key)
    if description := cues.reading.description:
        for hit in statements_in(find_phrases(plain(description, names))):
            cues.found[hit.subject][Place.TEXT if hit.subject == "parked" else Place.HINT].add(hit.key)


def _search_markup(cues: Cues, signatures: Signatures, site: str, names: list[str]) -> None:
    reading = cues.reading
    marks = signatures.find_marks(cues.markup)
    is_known_harmless = any(mark.subject == "harmless" for mark in marks)
    carried: dict[str, list[SignatureMatch]] = defaultdict(list)
    for mark in {mark.key: mark for mark in sorted(marks, key=lambda mark: mark.role != "public_markup")}.values():
        if mark.role == "public_markup":
            if mark.subject == "filter" and not is_known_harmless:
                is_notice = cues.size <= SMALL and cues.own_links <= 1 and not cues.has_own_subject
                # These lists are not ours, and ordinary pages may hold an entry somewhere in their source.
                is_notice &= mark.key in f"{reading.title} {reading.text}".lower() or not _is_named_app(cues)
                cues.found["filter"][Place.HEADING if is_notice else Place.TEXT].add(mark.key)
            continue
        # Anyone may name a parking service or link to it; only a link that offers this very domain counts.
        links = [href for href, _ in reading.anchors if mark.key in href.lower()]
        is_only_linked = len(links) >= cues.markup.count(mark.key) and not any(site in href.lower() for href in links)
        is_mentioned = is_only_linked or mark.key in reading.text.lower() or mark.key.strip("./") in site
        if is_mentioned:
            cues.found[mark.subject][Place.HINT].add(mark.key)
        else:
            carried[mark.subject].append(mark)
    for subject, its_marks in carried.items():
        if _is_supported(cues, subject, its_marks):
            cues.found[subject][Place.MARKUP].update(mark.key for mark in its_marks)
    for address in (*reading.document.values("link[rel=canonical]", "href")[:1], reading.meta.get("og:url", "")):
        if _NOT_FOUND_ADDRESS.search(address):
            cues.found["not_found"][Place.MARKUP].add("canonical address")
    if cues.size < NEARLY_EMPTY and len(cues.markup) < _MARKUP_HEAD // 2 and not _is_named_app(cues):
        for hit in find_phrases(plain(cues.markup, names)):
            if (
                hit.subject in ("parked", "filter", "challenge")
                and hit.role not in ("picture", "authority")
                and hit.key not in cues.plain_text
            ):
                cues.found[hit.subject][Place.SOURCE_HINT if hit.role else Place.SOURCE].add(hit.key)


def _is_named_app(cues: Cues) -> bool:
    """A site that scripts will draw: its source holds all kinds of messages that it may never show."""
    return not cues.is_untitled and APP_ROOT.search(cues.markup) is not None


def _is_supported(cues: Cues, subject: str, marks: list[SignatureMatch]) -> bool:
    """Whether marks count. Beside the page's words they do; alone, it depends on who else uses them."""
    if cues.has_words_of(subject) or (subject == "challenge" and cues.has_words_of("denied")):
        return True
    is_bare = cues.size < NEARLY_EMPTY and not cues.has_own_pages
    if all(mark.role == "shared_markup" for mark in marks):
        is_blank = is_bare and cues.is_untitled and not APP_ROOT.search(cues.markup)
        # A challenge retires nothing, and its page is often one script.
        return is_blank and (subject == "challenge" or len(marks) > 1)
    if subject in ("challenge", "filter", "not_found"):
        return True
    has_no_name = cues.is_untitled or (HOST in cues.plain_title and Place.HINT in cues.found.get(subject, ()))
    return is_bare or (has_no_name and cues.prose < SOME_PROSE and cues.size <= SMALL)


def _search_pictures(cues: Cues) -> None:
    """Where a picture is the whole message, its file name and alternative text stand in for it."""
    names = [source.rpartition("/")[2][:100] for source in cues.reading.document.values("img", "src")]
    if len(names) <= 2:
        hits = find_phrases(plain(" ".join([*names, *cues.reading.document.values("img", "alt")[:2]])[:500]))
        for hit in (*statements_in(hits), *(hit for hit in hits if hit.role == "picture")):
            cues.found[hit.subject][Place.SOURCE].add(hit.key)
