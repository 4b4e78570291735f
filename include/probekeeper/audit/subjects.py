"""Reads what a page is about, in any language: whether it is spam, and whether it still fits its row."""

from collections.abc import Sequence

import numpy as np

from probekeeper.categories import CATEGORIES, UNCATEGORISED
from probekeeper.meaning.arrays import standard_rows, unit_rows
from probekeeper.meaning.embedding import Embedder
from probekeeper.meaning.extract import Extract, extract_text
from probekeeper.topics.subjects import CATEGORY_WORDS, OTHER_SUBJECTS, SUBJECTS
from probekeeper.verdicts.spam import count_mentions

_SPAM = (
    ("gambling", "Online casino: play slots, roulette and poker for real money. Register now and get a welcome bonus."),
    ("gambling", "Trusted online slot and lottery site with the biggest jackpots. Deposit, log in and win today."),
    ("gambling", "Bookmaker's official site: sports betting with the best odds, free bets and fast withdrawals."),
    (
        "gambling",
        "Online entertainment platform for baccarat, lottery and betting: official website, app download and login.",
    ),
    ("pharmacy", "Buy Viagra and Cialis online without a prescription. Cheap generic pills with discreet delivery."),
)
# Honest pages that resemble spam in subject or in tone.
_NOT_SPAM = (
    "News: the latest headlines, politics, business and sport.",
    "Football news, live scores, match results and league tables.",
    "Play free online games, and download video games for PC and mobile.",
    "Watch movies and TV series online for free in HD.",
    "Online shop: buy products at the best prices, with discounts and free delivery.",
    "Bank: loans, cards, insurance, investment and trading.",
    "Hotel and resort: book your holiday, rooms, restaurants and events.",
    "Hospital and health care: advice on diseases, medicines and treatment.",
    "Welcome to our official website. Log in or register to use our services.",
    "Our company makes software and provides services for businesses.",
    "The police and the government act against illegal gambling and pornography, a report says.",
    "Help and advice for gambling addiction.",
    "Online dating: meet singles and chat.",
    "Sex education: sexual health, contraception and relationships.",
    "Gay, lesbian and transgender community and rights.",
    "Download free apps, music and files.",
    "Forum and social network: join the community, share photos and videos.",
    "Web directory and search portal.",
    "Earn money online with bitcoin and cryptocurrency.",
    "Celebrity gossip, fashion and entertainment.",
)
# Sites that post medicines are listed, and censored, under several categories.
_EXPECTED_IN = {"gambling": {"GMB", "PORN"}, "pharmacy": {"ALDR", "PUBH", "XED", "COMM"}}
# By meaning alone, a page must be this like spam, and this much more than like any honest page.
_LEAST_LIKENESS, _LEAST_MARGIN = 0.45, 0.15
# A weaker likeness will do for a page that opens with its subject's words this often.
_WEAK_LIKENESS, _LEAST_MENTIONS = 0.3, 4
_LEAST_CHARACTERS = 100

# These name a kind of site, which may be about anything.
_ANY_SUBJECT = frozenset({"NEWS", "HOST", "SRCH", "GRP", "CULTR", "MMED", "COMM", "FILE"})
_TRADES = frozenset({"COMM", "GMB", "PORN", "DATE"})
# A site of one of these subjects often leads with another.
_CIVIC = frozenset({"POLR", "HUMR", "NEWS", "GOVT", "IGO", "LGBT", "MILX", "HATE", "REL", "ECON", "war", "crime"})
# In standard deviations of a page's likeness to all subjects.
_CLEAR, _VERY_CLEAR, _FITS = 2, 2.5, 0.5


class SubjectReader:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._spam, self._honest = self._embed([text for _, text in _SPAM]), self._embed(_NOT_SPAM)
        described = [f"{CATEGORIES[code]}: {words}" for code, words in CATEGORY_WORDS.items()]
        subjects = self._embed([*described, *OTHER_SUBJECTS.values()])
        self._subjects = unit_rows(subjects - subjects.mean(axis=0))

    def spam_kind(self, page: Extract, vector: np.ndarray, category: str) -> str | None:
        """Gives "gambling" or "pharmacy" if the page is such spam, and its category does not account for that."""
        likeness = self._spam @ vector
        kind = _SPAM[likeness.argmax()][0]
        is_expected = category == UNCATEGORISED or category in _EXPECTED_IN[kind]
        if is_expected or likeness.max() < _WEAK_LIKENESS or len(page.lead) < _LEAST_CHARACTERS:
            return None
        mentions, reporting = count_mentions(page.lead, kind)
        stands_out = likeness.max() >= max(_LEAST_LIKENESS, (self._honest @ vector).max() + _LEAST_MARGIN)
        return kind if reporting < 2 and (stands_out or mentions >= _LEAST_MENTIONS) else None

    def other_subject(self, page: Extract, vector: np.ndarray, category: str, notes: str) -> str | None:
        """Gives the page's subject, a category code or a word, if that fits neither its category nor its notes."""
        if category not in CATEGORY_WORDS or len(page.lead) < 2 * _LEAST_CHARACTERS:
            return None
        scores = self._scores(vector)
        subject = max(scores, key=scores.__getitem__)
        if scores[subject] < _CLEAR:
            return None
        # Most notes say only where a row came from, and then have no clear subject.
        of_notes = self._scores(self._embed([notes])[0]) if notes else {}
        noted = {name for name, score in of_notes.items() if score >= _VERY_CLEAR}
        listed = noted | {category}
        if any(scores[name] >= _FITS for name in listed) or (subject in _CIVIC and listed & _CIVIC):
            return None
        is_free = listed <= _ANY_SUBJECT and not (subject in _TRADES and scores[subject] >= _VERY_CLEAR)
        return None if is_free else subject

    def _scores(self, vector: np.ndarray) -> dict[str, float]:
        return dict(zip(SUBJECTS, standard_rows(self._subjects @ vector), strict=True))

    def _embed(self, texts: Sequence[str]) -> np.ndarray:
        return self._embedder.embed_pages([extract_text(text, "en") for text in texts])
