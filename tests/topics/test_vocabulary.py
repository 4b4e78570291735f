import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from probekeeper.meaning.arrays import UnreadableModelError, pack_arrays, unpack_arrays
from probekeeper.meaning.extract import MAX_LINKS, MAX_WORDS, Extract, extract_page, extract_text
from probekeeper.reading.page import read_page
from probekeeper.topics.keywords import find_phrases
from probekeeper.topics.model import merge_weights, share_a_topic
from probekeeper.topics.vocabulary import Vocabulary, build_vocabulary, collect_bags
from tests.support.subjects import text

seeded = settings(derandomize=True, deadline=None, max_examples=40)


def test_each_language_run_keeps_its_own_words():
    words = extract_text(f"{text('health', 1)[:600]}\n{text('money', 1, 'fr')[:600]} L'impôt.", "en").words
    assert "impôt" in words["fr"]
    assert set(words["en"]) & {"hospital", "doctor", "patient", "vaccine"}
    assert not {"the", "avec"} & {*words["en"], *words["fr"]}


def test_an_extract_is_bounded_and_keeps_only_links_to_other_sites():
    words = " ".join("".join(chr(97 + number // 26**place % 26) for place in range(4)) for number in range(5000))
    links = "".join(f'<a href="http://s{number}.example/">x</a>' for number in range(500))
    extract = extract_page(
        read_page("http://a.example/", f'<a href="//www.a.example/">a</a><p>{words}{links}'.encode())
    )
    assert (len(extract.all_words()), len(extract.links)) == (MAX_WORDS, MAX_LINKS)
    assert extract.links[0].url == "http://s0.example/"


@seeded
@given(st.text(max_size=200))
def test_any_page_gives_an_extract_that_can_be_stored(content):
    markup = f'<meta charset=utf-8><title>{content}</title><a href="http://b.example/{content}">{content}</a>'
    extract = extract_page(read_page("http://a.example/", markup.encode()))
    assert Extract.unpack(extract.pack()) == extract


def test_translations_and_inflections_meet_in_one_term():
    pages = [{"en": {"elections": 1, "rights": 1, "lonely": 1}}, {"zh": {"选举": 2, "人权": 1}, "bo": {"ཁྱི": 1}}]
    bags = collect_bags([*pages, {"bo": {"ཁྱི": 1}}])
    vocabulary, to_terms = build_vocabulary(bags, {("zh", "选举"): "election", ("zh", "人权"): "human rights"})
    assert vocabulary.terms == ["elect", "right", "ཁྱི"]
    assert (bags.counts @ to_terms).toarray().tolist() == [[1, 1, 0], [2, 1, 1], [0, 0, 1]]
    assert vocabulary.count([{"选举": 3, "elections": 1, "unseen": 9}]).toarray().tolist() == [[4, 0, 0]]


@seeded
@given(st.lists(st.tuples(st.integers(1, 20), st.integers(1, 9)), min_size=1, max_size=40))
def test_the_salient_terms_are_the_fewest_that_hold_nine_tenths(terms):
    counts, idf = np.array(terms, np.float32).T
    kept = Vocabulary([], idf, {}).salient(sparse.csr_array(counts[None])).toarray()[0] * idf
    total = (counts * idf).sum()
    assert kept.sum() >= 0.9 * total - 1e-3
    assert kept.sum() - kept[kept > 0].min() < 0.9 * total + 1e-3
    assert kept[kept > 0].min() >= (counts * idf)[kept == 0].max(initial=0)


def test_phrases_stand_on_real_pages_and_cross_no_punctuation():
    texts = ["La liberté de presse recule. Liberté, égalité.", "Pour la liberté de presse! Liberté, égalité."]
    assert find_phrases(texts, ["liberté"], "fr") == ["liberté de presse"]
    assert find_phrases(["保护言论自由。", "没有言论自由！"], ["言论"], "zh") == ["言论自由"]


@pytest.mark.parametrize(
    ("before", "after", "shared"),
    [
        ({1: 0.95, 2: 0.05}, {2: 0.05, 3: 0.95}, True),
        ({1: 0.96, 2: 0.04}, {2: 0.5, 3: 0.5}, False),
        ({}, {1: 1.0}, None),
    ],
)
def test_the_papers_topic_change_rule(before, after, shared):
    assert share_a_topic(before, after) is shared


def test_merged_topics_are_summed():
    assert merge_weights({26: 0.24, 61: 0.56, 3: 0.195, 4: 0.005}, {26: 61}) == {61: 0.8, 3: 0.195}


@seeded
@given(st.integers(0, 300))
def test_a_cut_model_file_is_refused(length):
    with pytest.raises(UnreadableModelError):
        unpack_arrays(pack_arrays({}, idf=np.arange(9))[:length])
