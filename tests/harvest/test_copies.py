import random
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probekeeper.harvest.copies import group_copies
from probekeeper.harvest.kinship import Kinship, compare_pages, search_similarity
from probekeeper.harvest.sentences import distinctive_sentences
from probekeeper.harvest.sources.base import Hit
from probekeeper.reading.fingerprint import NEAR_DUPLICATE_BITS, are_near_duplicates
from probekeeper.reading.page import read_page
from probekeeper.reading.record import Reading
from probekeeper.reading.words import split_words
from tests.support import newspapers
from tests.support.newspapers import ABOUT, LATER_STORIES, RECIPES, STORIES, page


def read(html, url="https://new.example/"):
    return read_page(url, html.encode(), "text/html; charset=utf-8")


@pytest.mark.parametrize("seed", range(5))
def test_groups_are_those_that_comparing_every_pair_gives(seed):
    chance = random.Random(seed)
    originals = [chance.getrandbits(64) for _ in range(30)]
    flips = (chance.sample(range(64), chance.randint(0, NEAR_DUPLICATE_BITS + 1)) for _ in range(100))
    prints = dict(enumerate([0, 0, *(chance.choice(originals) ^ sum(1 << bit for bit in bits) for bits in flips)]))
    group_of = {page_id: {page_id} for page_id in prints}
    for a, b in combinations(prints, 2):
        if are_near_duplicates(prints[a], prints[b]):
            joined = group_of[a] | group_of[b]
            group_of |= dict.fromkeys(joined, joined)
    groups = group_copies(prints)
    assert set(map(frozenset, groups)) == {frozenset(group) for group in group_of.values() if len(group) > 1}
    assert list(map(len, groups)) == sorted(map(len, groups), reverse=True)


def test_no_pages_make_no_groups_and_one_template_makes_one():
    assert group_copies({}) == []
    assert group_copies(dict.fromkeys(range(50_000), 2**64 - 1)) == [list(range(50_000))]


def test_sentences_begin_with_the_description_and_leave_out_boilerplate():
    notice = "We use cookies on this website to improve your experience and to analyse our international traffic."
    sentences = distinctive_sentences(read(page(stories=[notice, "Too short to tell.", *STORIES, STORIES[0]])), 10)
    assert sentences[0] == ABOUT
    assert sorted(sentences[1:]) == sorted(story.rstrip(".") for story in STORIES)


@pytest.mark.parametrize(
    "text",
    [
        "北部三角洲的渔民星期二封锁了港口，因为官员在没有任何警告的情况下把许可证费用提高了一倍，省法院同时推迟了对三名"
        "被控组织未经批准的读书会的教师的审判，市立医院的医生表示药品即将用完。",
        "ماهیگیران دلتای شمالی روز سه شنبه پس از دو برابر شدن هزینه مجوزها بندر را بستند. کوتاه است.",
        " ".join(STORIES).replace(".", ","),
    ],
    ids=["chinese", "persian", "endless"],
)
def test_a_sentence_is_10_to_32_words_exactly_as_written(text):
    [sentence] = distinctive_sentences(read(f"<p>{text}</p>"))
    assert text.startswith(sentence)
    assert 10 <= len(split_words(sentence)) <= 32


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.text(max_size=12) | st.sampled_from(STORIES), max_size=40).map(" ".join))
def test_any_text_gives_sentences_of_the_right_length(text):
    assert all(10 <= len(split_words(found)) <= 32 for found in distinctive_sentences(Reading("", text=text)))


@pytest.mark.parametrize(
    ("html", "kinship"),
    [
        (page(), Kinship.SITE),
        (page(stories=LATER_STORIES), Kinship.SITE),
        (page("The Delta Lantern | Mirror"), Kinship.SITE),
        (newspapers.scraper(), Kinship.COPY),
        (page("The Delta Lantern | NewsHoover", menu=("Trending", "Deals")), Kinship.COPY),
        (newspapers.quoting_article(), Kinship.OTHER),
        # A namesake, and a directory that prints a site's title and description.
        (page(stories=RECIPES, menu=("Lamps", "Shades"), description="Handmade lamps"), Kinship.OTHER),
        (page(stories=["Traffic rank 5,000"], menu=("Top sites", "Whois")), Kinship.OTHER),
    ],
    ids=range(8),
)
def test_the_site_is_told_from_those_who_borrow_its_words(html, kinship):
    assert compare_pages(read(page(), "http://old.example/"), read(html)).kinship is kinship


def test_a_site_named_after_its_domain_keeps_its_name_under_a_new_suffix():
    old, new = (read(page(f"lantern.{suffix}"), f"http://lantern.{suffix}/") for suffix in ("org", "info"))
    assert compare_pages(old, new).kinship is Kinship.SITE


def test_search_results_join_short_pages_that_share_no_word():
    square, protest, cake = (read(f"<p>{text}</p>") for text in ("Tahrir army", "Morsi protests", "Sponge cake"))
    politics, baking = ([Hit("", "", "", snippet=text) for text in texts] for texts in (STORIES, RECIPES))
    assert search_similarity(square, [], protest, []) == 0
    assert search_similarity(square, politics, protest, politics[1:]) > 0.5
    assert search_similarity(square, politics, cake, baking) < 0.1
