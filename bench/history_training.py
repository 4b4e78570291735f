"""Trains the sameness model on the corpus. Run through `python -m bench.history --train`."""

import csv
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from math import log
from pathlib import Path

import numpy as np
from scipy.sparse.csgraph import connected_components
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from warcio.archiveiterator import ArchiveIterator

from probekeeper.reading.languages import main_language
from probekeeper.reading.page import read_page
from probekeeper.reading.words import count_words
from probekeeper.urls import host_of
from probekeeper.verdicts.baseline import THIN_WORDS, profile_of
from probekeeper.verdicts.identity.comparison import measure
from probekeeper.verdicts.identity.marks import Rarity, mark
from probekeeper.verdicts.identity.model import SamenessModel, scaled
from probekeeper.verdicts.identity.names import label_of
from probekeeper.verdicts.identity.traits import Facet, Traits, traits_of

FOLDS = 5
STRANGERS_PER_PAGE = 3
# A mark on a smaller share of sites than this counts as unique.
RAREST_SHARE = 0.001
_WORDED = (Facet.NAME, Facet.SUMMARY, Facet.NAVIGATION)
_BUILT = (Facet.PATHS, Facet.ASSETS, Facet.HOSTS)


@dataclass(frozen=True)
class Capture:
    at: datetime
    body: bytes
    traits: Traits


@dataclass
class Site:
    """A URL of `history`, with two captures, or a live one of `pages`, with one."""

    url: str
    label: str
    kind: str
    captures: list[Capture]
    # Sites that share a name or a page, as a takeover and its donor do, are in one group.
    group: int = 0


def load_sites(corpus: Path) -> list[Site]:
    sites: dict[str, Site] = {}
    for name in ("history", "pages"):
        with (corpus / f"{name}.csv").open(encoding="utf-8") as table:
            rows = {row["url"]: row for row in csv.DictReader(table) if row["label"] in ("live", "changed")}
        with (corpus / f"{name}.warc.gz").open("rb") as archive:
            for record in ArchiveIterator(archive):
                if record.rec_type == "response" and (url := record.rec_headers["WARC-Target-URI"]) in rows:
                    body, at = record.content_stream().read(), datetime.fromisoformat(record.rec_headers["WARC-Date"])
                    site = sites.setdefault(url, Site(url, rows[url]["label"], rows[url]["kind"], []))
                    site.captures.append(Capture(at, body, traits_of(read_page(url, body), host_of(url))))
    _group(list(sites.values()))
    return list(sites.values())


def _group(sites: list[Site]) -> None:
    pages = [(number, capture.traits) for number, site in enumerate(sites) for capture in site.captures]
    owners = np.array([number for number, _ in pages])
    words = DictVectorizer().fit_transform([dict.fromkeys(traits.words, 1) for _, traits in pages])
    shared = (words @ words.T).toarray()
    sizes = shared.diagonal()
    first, second = np.nonzero(shared > 0.4 * (sizes[:, None] + sizes - shared))
    labels = np.array([label_of(host_of(site.url)) for site in sites])
    related = labels[:, None] == labels
    related[owners[first], owners[second]] = True
    groups = connected_components(related, directed=False)[1]
    for site, group in zip(sites, groups, strict=True):
        site.group = int(group)


def split(sites: Sequence[Site], seed: str) -> Iterator[tuple[list[Site], list[Site]]]:
    """Each fold, after the sites outside it."""
    groups = sorted({site.group for site in sites})
    random.Random(seed).shuffle(groups)
    for fold in range(FOLDS):
        held = set(groups[fold::FOLDS])
        yield [site for site in sites if site.group not in held], [site for site in sites if site.group in held]


def learn_common_words(corpus: Path) -> Rarity:
    """From SIB-200's sentences, which cover languages that the corpus has few pages in, or none."""
    rarity: dict[int, float] = {}
    for path in sorted(corpus.glob("topics/sib200/*/train.tsv")):
        sentences = [line.rpartition("\t")[2] for line in path.read_text(encoding="utf-8").splitlines()[1:]]
        texts = [" ".join(sentences[start : start + 20]) for start in range(0, len(sentences), 20)]
        language = main_language(texts[0])
        counted = Counter(value for text in texts for value in set(map(mark, count_words(text, language))))
        _lower(rarity, {value: count for value, count in counted.items() if count > 3}, len(texts))
    return Rarity(rarity)


def _lower(rarity: dict[int, float], counted: Mapping[int, int], documents: int) -> None:
    for value, count in counted.items():
        if count > 1:
            share = (count - 1) / (documents + 10)
            level = round(log(share + RAREST_SHARE) / log(RAREST_SHARE), 1)
            rarity[value] = min(level, rarity.get(value, 1.0))


def learn_rarity(sites: Sequence[Site], common_words: Rarity) -> Rarity:
    """Words are counted within their language, so that a small language's commonest words are common too."""
    counts: dict[str, Counter[int]] = defaultdict(Counter)
    sizes: Counter[str] = Counter()
    for traits in {site.group: site.captures[-1].traits for site in sites}.values():
        counts[traits.language].update(set(traits.word_marks.tolist()).union(*(traits.marks[f] for f in _WORDED)))
        counts[""].update(set().union(*(traits.marks[facet] for facet in (*_BUILT, Facet.IDS))))
        sizes.update([traits.language, ""])
    rarity = dict(common_words.levels)
    for language, counted in counts.items():
        _lower(rarity, counted, sizes[language])
    return Rarity(rarity)


def strangers(sites: Sequence[Site]) -> Iterator[tuple[Site, Site]]:
    """Pairs of unrelated sites, in the same language wherever there is another in it."""
    rich = [site for site in sites if len(site.captures[0].traits.words) >= THIN_WORDS]
    for site in rich:
        others = [other for other in rich if other.group != site.group]
        language = site.captures[0].traits.language
        others = [other for other in others if other.captures[0].traits.language == language] or others
        for other in random.Random(site.url).sample(others, min(STRANGERS_PER_PAGE, len(others))):
            yield site, other


def _examples(sites: Sequence[Site], rarity: Rarity) -> Iterator[tuple[dict[str, float], bool]]:
    profiles = {site.url: profile_of(site.captures[0].traits, rarity) for site in sites}
    for site in sites:
        if len(site.captures) == 2:
            later = site.captures[1].traits
            measures = measure(profiles[site.url], profile_of(later, rarity), later, rarity)
            yield measures, site.label == "live"
            if site.label == "live":
                # Few real pairs show a rebuilt or translated site, so each also stands in for those.
                for lost in (_BUILT, (*_WORDED, "cosine", "top_terms", "jaccard")):
                    yield measures | dict.fromkeys(map(str, lost), 0.0), True
    for number, (site, other) in enumerate(strangers(sites)):
        # Some new owners name their page after the domain.
        page = replace(profiles[other.url], bears_host_name=number % 10 == 0)
        yield measure(profiles[site.url], page, other.captures[0].traits, rarity), False


def train(sites: Sequence[Site], common_words: Rarity) -> SamenessModel:
    # A pair is measured with rarities learnt from other sites, as it will be in use.
    examples = [
        example for rest, held in split(sites, "inner") for example in _examples(held, learn_rarity(rest, common_words))
    ]
    names = list(examples[0][0])
    while True:
        rows = [[scaled(measures[name]) for name in names] for measures, _ in examples]
        fitted = LogisticRegression(C=1, class_weight="balanced", max_iter=1000).fit(rows, [y for _, y in examples])
        weights = dict(zip(names, fitted.coef_[0].round(3).tolist(), strict=True))
        if min(weights.values()) >= 0:
            return SamenessModel(round(float(fitted.intercept_[0]), 3), weights, learn_rarity(sites, common_words))
        # Being more alike must never count against a site.
        names.remove(min(weights, key=weights.__getitem__))
