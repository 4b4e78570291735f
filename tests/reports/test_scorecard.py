import csv
import io
import json
import re

import pytest
from sqlalchemy import insert, update

from probekeeper.errors import InputError
from probekeeper.reports.page import as_html
from probekeeper.reports.steps import make_report, publish_report
from probekeeper.reports.tidy import as_csv, as_json
from probekeeper.store.schema.lists import decisions, proposals
from probekeeper.store.schema.observations import urls
from tests.support.histories import START, add_captures, add_cycle, add_rows, add_topics, day


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def add_known_lifetimes(ws, name, step, **columns):
    """21 URLs seen every 10 days; the nth dies between day n * step and the next visit."""
    ids = add_rows(ws, [{"list_name": name, "url": f"http://{name}{n}.example/", **columns} for n in range(21)])
    add_captures(
        ws,
        (
            (url_id, day(at), "live" if at <= n * step else "parked")
            for n, url_id in enumerate(ids[f"http://{name}{n}.example/"] for n in range(21))
            for at in range(0, 21 * step + 10, 10)
        ),
    )
    return ids


@pytest.mark.slow
def test_medians_of_known_lifetimes_on_both_databases(any_workspace):
    add_known_lifetimes(any_workspace, "fast", 10)
    add_known_lifetimes(any_workspace, "slow", 30, retired=True)
    add_cycle(any_workspace, day(700))
    report = strict_json(as_json(make_report(any_workspace)))
    assert {name: card["median_lifetime_days"] for name, card in report["lists"].items()} == {"fast": 105, "slow": 305}
    assert report["as_of"] == "2025-12-01"
    assert report["lists"]["slow"]["rows"] == 0
    assert report["lists"]["fast"]["timelines"]["step_off"] == 21
    (ratio,) = report["hazards"]["ratios"]
    assert ratio["level"] == "slow"
    assert ratio["high"] < 1


def test_unknown_blocked_and_void_captures_are_no_evidence(workspace):
    ids = add_known_lifetimes(workspace, "ir", 10).values()
    add_captures(workspace, ((id_, day(at), kind) for id_ in ids for at, kind in ((3, "unknown"), (104, "blocked"))))
    add_captures(workspace, ((id_, day(900), "live") for id_ in ids), void=True)
    card = make_report(workspace)["lists"]["ir"]
    assert card["median_lifetime_days"] == card["survival"]["without_revival"]["median_days"] == 105


def test_a_url_on_two_lists_counts_once_from_its_first_listing(workspace):
    ids = add_known_lifetimes(workspace, "ir", 10)
    add_rows(workspace, [{"list_name": "af", "url": url, "date_added": "2024-01-02"} for url in ids])
    report = make_report(workspace)
    assert report["lists"]["af"]["median_lifetime_days"] == 104
    assert report["overall"]["median_lifetime_days"] == report["categories"]["NEWS"]["median_lifetime_days"] == 105
    assert report["overall"]["survival"]["with_revival"]["followed"] == report["hazards"]["urls"] == 21


def test_the_five_criteria_overlap_and_copies_of_a_small_list(workspace):
    hosts = ["a", "www.a", "dead", "failing", "shared", "alias", "mirror", "silent"]
    rows = [{"list_name": "ir", "url": f"http://{host}.example/"} for host in hosts]
    rows[-1]["category_code"] = "HUMR"
    rows += [{"list_name": "global", "url": url} for url in ("https://shared.example/", "http://dead.example/page")]
    ids = {url.removeprefix("http://").removesuffix(".example/"): id_ for url, id_ in add_rows(workspace, rows).items()}
    same = {"fingerprint": "00ff00ff00ff00ff", "final_url": "http://a.example/"}
    more = {"a": same, "alias": same, "mirror": same | {"final_url": "http://mirror.example/"}}
    verdicts = {"dead": "gone", "failing": "changed", "silent": "unknown"}
    add_captures(workspace, [(ids[host], day(1), verdicts.get(host, "live"), more.get(host, {})) for host in hosts])
    add_cycle(workspace, day(365.25 * 3))
    with workspace.db.write() as connection:
        connection.execute(update(urls).where(urls.c.id == ids["dead"]).values(status="dead"))

    report = make_report(workspace)
    card = report["lists"]["ir"]
    assert card["breadth"]["score"] == pytest.approx(2 / 30, abs=1e-4)
    assert card["depth"]["score"] == pytest.approx((4 / 5 + 1 / 5) / 2)
    assert card["freshness"]["score"] == pytest.approx(5 / 7, abs=1e-4)
    assert card["efficiency"]["duplicate_urls"] == [f"http://{host}.example/" for host in ("www.a", "shared", "alias")]
    assert card["efficiency"]["wasted_share"] == 5 / 8
    assert card["upkeep"]["score"] == (7 / 8 + 0.5) / 2
    assert [task["kind"] for task in card["tasks"]] == ["dead", "failing", "duplicates", "idle", "gaps"]
    assert card["tasks"][-1]["count"] == len(card["breadth"]["missing_categories"]) - 5
    assert report["lists"]["global"]["freshness"]["score"] is None
    (pair,) = report["overlap"]
    assert (pair["url_jaccard"], pair["host_jaccard"]) == (1 / 8, round(2 / 7, 4))
    assert [len(group) for group in report["copies"]] == [3]
    assert card["median_lifetime_days"] is None
    assert "<svg viewBox" not in as_html(report)
    assert "Too little data for a survival curve" in as_html(report)


def test_topics_are_compared_with_the_list_named(workspace):
    rows = [{"list_name": name, "url": f"http://{name}{n}.example/"} for name in ("ir", "top") for n in range(40)]
    ids = add_rows(workspace, rows)
    weights = {id_: {1: 0.8, 2: 0.2} if "//ir" in url else {1: 0.2, 2: 0.8} for url, id_ in ids.items()}
    add_topics(workspace, {1: ["protest"], 2: ["shoes"]}, weights)
    by_list = make_report(workspace, "top")["associations"]["by_list"]
    ratios = {(cell["group"], cell["subject"]): cell["odds_ratio"] for cell in by_list["significant"]}
    assert ratios == pytest.approx({("ir", "protest (#1)"): 16, ("ir", "shoes (#2)"): 1 / 16})
    with pytest.raises(InputError, match="no list named"):
        make_report(workspace, "zz")


def test_text_from_lists_stays_text(workspace):
    name, url = '=1+1"><script>', "http://a.example/<script>alert(1)</script>"
    add_rows(workspace, [{"list_name": name, "url": url}, {"list_name": name, "url": url.replace("http", "https")}])
    report = make_report(workspace)
    page = as_html(report)
    assert "alert(1)" in page
    assert "<script" not in page
    assert not re.search(r"""(?:src|href)=["'](?!#|data:)|url\(|@import""", page)
    assert next(csv.DictReader(io.StringIO(as_csv(report))))["list"] == f"'{name}"


def test_what_is_published_holds_nothing_private(workspace):
    url, url_id = add_known_lifetimes(workspace, "ir", 10).popitem()
    add_captures(workspace, [(url_id, day(1), "live")], title="SECRET title")
    add_topics(workspace, {1: ["protest"]}, {url_id: {1: 1}})
    add_cycle(workspace, day(300))
    decision = {"url": url, "action": "pin", "outcome": "approved", "actor": "SECRET", "note": "SECRET"}
    proposal = dict.fromkeys(("url", "category_code", "raised_by", "reason"), "SECRET") | {"action": "add"}
    with workspace.db.write() as connection:
        connection.execute(insert(decisions).values(**decision, decided_at=START))
        connection.execute(
            insert(proposals).values(**proposal, list_name="ir", priority=1, state="open", created_at=START)
        )
    assert publish_report(workspace).endswith("reports/index.html")
    keys = list(workspace.published.keys())
    assert len(keys) == 6
    assert "reports/2024-10-27/scorecard.csv" in keys
    assert not any(b"SECRET" in workspace.published.get(key) for key in keys)
    assert strict_json(workspace.published.get("reports/scorecard.json"))["tasks"][0]["kind"] == "proposals"
    assert b"<svg viewBox" in workspace.published.get("reports/index.html")


def test_an_empty_home_gives_a_sentence(workspace):
    report = make_report(workspace)
    assert strict_json(as_json(report))["lists"] == {}
    assert as_csv(report).count("\n") == 1
    assert "no lists yet" in as_html(report)


@pytest.mark.slow
def test_the_summary_leads_with_what_to_do(cli, workspace):
    add_known_lifetimes(workspace, "ir", 10)
    done = cli("report")
    assert re.search(r"What to do first.*\nir +21 .*105 days", done.stdout, re.DOTALL)
    assert done.stderr == ""
