import json
from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probekeeper.errors import InputError, ServiceError
from probekeeper.witnesses import steps
from probekeeper.witnesses.blocking import Blocking, BlockingRule, still_blocked
from probekeeper.witnesses.blocking_file import read_evidence
from tests.support.ooni_server import Ooni
from tests.support.stand_in import Answer

pytestmark = pytest.mark.usefixtures("no_waiting")

URL = "http://news.example/"
AS_OF = datetime(2026, 4, 1, 12, tzinfo=UTC)
HEADER = "url,country,confirmed,anomalies,measurements,date\n"


def blocked_countries(ws, wanted, as_of, online):
    counts = steps.measurement_counts(ws, wanted, as_of, online)
    return counts and steps.blocked_countries(ws, counts, wanted)


@pytest.mark.parametrize(
    ("confirmed", "anomalies", "measurements", "parked", "blocked"),
    [
        (1, 0, 500, False, True),
        (1, 0, 1, True, True),
        (0, 6, 10, False, True),
        (0, 5, 10, False, False),
        (0, 9, 9, False, False),
        (0, 100, 100, True, False),
    ],
)
def test_the_default_rule(confirmed, anomalies, measurements, parked, blocked):
    counts = [Blocking("ir", confirmed, anomalies, measurements), Blocking("zz", 5, 5, 10)]
    assert still_blocked(counts, parked, BlockingRule()) == counts[:blocked]


@pytest.fixture
def ooni(enter):
    return enter(Ooni())


def test_ooni_is_asked_in_bulk_and_once(ooni, configured):
    ooni.add(URL, "IR", 40, confirmed=30)
    ooni.add(URL, "DE", 40, anomalies=1)
    ooni.add(f"{URL}other", "RU", 40, confirmed=30)
    wanted = {URL: False} | {f"https://site{number}.example/": False for number in range(119)}
    expected = {url: [] for url in wanted} | {URL: [Blocking("ir", 30, 0, 40)]}
    ws = configured(ooni_url=ooni.url)
    for _ in range(2):
        assert blocked_countries(ws, wanted, AS_OF, True) == expected
    assert len(ooni.requests) == 3
    assert (ooni.requests[0].params["since"], ooni.requests[0].params["until"]) == ("2026-01-01", "2026-04-02")


SITES = {f"https://site{number:03}.example/": False for number in range(120)}


def unanswered(found):
    return [url for url, countries in found.items() if countries is None]


def test_failed_measurements_do_not_dilute_the_anomalies(ooni, configured, tmp_path):
    ooni.add(URL, "IR", 100, anomalies=40, failures=60)
    ooni.add(URL, "DE", 100, anomalies=3, failures=97)
    saved, table = tmp_path / "saved.json", tmp_path / "table.csv"
    saved.write_text(json.dumps({"result": ooni.rows}))
    table.write_text(f"url,country,confirmed,anomalies,measurements,failures\n{URL},IR,0,40,100,60\n{URL},DE,0,40,100,")
    for source in "ooni", str(saved), str(table):
        found = blocked_countries(configured(ooni_url=ooni.url, blocking_evidence=source), {URL: False}, AS_OF, True)
        assert found == {URL: [Blocking("ir", 0, 40, 100, 60)]}


def test_the_quota_is_not_overdrawn_and_later_days_go_on_from_there(ooni, configured):
    ws, left = configured(ooni_url=ooni.url), []
    for day in 0, 1, 6, 8:
        ooni.quota, ooni.cost, ws.clock_offset = 4000, 4000, timedelta(days=day)
        left.append(len(unanswered(blocked_countries(ws, SITES, AS_OF + ws.clock_offset, True))))
    # By the last day the first answers are too old, and are asked for again.
    assert (left[:3], len(ooni.requests)) == ([70, 20, 0], 4)


def test_an_answer_is_not_used_for_another_date(ooni, configured):
    ws = configured(ooni_url=ooni.url)
    for days in 0, -1, 30:
        blocked_countries(ws, {URL: False}, AS_OF + timedelta(days=days), True)
    assert len(ooni.requests) == 3


def test_a_query_that_is_too_large_is_halved_down_to_one_url(ooni, configured):
    ooni.add("https://site007.example/", "IR", 9, confirmed=9)
    ooni.is_too_large = lambda params: (
        "site060" in params["domain"] or ("site007" in params["domain"] and "input" not in params)
    )
    found = blocked_countries(configured(ooni_url=ooni.url), SITES, AS_OF, True)
    assert unanswered(found) == ["https://site060.example/"]
    assert found["https://site007.example/"] == [Blocking("ir", 9, 0, 9)]


def test_a_query_that_spends_the_whole_quota_is_not_the_next_runs_first(ooni, configured):
    ws = configured(ooni_url=ooni.url)
    ooni.is_too_large, ooni.cost = lambda params: "site000" in params["domain"], 4000
    with pytest.raises(ServiceError, match="quota"):
        blocked_countries(ws, SITES, AS_OF, True)
    ooni.quota = 4000
    assert len(unanswered(blocked_countries(ws, SITES, AS_OF, True))) == 70


def test_refusing_every_query_ends_the_halving(ooni, configured):
    ooni.is_too_large = lambda _: True
    with pytest.raises(ServiceError, match="400"):
        blocked_countries(configured(ooni_url=ooni.url), SITES, AS_OF, True)
    assert len(ooni.requests) < 20


def test_a_failed_batch_holds_only_its_own_urls(ooni, configured):
    ooni.script += [Answer("Bad gateway", 502)] * 3
    assert unanswered(blocked_countries(configured(ooni_url=ooni.url), SITES, AS_OF, True)) == list(SITES)[:50]


def test_the_thresholds_are_settings(ooni, configured):
    ooni.add(URL, "IR", 5, anomalies=2)
    lenient = configured(ooni_url=ooni.url, blocking_min_measurements=5, blocking_anomaly_share=0.3, blocking_days=1)
    assert blocked_countries(lenient, {URL: False}, AS_OF, True) == {URL: [Blocking("ir", 0, 2, 5)]}
    assert ooni.requests[0].params["since"] == "2026-03-31"


@pytest.mark.parametrize(
    "answer",
    [
        Answer({"msg": "Axis X and Y cannot be the same", "v": 0}),
        Answer({"detail": "query failed"}, 400),
        Answer({"detail": []}, 422),
        Answer({"error": "quota exceeded"}, 429),
        Answer({"result": {"confirmed_count": 0}}),
        Answer({"result": [{"input": URL, "probe_cc": "IR", "confirmed": 4}]}),
        Answer("Bad gateway", 502),
    ],
)
def test_a_failure_is_never_taken_for_not_blocked(ooni, configured, answer):
    ooni.answer = lambda _: answer
    with pytest.raises(ServiceError, match="OONI"):
        blocked_countries(configured(ooni_url=ooni.url), {URL: False}, AS_OF, True)


def test_the_check_is_skipped_when_off_and_in_archive_runs(ooni, configured):
    assert blocked_countries(configured(ooni_url=ooni.url, blocking_evidence="off"), {URL: False}, AS_OF, True) is None
    assert blocked_countries(configured(ooni_url=ooni.url), {URL: False}, AS_OF, False) is None
    assert not ooni.requests


def test_the_request_and_the_counts_match_oonis_own_records(ooni, configured, corpus):
    replies = corpus / "api-replies"
    recorded = json.loads(json.loads(next((replies / "ooni-aggregation").iterdir()).read_text())["body"])
    # The recording is by day. Its rows are given the two axes that we ask for.
    recorded["result"] = [row | {"input": URL, "probe_cc": "IR"} for row in recorded["result"]]
    ooni.script.append(Answer(recorded))
    [blocking] = blocked_countries(configured(ooni_url=ooni.url), {URL: False}, AS_OF, True)[URL]
    assert blocking.confirmed == sum(row["confirmed_count"] for row in recorded["result"])
    assert blocking.measurements == sum(row["measurement_count"] for row in recorded["result"])
    documented = json.loads((replies / "ooni-openapi.json").read_text())["paths"]["/api/v1/aggregation"]["get"]
    assert ooni.requests[0].params.keys() <= {parameter["name"] for parameter in documented["parameters"]}


@pytest.mark.parametrize("live", [True, False])
def test_a_file_replaces_ooni_and_only_its_recent_rows_count(configured, tmp_path, live):
    rows = [
        "IR,0,4,5,2026-03-01",
        "ir,0,3.0E+00,5.0,",
        "RU,9,0,9,2025-12-31",
        "CN,9,0,9,2026-04-02",
        'TR,1,0,"1,200",2026-04-01',
    ]
    (path := tmp_path / "evidence.csv").write_text(HEADER + "".join(f"{URL},{row}\n" for row in rows))
    found = blocked_countries(configured(blocking_evidence=str(path)), {URL: False}, AS_OF, live)
    assert found == {URL: [Blocking("ir", 0, 7, 10), Blocking("tr", 1, 0, 1200)]}


def test_a_saved_reply_is_evidence_as_json_or_csv(ooni, tmp_path):
    ooni.add(URL, "IR", 4, confirmed=3)
    [row] = ooni.rows
    for text in json.dumps({"result": [row]}), f"{','.join(row)}\n{','.join(map(str, row.values()))}\n":
        (path := tmp_path / "saved").write_text(text)
        assert read_evidence(path, date.min, date.max) == {URL: [Blocking("ir", 3, 0, 4)]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{HEADER}{URL},Iran,1,0,1,", ":2: 'Iran' is no country code"),
        (f"{HEADER}{URL},IR,-1,0,1,", ":2: '-1' is no count"),
        (f"{HEADER}{URL},IR,1", "is no count"),
        (f"{HEADER}{URL},IR,5,0,1,", "more blocks"),
        (f"{HEADER}{URL},IR,1,0,1,01/02/2026", "day first or month first"),
        ("url,country\n", "no header"),
        ("", "no header"),
        ('{"result": {"confirmed_count": 1}}', "axis_x=input"),
        ("[" * 100_000, "not valid JSON"),
    ],
    ids=range(9),
)
def test_a_file_that_cannot_be_trusted_is_refused(tmp_path, text, message):
    (path := tmp_path / "evidence.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_evidence(path, date.min, date.max)


def test_any_cells_give_counts_or_an_input_error(tmp_path):
    cell = st.sampled_from([URL, "IR", "0", "12", "2026-01-01", '"', "۱۲"]) | st.text(max_size=4)

    @settings(derandomize=True, max_examples=60, deadline=None)
    @given(st.lists(cell, min_size=3, max_size=5))
    def check(cells):
        (path := tmp_path / "evidence.csv").write_text(f"{HEADER}{URL},IR,{','.join(cells)}")
        try:
            counts = read_evidence(path, date.min, date.max)
        except InputError as error:
            assert str(path) in str(error)
        else:
            assert all(0 <= count.confirmed <= count.measurements for count in counts[URL])

    check()
