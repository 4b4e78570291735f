import json
import os
import random
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import insert

from probekeeper.forecasts.features import Look
from probekeeper.forecasts.inputs import load_labels, load_listed_urls
from probekeeper.forecasts.ranking import Past, forecast
from probekeeper.forecasts.steps import fit_forecasts
from probekeeper.history.risks import load_risks
from probekeeper.lists.removals import MAX_LINE_BYTES, find_removals, parse_log
from probekeeper.store.schema.lists import decisions
from tests.support.histories import START, add_captures, add_rows, day


def change(changed, size=40):
    return {"version": 1, "changed": changed, "parts": {"text": [size, 0.3 * changed, 0.3 * changed]}, "year": None}


def commit(repository, at, **files):
    repository.mkdir(exist_ok=True)
    for name, urls in files.items():
        (repository / f"{name}.csv").write_text("url,category_code\n" + "".join(f'"{url}",NEWS\n' for url in urls))
    environment = os.environ | {"GIT_AUTHOR_DATE": at.isoformat(), "GIT_CONFIG_GLOBAL": os.devnull}
    for command in (
        ["init", "-q"],
        ["add", "."],
        ["-c", "user.name=a", "-c", "user.email=a@b.c", "commit", "-qm", "x"],
    ):
        subprocess.run(["git", *command], cwd=repository, env=environment, check=True)


def decide(workspace, url, action, outcome, at, actor="curator", undone_at=None):
    values = {"url": url, "action": action, "outcome": outcome, "actor": actor, "decided_at": at}
    with workspace.db.write() as connection:
        connection.execute(insert(decisions).values(**values, undone_at=undone_at))


def test_removals_leave_out_respellings_and_moves(tmp_path):
    too_long = "http://long.example/" + "a" * MAX_LINE_BYTES
    first = ["http://a.example/", "http://b.example", "http://c.example/", "http://d.example/x,y", too_long]
    commit(tmp_path, day(0), ir=first, ru=[])
    commit(tmp_path, day(9), ir=["http://a.example/", "https://www.b.example/"], ru=["http://c.example/"])
    assert [(r.list_name, r.url, r.at) for r in find_removals(tmp_path)] == [("ir", "http://d.example/x,y", day(9))]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(["\x01", "\x011", "@@", "diff ", "--- ", "-", "+", "-http://"]), st.text())))
def test_any_log_is_read_without_a_crash(lines):
    assert all("://" in removal.url for removal in parse_log(map("".join, lines)))


@pytest.mark.parametrize("origin", ["{}/ir.csv", "file://{}"])
def test_labels_come_from_git_and_curators_but_not_the_policy(workspace, tmp_path, origin):
    names = ("pruned", "retired", "automatic", "undone", "spared", "duplicate")
    urls = {name: f"http://{name}.example/" for name in names}
    commit(tmp_path / "lists", day(0), ir=[urls["pruned"], urls["duplicate"], "https://duplicate.example/"])
    commit(tmp_path / "lists", day(50), ir=[urls["duplicate"]])
    rows = [{"list_name": "ir", "url": url, "in_upstream": name != "pruned"} for name, url in urls.items()]
    ids = add_rows(workspace, rows, origin.format(tmp_path / "lists"))
    decide(workspace, urls["retired"], "retire", "approved", day(60))
    decide(workspace, urls["automatic"], "retire", "approved", day(60), actor="policy")
    decide(workspace, urls["undone"], "retire", "approved", day(60), undone_at=day(61))
    decide(workspace, urls["spared"], "retire", "rejected", day(70))
    labels = load_labels(workspace, load_listed_urls(workspace))
    start = START.timestamp() / 86400
    assert labels.removed_on == {ids[urls["pruned"]]: start + 50, ids[urls["retired"]]: start + 60}
    assert labels.kept_on == {ids[urls["spared"]]: start + 70}


def test_a_history_that_cannot_be_fetched_costs_only_its_labels(workspace, tmp_path, caplog):
    add_rows(workspace, [{"list_name": "ir", "url": "http://a.example/"}], f"file://{tmp_path}/missing")
    assert "Too few labels" in fit_forecasts(workspace)["staleness"]["note"]
    assert "without the removals" in caplog.text


def test_risks_are_empty_until_fitted_and_if_damaged(workspace):
    assert load_risks(workspace) == {}
    workspace.snapshots.put("models/forecasts.json", b"{")
    assert load_risks(workspace) == {}


@pytest.mark.slow
def test_what_a_cycle_needs_imports_nothing_heavy():
    code = "import sys, probekeeper.forecasts.steps, probekeeper.history.schedule; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"sklearn", "pandas", "scipy", "lifelines"} & set(loaded)


@pytest.mark.slow
def test_neither_what_follows_a_removal_nor_the_length_of_a_history_leaks():
    dice = random.Random(1)
    removed_on = {url_id: dice.uniform(100, 300) for url_id in range(200)}
    pasts = [
        Past(
            url_id,
            f"{url_id}.example",
            0,
            url_id not in removed_on,
            [
                Look(at, "gone" if at > removed_on.get(url_id, 999) - 25 else "live", change(dice.random() < 0.5))
                for at in range(0, 400, 14)
            ],
        )
        for url_id in range(600)
    ]
    fitted = forecast([(pasts[url_id], at) for url_id, at in removed_on.items()], pasts, {})
    assert 0.4 < fitted["staleness"]["auc"] < 0.6
    assert "chance" in fitted["staleness"]["note"]
    assert fitted["risks"] == {}


@pytest.mark.slow
def test_sites_that_fall_quiet_like_the_removed_ones_rank_first(workspace, cli):
    dice = random.Random(2)
    sizes = {"removed": 40, "busy": 120, "fading": 10}
    urls = [f"http://{kind}{n}.example/" for kind, size in sizes.items() for n in range(size)]
    ids = add_rows(workspace, [{"list_name": "ir", "url": url, "retired": "removed" in url} for url in urls])
    for url in urls[:40]:
        decide(workspace, url, "retire", "approved", day(dice.uniform(200, 260)))
    quiet_from = {url: 80 if "removed" in url else 280 if "fading" in url else 999 for url in urls}
    add_captures(
        workspace,
        (
            (ids[url], day(at), "live", {"change": change(at < quiet_from[url] and dice.random() < 0.9)})
            for url in urls
            for at in range(0, 400, 14)
        ),
    )
    done = cli("stale", "--limit", 10, "--list", "IR", "--format", "json")
    assert {record["url"] for record in json.loads(done.stdout)} == set(urls[-10:])
    assert "Change: AUC" in done.stderr
    risks = load_risks(workspace)
    assert min(risks[ids[url]] for url in urls[-10:]) > 0.75
    assert not risks.keys() & {ids[url] for url in urls[:40]}
    assert "no list named" in cli("stale", "--list", "zz", expect=1).stderr
