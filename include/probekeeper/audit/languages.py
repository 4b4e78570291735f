"""Which languages a page is in, and which a list's pages may be expected in."""

from collections import Counter
from collections.abc import Iterable, Sequence

from babel.languages import get_territory_language_info

from probekeeper.harvest.queries import main_languages
from probekeeper.reading.languages import UNDETERMINED
from probekeeper.reading.record import Reading

_LEAST_BYTES = 300
_LEAST_SHARE = 0.2
_PAGES_TO_TELL = 10
# The detector takes these for one another, or has another code for them.
_ALIKE = ("id ms", "bs hr sr", "da nb nn no", "es gl", "fil tl", "cs sk", "fa ps", "rn rw", "ckb ku", "xh zu")


def page_languages(reading: Reading) -> tuple[str, ...]:
    """Returns the languages of a good part of the text, the main one first. A short page has none."""
    sizes: Counter[str] = Counter()
    for run in reading.runs:
        sizes[run.language] += len(run.text.encode())
    if reading.language == UNDETERMINED or len(reading.text.encode()) < _LEAST_BYTES:
        return ()
    others = (code for code, size in sizes.items() if size >= _LEAST_SHARE * sizes.total() and code != UNDETERMINED)
    return tuple(dict.fromkeys([reading.language, *others]))


def list_languages(chosen: Sequence[str], country: str | None, of_pages: Iterable[str]) -> set[str]:
    """Returns the policy's languages, or else the country's and the list's commonest. Empty means any."""
    spoken = [code.partition("_")[0] for code in get_territory_language_info(country or "")]
    counts = Counter(of_pages)
    if not (chosen or spoken or (country and counts.total() >= _PAGES_TO_TELL)):
        return set()
    # One page does not make its language common, however short the list.
    common = (code for code in main_languages(counts.elements()) if counts[code] > 1)
    found = {"en", *(chosen or [*spoken, *common])}
    return found.union(*(codes for group in _ALIKE if not found.isdisjoint(codes := group.split())))
