from collections import Counter
from itertools import count

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from probekeeper.curation.listed import Member
from probekeeper.harvest.balance import Purpose, Waiting, assess_needs, choose_additions, over_covered
from probekeeper.harvest.records import Candidate, Lead
from probekeeper.harvest.relevance import Pages, rate_relevance
from probekeeper.meaning.extract import extract_text
from probekeeper.settings import Policy
from tests.support.subjects import text

_numbers = count()


def rows(amount, category, topic=1, host=None, **more):
    numbers = [next(_numbers) for _ in range(amount)]
    return [Member("xx", n, f"http://{host or f's{n}.example'}/{n}", category, topic_id=topic, **more) for n in numbers]


def found(category, topic=1, relevance=0.9, host=None, freshness=0.5):
    url = f"http://{host or f'c{next(_numbers)}.example'}/"
    lead = Lead(url, url, "searxng", "q")
    return Candidate(lead, None, freshness, category=category, relevance=relevance, topic_id=topic)


def choose(candidates, members, reference=(), waiting=(), replaced=(), likeness=None, **policy):
    needs = assess_needs(members, reference, waiting, replaced, Policy(**policy))
    return choose_additions(candidates, np.eye(len(candidates)) if likeness is None else likeness, needs)


def test_replacements_come_first_then_gaps_then_more():
    dead = rows(1, "HUMR", listed=False, status="dead")
    members, reference = rows(20, "NEWS") + dead, rows(5, "NEWS") + rows(5, "ENV") + rows(5, "NEWS", topic=2)
    candidates = [found("NEWS"), found("NEWS", topic=2), found("ENV"), found("HUMR", relevance=0.3), found("GAME")]
    picks = choose(candidates, members, reference)
    assert [pick.candidate for pick in picks] == candidates[3::-1]
    assert [pick.purpose for pick in picks] == [
        Purpose.REPLACEMENT,
        Purpose.THIN_CATEGORY,
        Purpose.THIN_TOPIC,
        Purpose.MORE,
    ]
    assert picks[0].replaces == dead[0].url
    assert not choose([found("HUMR")], members, replaced={dead[0].url})


def test_a_row_trimmed_while_alive_leaves_no_vacancy():
    assert not choose([found("HUMR")], rows(5, "NEWS") + rows(1, "HUMR", listed=False))


def test_categories_share_the_cap():
    candidates = [found("PUBH", relevance=0.99) for _ in range(60)] + [found("ECON") for _ in range(60)]
    picks = choose(candidates, rows(30, "PUBH") + rows(30, "ECON"))
    assert Counter(pick.candidate.category for pick in picks) == {"PUBH": 25, "ECON": 25}


def test_doubtful_pages_are_rationed_across_harvests_too():
    candidates = [found("PUBH", relevance=0.5) for _ in range(30)]
    assert len(choose(candidates, rows(9, "PUBH"))) == 10
    assert len(choose(candidates, rows(9, "PUBH"), waiting=[Waiting("PUBH", 1)] * 7)) == 3


def test_fresh_and_unlike_sites_are_preferred():
    members = rows(3, "NEWS", host="listed.example")
    sibling, stale, fresh = (
        found("NEWS", host="a.listed.example"),
        found("NEWS", freshness=0),
        found("NEWS", freshness=1),
    )
    assert [pick.candidate for pick in choose([sibling, stale, fresh], members)] == [fresh, stale, sibling]
    alike = np.array([[1, 0.9, 0], [0.9, 1, 0], [0, 0, 1]])
    trio = [found("NEWS", relevance=0.95), found("NEWS", relevance=0.94), found("NEWS")]
    assert [pick.candidate for pick in choose(trio, members, likeness=alike, max_additions=2)] == trio[::2]


def test_sensitive_categories_need_a_policy():
    members = rows(9, "PORN") + rows(1, "HATE", listed=False, status="dead")
    candidates = [found("PORN"), found("HATE"), found("MILX")]
    assert not choose(candidates, members, rows(9, "MILX"))
    assert [pick.candidate for pick in choose(candidates, members, sensitive_categories=["PORN"])] == candidates[:1]


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(1, 20), st.integers(0, 30), st.integers(0, 12), st.integers(0, 5))
def test_neither_the_budget_nor_the_cap_is_ever_passed(size, budget, cap, waiting):
    candidates, queue = [found("NEWS") for _ in range(15)], [Waiting("NEWS", 1)] * waiting
    picks = choose(candidates, rows(size, "NEWS"), waiting=queue, size_budget=budget, max_additions=cap)
    assert len(picks) == max(min(cap, budget - size) - waiting, 0)


def test_trimming_takes_the_most_alike_and_spares_what_is_kept():
    crowd = rows(5, "GOVT", host="a.gov.example")
    kept = rows(1, "GOVT", host="b.gov.example", pinned=True) + rows(1, "GOVT", host="c.gov.example", notes="Blocked")
    members = rows(27, "GOVT") + crowd + kept + rows(20, "NEWS", topic=2)
    reference = rows(1, "GOVT") + rows(99, "NEWS", topic=2)
    assert {draft.url for draft in over_covered(members, reference, 1000, {crowd[0].url})} == {r.url for r in crowd[1:]}
    assert not over_covered(members, members, 1000)
    assert not over_covered(members, [], 1000)
    assert len(over_covered(members, [], 52)) == 2


def test_a_topic_that_is_only_a_language_is_never_trimmed():
    def swahili(*sizes):
        return [row for topic, size in enumerate(sizes, 2) for row in rows(size, "NEWS", topic, language="sw")]

    english = rows(20, "NEWS", language="en")
    reference, with_the_subject = rows(99, "NEWS", language="en"), rows(1, "NEWS", topic=2, language="en")
    assert not over_covered(english + swahili(60), reference + with_the_subject, 1000)
    assert not over_covered(english + swahili(60), [], 50)
    # The language fell into two topics, and the reference has neither.
    assert not over_covered(english + swahili(45, 45), reference, 1000)
    assert over_covered(english + swahili(45, 25, 25), reference + with_the_subject, 1000)


def test_trimming_spares_the_rows_of_other_categories_on_the_topic():
    members = rows(40, "NEWS") + rows(5, "LGBT", host="rainbow.example") + rows(5, "HUMR", host="rights.example")
    assert {draft.category_code for draft in over_covered(members, rows(99, "NEWS", topic=2), 1000)} == {"NEWS"}


def test_a_lone_off_topic_candidate_is_irrelevant_though_the_list_knows_one_category():
    examples = Pages([extract_text(text("health", seed), "en") for seed in range(12)], ["PUBH"] * 12)
    assert rate_relevance(examples, Pages([extract_text(text("sport", 1), "en")], ["PUBH"])).tolist() == [0]
    assert rate_relevance(examples, Pages(examples.extracts[:1], ["ECON"])).tolist() == [0]
