import json
import math

import numpy as np
import pytest

from probekeeper.capture.snapshot import Response, Snapshot
from probekeeper.history.change import compare, outline
from probekeeper.history.schedule import change_rate, poisson_rate
from probekeeper.history.status import Observation
from probekeeper.reading.page import read_page
from probekeeper.verdicts.records import Verdict
from tests.support.histories import START, day

URL = "https://www.news.example/"


def page(lines, extra=""):
    html = f"<title>Daily news</title>{''.join(f'<p>Story number {line}</p>' for line in lines)}{extra}".encode()
    return json.loads(json.dumps(outline(Snapshot(URL, START), read_page(URL, html))))


def file(body):
    return outline(Snapshot(URL, START, hops=(Response(URL, 200, body=body),)), None)


def test_amplitudes_are_the_shares_inserted_and_deleted():
    change = compare(page("abcd"), page("abcefg"))
    assert change["changed"] is True
    assert change["parts"]["text"] == [6, round(3 / 7, 2), round(1 / 7, 2)]
    assert change["parts"]["title"] == [2, 0, 0]


def test_a_new_script_is_recorded_but_is_no_change_of_text():
    change = compare(page("ab"), page("ab", '<script src="/new.js"></script><img src="a.png">'))
    assert change["changed"] is False
    assert change["parts"]["scripts"] == change["parts"]["images"] == [1, 1, 0]


def test_links_are_told_apart_by_site():
    hrefs = ("/a", "https://m.news.example/b", "//news.example", "https://notnews.example/news.example", "mailto:a@b.c")
    parts = compare(page("a"), page("a", "".join(f'<a href="{href}">link</a>' for href in hrefs)))["parts"]
    assert [parts[name][0] for name in ("internal", "external", "emails")] == [3, 1, 1]


def test_the_outline_of_a_long_page_is_small_holds_no_text_and_sees_a_change_at_the_end():
    long = page(range(2000), "© 2009-2021, 2099")
    assert len(json.dumps(long)) < 1000
    assert "Story" not in json.dumps(long)
    assert long["year"] == 2021
    assert compare(long, page(range(2000), "© 2009-2022"))["changed"]


def test_files_are_compared_by_their_bytes():
    assert [compare(file(b"a"), file(body))["changed"] for body in (b"a", b"b")] == [False, True]


def test_cho_s_estimator():
    assert poisson_rate(10, 6, 10) == pytest.approx(-math.log(4.5 / 10.5))
    assert poisson_rate(10, 0, 70) == 0
    assert math.isfinite(poisson_rate(10, 10, 70))
    assert poisson_rate(0, 0, 0) is None


def test_it_finds_changes_that_counting_misses():
    changes = int((np.random.default_rng(1).poisson(0.2 * 7, 2000) > 0).sum())
    assert poisson_rate(2000, changes, 14000) == pytest.approx(0.2, rel=0.05)
    assert changes / 14000 < 0.12


def test_an_outage_is_no_change():
    verdicts = [(Verdict.LIVE, None), (Verdict.LIVE, False), (Verdict.UNKNOWN, True), (Verdict.LIVE, True)]
    assert (
        change_rate([Observation(day(n), verdict, changed=changed) for n, (verdict, changed) in enumerate(verdicts)])
        == 0
    )
