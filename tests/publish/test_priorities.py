"""What a probe is given when we choose for it: nothing that endangers it, and the most telling URLs first."""

import random
from datetime import timedelta

import pytest
from sqlalchemy import insert, select

from probekeeper.capture.costs import probe_bytes
from probekeeper.capture.snapshot import Response, Snapshot
from probekeeper.categories import CATEGORIES
from probekeeper.curation.decisions import Decider
from probekeeper.curation.proposals import Action, Concern, Draft
from probekeeper.curation.queue import raise_proposals
from probekeeper.curation.safety import check_settings, load_safety, unharvested_categories
from probekeeper.errors import InputError, SettingsError
from probekeeper.harvest.brief import Brief
from probekeeper.harvest.seeding import apply_brief
from probekeeper.publish.budgets import Budget, choose, pull_within
from probekeeper.publish.pulling import open_remote
from probekeeper.publish.short_forms import Priced
from probekeeper.publish.steps import publish, roll_back, signing_key
from probekeeper.store.schema.observations import captures, urls
from probekeeper.witnesses.countries import refresh_countries
from tests.support.lists import HEADER, current_manifest, load, released, released_rows, set_url, site
from tests.support.ooni_server import Ooni
from tests.support.probes import Served

NEWS = {f"news{number}": "NEWS" for number in range(40)}


def listed(ws, name, codes):
    rows = (
        f"{row if '/' in row else site(row)},{code},{CATEGORIES[code]},2020-01-15,test,\n"
        for row, code in codes.items()
    )
    load(ws, name, HEADER + "".join(rows))


def priorities(ws, name="ke"):
    return {row["url"]: int(row["priority"]) for row in released_rows(ws, f"priorities/{name}.csv")}


def files_with(ws, text):
    return {path for path in current_manifest(ws.published)["files"] if text in released(ws, path)} - {"changes.md"}


def test_denied_categories_leave_every_form_of_the_countrys_list_and_no_other(configured, caplog):
    ws = configured()
    listed(ws, "af", {"kept": "NEWS", "own-bet": "GMB", "both": "GMB", "http://www.renamed.example/": "NEWS"})
    listed(ws, "ke", {"kept": "NEWS"})
    listed(ws, "global", {"world": "NEWS", "world-bet": "GMB", "both": "NEWS", "renamed": "GMB"})
    publish(ws)
    ws = configured(lists={"af": {"deny_categories": ["gmb"]}})
    assert publish(ws).is_new
    for name in ("own-bet", "world-bet", "both", "renamed"):
        assert not [path for path in files_with(ws, f"{name}.example") if "/af." in path]
    assert {"lists/global.txt", "short/global.20.txt", "combined/ke.txt"} <= files_with(ws, "world-bet")
    assert released(ws, "combined/af.txt").split() == [site("kept"), site("world")]
    assert "Unsafe for volunteers. It is GMB" in released(ws, "changes.md")
    with pytest.raises(InputError, match="GMB"), ws.db.write() as connection:
        Decider(connection, ws.settings, ws.now(), "curator").add("af", site("new"), "GMB")
    assert "GMB" in unharvested_categories(load_safety(ws).policy_for("af"))
    assert not publish(ws).is_new
    roll_back(ws, "previous")
    assert "GMB in combined/af.csv" in caplog.text


def test_a_denial_that_touches_only_global_rows_is_still_released(configured):
    ws = configured()
    listed(ws, "af", {"kept": "NEWS"})
    listed(ws, "global", {"bet": "GMB"})
    publish(ws)
    ws = configured(deny_categories=["GMB"])
    assert "priorities changed" in publish(ws).summary
    assert [released(ws, path).split() for path in ("combined/af.txt", "lists/global.txt")] == [
        [site("kept")],
        [site("bet")],
    ]


def test_a_theme_list_takes_no_global_row_that_its_countrys_rules_forbid(configured):
    ws = configured(lists={"mw": {"deny": ["denied.example"], "sensitive_categories": ["MILX"]}})
    listed(ws, "vote", {"kept": "NEWS", "http://hate.example": "REL"})
    listed(ws, "global", {"world": "NEWS", "denied": "NEWS", "adult": "PORN", "hate": "HATE", "armed": "MILX"})
    apply_brief(ws, "vote", Brief(country="mw"))
    publish(ws)
    assert released(ws, "lists/vote.txt").split() == [site("kept")]
    assert released(ws, "combined/vote.txt").split() == [site("kept"), site("world"), site("armed")]
    ws = configured(lists={"mw": {"deny": ["denied.example"]}})
    assert publish(ws).is_new
    assert released(ws, "combined/vote.txt").split() == [site("kept"), site("world")]


def test_settings_that_miss_their_aim_are_named(configured):
    ws = configured(lists={"af": {"deny": ["PORN", ".news"]}, "global": {"deny_categories": ["GMB"]}})
    for name in ("af", "global"):
        listed(ws, name, {name: "NEWS"})
    as_ending, on_global = check_settings(ws)
    assert 'deny_categories = ["PORN"]' in as_ending
    assert "does nothing" in on_global
    with pytest.raises(SettingsError, match="'PRON' is not a category"):
        configured(deny_categories=["PRON"])


def test_sensitive_rows_stay_out_of_short_forms_until_their_own_setting_lets_them_in(configured):
    ws = configured(sensitive_categories=["PORN", "MILX"])
    listed(ws, "ir", {"a": "NEWS", "adult": "PORN", "armed": "MILX", "xxx-films": "MMED", "http://hate.example": "REL"})
    listed(ws, "global", {"world": "NEWS", "hate": "HATE"})
    publish(ws)
    assert released(ws, "short/ir.100.txt").split() == [site("a")]
    assert set(released(ws, "mixed/ir.20.txt").split()) == {site("a"), site("world")}
    assert len(priorities(ws, "ir")) == len(released(ws, "lists/ir.txt").split()) == 5
    publish(ws := configured(lists={"ir": {"sensitive_in_short": ["MILX"]}}))
    assert released(ws, "short/ir.100.txt").split() == [site("a"), site("armed")]


def test_blocking_in_the_lists_own_country_comes_first(configured, tmp_path, caplog):
    evidence = tmp_path / "blocks.csv"

    def write(confirmed):
        rows = [("shop", "KE", confirmed), ("world-game", "KE", 40), ("elsewhere", "IR", 40), ("adult", "KE", 40)]
        lines = (f"{site(name)},{country},{count},0,46\n" for name, country, count in rows)
        evidence.write_text("url,country,confirmed,anomalies,measurements\n" + "".join(lines))

    write(40)
    ws = configured(blocking_evidence=str(evidence))
    listed(ws, "ke", NEWS | {"shop": "COMM", "elsewhere": "COMM", "adult": "PORN", "health": "PUBH"})
    listed(ws, "global", {f"world{number}": "NEWS" for number in range(600)} | {"world-game": "GAME"})
    publish(ws)
    found = priorities(ws)
    assert found[site("shop")] > 100 > found[site("health")] > found[site("elsewhere")] > found[site("adult")] == 0
    assert released(ws, "short/ke.20.txt").split()[0] == site("shop")
    assert set(released(ws, "mixed/ke.20.txt").split()[:2]) == {site("shop"), site("world-game")}
    write(41)
    assert not publish(ws).is_new
    write(0)
    assert publish(ws).is_new
    assert site("shop") not in released(ws, "short/ke.20.txt")
    evidence.write_text("damaged")
    publish(ws)
    assert "no account of blocking" in caplog.text


def test_ooni_is_asked_weekly_by_cycles_and_never_by_publish(configured):
    with Ooni() as ooni:
        ws = configured(ooni_url=ooni.url)
        listed(ws, "ke", NEWS | {"https://shop.example/deep": "COMM"})
        ooni.add("https://shop.example/deep", "ke", 12, anomalies=11)
        publish(ws)
        assert not ooni.requests
        refresh_countries(ws)
        refresh_countries(ws)
        assert len(ooni.requests) == 1
        ooni.quota, later = 0, ws.now() + timedelta(days=7)
        ws.now = lambda: later
        refresh_countries(ws)
        assert len(ooni.requests) > 1
    publish(ws)
    assert released(ws, "short/ke.20.txt").split()[0] == "https://shop.example/deep"


def test_failing_spam_abandoned_and_unsafe_rows_have_no_priority(configured):
    ws = configured(deny=["denied.example"])
    listed(ws, "ke", dict.fromkeys(("well", "foreign", "failing", "spam", "abandoned", "denied"), "NEWS"))
    set_url(ws, site("failing"), status="failing")
    publish(ws)
    drafts = [
        Draft("ke", Action.INSPECT, site("abandoned"), "NEWS", "", grounds="in fr, abandoned 2015"),
        Draft("ke", Action.INSPECT, site("foreign"), "NEWS", "", grounds="in fr"),
        Draft("ke", Action.RETIRE, site("spam"), "NEWS", "", grounds="spam", concern=Concern.SPAM),
    ]
    with ws.db.write() as connection:
        abandoned = min(raise_proposals(connection, drafts, "test", ws.now()))
    publish(ws)
    assert {url for url, priority in priorities(ws).items() if priority} == {site("well"), site("foreign")}
    with ws.db.write() as connection:
        Decider(connection, ws.settings, ws.now(), "curator").reject(abandoned)
    publish(ws)
    assert priorities(ws)[site("abandoned")]


def test_the_cost_is_that_of_the_last_whole_live_page(configured):
    ws = configured()
    listed(ws, "ke", {"seen": "NEWS", "unseen": "NEWS"})

    def cost(*hops, **more):
        return probe_bytes(Snapshot("http://a.example/", ws.now(), hops=hops, **more))

    page = Response(site("a"), 200, body=b"x" * 30_000)
    assert 30_000 < cost(page) < cost(Response("http://a.example/", 301), page) < 40_000
    assert 500_000 < cost(Response(site("a"), 200, (("Content-Length", "9000000"),), truncated="media")) < 540_000
    assert cost(Response(site("a"), 304), not_modified=True) is None
    with ws.db.write() as connection:
        url_id = connection.scalar(select(urls.c.id).where(urls.c.url == site("seen")))
        common = {"url_id": url_id, "origin": "live", "rule": "", "reason": "", "judge_version": ""}
        for day, (verdict, size) in enumerate([("live", 9000), ("live", 36_200), ("live", None), ("unknown", 2000)]):
            moment = ws.now() + timedelta(days=day - 9)
            connection.execute(insert(captures).values(captured_at=moment, verdict=verdict, probe_bytes=size, **common))
    publish(ws)
    costs = {row["url"]: row["bytes"] for row in released_rows(ws, "priorities/ke.csv")}
    assert costs == {site("seen"): "37000", site("unseen"): "100000"}


@pytest.mark.parametrize("text", ["3MB", "2.5 mib", "20"])
def test_a_budget_is_kept_and_its_rotation_reaches_every_row(text):
    chance, budget = random.Random(1), Budget.parse(text)
    rows = [Priced(site(n), chance.randint(1, 100), chance.randint(5000, 500_000)) for n in range(200)]
    rows += [Priced(site("blocked"), 220, 520_000), Priced(site("nil"), 0, 1000)]
    turn, seen = b"", set()
    for _ in range(200):
        chosen, turn = choose(rows, budget, turn)
        assert 0.9 * budget.amount < sum(map(budget.cost, chosen)) <= budget.amount
        assert rows[-2] in chosen
        seen.update(chosen)
    assert seen == set(rows[:-1])


@pytest.mark.parametrize("text", ["", "0", "0MB", "-5", "5.5", "5M", "1e9", "5 apples", "9" * 5000])
def test_a_bad_budget_is_refused(text):
    with pytest.raises(InputError, match="5MB"):
        Budget.parse(text)


def test_pull_with_a_budget(configured, cli, tmp_path):
    ws = configured()
    listed(ws, "ke", NEWS | {"adult": "PORN"})
    listed(ws, "global", {"world": "ANON"})
    publish(ws)
    key, output = signing_key(ws).public, tmp_path / "probe" / "ke.txt"
    with Served(ws.published) as server:

        def pulled(budget, wanted="ke"):
            pull_within(Budget.parse(budget), [open_remote(server.url)], key, wanted, output)
            return output.read_text().split()

        cli("pull", server.url, "ke", "--public-key", str(key), "--budget", "1.2MB", "--output", str(output))
        first, server.sent = output.read_text().split(), 0
        second = pulled("1.2MB")
        assert server.sent < 2000
        assert (len(first), len(second), len(set(first) & set(second))) == (12, 12, 9)
        assert set(pulled("1GB", "mixed/ke")) == {*map(site, NEWS), site("world")}
        for budget, wanted, why in [("9kB", "ke", "larger"), ("5", "ke.csv", "takes a list"), ("5", "zz", "Choose")]:
            with pytest.raises(InputError, match=why):
                pulled(budget, wanted)
        assert len(output.read_text().split()) == 41
        publish(configured(deny_categories=["NEWS"]))
        assert "no URL" in cli("pull", server.url, "ke", "--public-key", key, "--budget=5", "--output", output).stderr
        assert output.read_text() == ""
