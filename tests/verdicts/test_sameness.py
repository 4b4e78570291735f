import json
from dataclasses import replace

import pytest

from probekeeper.errors import ProbekeeperError
from probekeeper.reading.page import read_page
from probekeeper.verdicts.baseline import Baseline
from probekeeper.verdicts.identity.comparison import Likeness, compare
from probekeeper.verdicts.identity.marks import Rarity
from probekeeper.verdicts.identity.model import SamenessModel
from probekeeper.verdicts.identity.traits import traits_of
from probekeeper.verdicts.records import Flag, Verdict
from tests.support.sites import CASINO, CYRILLIC, LISTED, STRANGER, Site, made_up_words, visit


@pytest.fixture(scope="module")
def baseline():
    return visit(Site())[1]


@pytest.mark.parametrize(
    "later",
    [
        pytest.param(Site(stories="tuesday"), id="new headlines"),
        pytest.param(Site(menu="new", paths="new", theme="new", stories="tuesday"), id="redesign"),
        pytest.param(Site(menu="new", paths="new", theme="new", accounts="new", stories="tuesday"), id="rebuild"),
        pytest.param(Site("Речной дозор", alphabet=CYRILLIC), id="language switch"),
        pytest.param(Site("Delta Dispatch", stories="tuesday"), id="new name"),
        pytest.param(replace(STRANGER, stories="monday", length=150), id="only the text stays"),
    ],
)
def test_what_is_not_a_change(baseline, later):
    judgement, after = visit(later, baseline)
    assert (judgement.verdict, judgement.flags) == (Verdict.LIVE, frozenset())
    assert after.anchor == baseline.anchor


@pytest.mark.parametrize(
    "later",
    [
        pytest.param(STRANGER, id="another site"),
        pytest.param(replace(STRANGER, alphabet=CYRILLIC), id="another language"),
        pytest.param(replace(STRANGER, name="riverwatch.example | Quilted Gnome"), id="prints the domain"),
        pytest.param(CASINO.replace("<title>", "<title>River Watch: "), id="spam under the old name"),
    ],
)
def test_a_takeover_is_a_change_and_never_the_baseline(baseline, later):
    judgement, after = visit(later, baseline)
    assert (judgement.verdict, after) == (Verdict.CHANGED, baseline)
    assert json.loads(json.dumps(judgement.evidence))["chance_of_same"] < 0.5
    assert visit(Site(), after)[0].verdict is Verdict.LIVE


def test_slow_drift_is_flagged_until_a_new_baseline_is_accepted(baseline):
    page, current, seen = Site(), baseline, []
    for part in ("stories", "theme", "name", "menu", "paths", "accounts", "accounts"):
        page = replace(page, **{part: getattr(STRANGER, part)} | {"stories": f"after {part}"})
        judgement, current = visit(page, current)
        assert judgement.verdict is Verdict.LIVE
        seen.append(Flag.DRIFT in judgement.flags)
    assert (seen[:2], seen[-2:]) == ([False, False], [True, True])
    assert not visit(page, visit(page, None)[1])[0].flags


def test_too_little_text_is_no_evidence(baseline):
    judgement, after = visit("<title>Hello</title><p>Back after lunch", baseline)
    assert (judgement.verdict, after) == (Verdict.UNKNOWN, baseline)


def test_a_thin_first_capture_gives_way_to_a_richer_one(baseline):
    judgement, after = visit(Site(), visit("<title>Welcome</title><p>Choose your language")[1])
    assert (judgement.verdict, after) == (Verdict.LIVE, baseline)
    assert visit(Site(), visit(Site(length=30))[1])[1] == baseline


def test_an_unchanged_page_leaves_the_baseline_as_it_is(baseline):
    judgement, after = visit(Site(), baseline)
    assert (judgement.evidence, after) == ({"fingerprint_distance": 0}, baseline)


@pytest.mark.parametrize(
    ("intercept", "turned_to_spam", "likeness"),
    [(-1.1, False, Likeness.DIFFERENT), (-0.4, False, Likeness.DOUBTFUL), (-0.4, True, Likeness.DIFFERENT)],
)
def test_a_borderline_page_goes_by_its_chance_and_by_spam(baseline, intercept, turned_to_spam, likeness):
    traits = traits_of(read_page(LISTED, str(STRANGER).encode()), "riverwatch.example")
    comparison = compare(traits, baseline, SamenessModel(intercept, {}, Rarity({})), turned_to_spam)
    assert (comparison.likeness, comparison.baseline) == (likeness, baseline)


def test_a_baseline_is_small_and_versioned():
    links = "".join(f'<a href="/{word}">{word}</a><img src="/{word}.png">' for word in made_up_words("many", 900))
    first = visit(f"{Site(length=5000)}{links}")[1]
    stored = json.dumps(visit(f"{Site(length=5000, stories='tuesday')}{links[:9000]}", first)[1].to_json())
    assert len(stored) < 6000
    with pytest.raises(ProbekeeperError, match="Upgrade"):
        Baseline.from_json(json.loads(stored) | {"version": 2})
