"""A real scheduler runs each weekly DAG, and an audit."""

import json
from pathlib import Path

from tests.support.known_sites import serve_made_up_sites
from tests.support.scenes import PARKED, numbered, site_page, write_list

SIGNATURE_FILES = {
    "parking-domain-ns/list.json": ["newparker.example"],
    "parking-domain/list.json": ["45.0.0.7/32"],
    "sinkholes/list.json": ["45.0.1.0/24"],
}


def test_each_weekly_dag_does_its_work(airflow, tmp_path):
    sites = serve_made_up_sites(airflow.web)
    for path, entries in SIGNATURE_FILES.items():
        airflow.web.serve(f"http://signatures.example/{path}", json.dumps({"list": entries}))
    airflow.configure(
        topic_count=3,
        topic_alpha=0.1,
        harvest_sources=["links"],
        misp_lists_url="http://signatures.example",
        parking_services_url="",
        block_fingerprints_url="",
    )
    airflow.cli("run", write_list(tmp_path / "xx.csv", sites.live), env=airflow.web.env)
    airflow.web.requests.clear()
    api = airflow.api

    topics, maintenance = api.trigger("probekeeper_topics"), api.trigger("probekeeper_maintenance")
    assert "3 topics" in api.result(api.finish(topics), "fit")
    assert api.result(api.finish(maintenance), "signatures")["misp_name_servers"] > 0
    assert api.result(maintenance, "prune") == {"snapshots": 0, "bytes": 0}
    airflow.web.requests.clear()

    harvest, report = api.trigger("probekeeper_harvest", lists=["xx"]), api.trigger("probekeeper_report")
    assert "<html" in Path(api.result(api.finish(report), "scorecard")).read_text()
    api.finish_publishing(harvest)
    pages = {url for url in airflow.web.urls if not url.endswith("/robots.txt")}
    assert pages - set(sites.all), "No candidate was fetched"
    seeded = api.trigger("probekeeper_harvest", lists=["vote"], country="MW", seeds=[sites.live[0]], successors=False)
    api.finish_publishing(seeded)
    assert "Vetted" in api.result(seeded, "candidates")
    assert "seed" in airflow.cli("harvest", "vote", "--dropped").stdout
    for run in (topics, maintenance, harvest, report):
        assert {task["state"] for task in api.tasks(run)} == {"success"}
        assert "Returned value was: None" not in api.logs(run)


def test_an_audit_queues_its_findings_and_publishes_nothing(airflow, tmp_path):
    sold, *alive = numbered(4)
    for url in alive:
        airflow.web.serve(url, site_page(url))
    airflow.web.serve(sold, PARKED)
    airflow.configure(witnesses=[], harvest_sources=["links"])
    run = airflow.api.trigger("probekeeper_audit", list=str(write_list(tmp_path / "xx.csv", [sold, *alive])))
    summary = airflow.api.result(airflow.api.finish(run), "audit")
    assert summary["proposals"] == {"retire": {"unconfirmed": 1}}
    assert sold in Path(summary["report"]).read_text()
    assert airflow.cli.records("releases") == []
