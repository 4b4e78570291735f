"""The Celery topology of docker-compose.yaml, with two workers."""

import asyncio
import threading
from collections import Counter

import pytest
import requests
from sqlalchemy import func, select

from probekeeper.store.schema.observations import captures, urls
from probekeeper.workspace import Workspace
from tests.support.airflow_api import DAILY, PUBLISH
from tests.support.cluster import Cluster
from tests.support.known_sites import latest_release, serve_made_up_sites
from tests.support.scenes import write_list
from tests.support.services import HOST, kill_family, sockets_of
from tests.support.web import Reply

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("cluster"), pytest.mark.timeout(1200)]

PAGE = f"<title>Town news</title><p>{'The council met again today. ' * 30}"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """After its first, scheduled cycle."""
    folder = tmp_path_factory.mktemp("cluster")
    with Cluster(folder) as cluster:
        cluster.start()
        cluster.web.serve("http://first.example/", PAGE)
        cluster.configure(list_sources=[write_list(folder / "first.csv", ["http://first.example/"])])
        cluster.api.unpause(PUBLISH)
        cluster.api.unpause(DAILY)
        (run,) = cluster.api.wait(lambda: cluster.api.runs(DAILY), "the scheduled run")
        cluster.api.finish_publishing(run)
        yield cluster


def read_anonymously(cluster, key, bucket="published"):
    reply = requests.get(f"{cluster.s3.endpoint}/{bucket}/{key}", timeout=60)
    reply.raise_for_status()
    return reply.content


def test_anyone_reads_releases_and_nobody_reads_snapshots_or_writes(cluster):
    assert latest_release(lambda key: read_anonymously(cluster, key), "first")[1] == ["http://first.example/"]
    stored = cluster.s3.client().list_objects_v2(Bucket="snapshots")["Contents"]
    refused = [("GET", f"snapshots/{item['Key']}") for item in stored]
    refused += [("GET", "snapshots"), ("PUT", "published/latest.json"), ("DELETE", "published/latest.json")]
    for method, path in refused:
        assert requests.request(method, f"{cluster.s3.endpoint}/{path}", timeout=60).status_code == 403, path


def test_the_health_checks_pass(cluster):
    for service, name in [("api-server", None), ("scheduler", None), ("dag-processor", None), ("worker", "worker0")]:
        cluster.api.wait(lambda: cluster.check_health(service, name).returncode == 0, service)  # noqa: B023
    assert requests.get(f"{cluster.s3.endpoint}/healthz", timeout=60).ok


def test_it_keeps_to_loopback_and_logs_no_secret(cluster):
    sockets = [found for process in cluster.processes.values() for found in sockets_of(process.pid)]
    assert {found.laddr for found in sockets if found.status == "LISTEN"} == {(HOST, cluster.port)}
    logs = cluster.logs()
    assert "Read 1 rows" in logs
    for name, secret in (line.split("=", 1) for line in (cluster.folder / ".env").read_text().split()):
        assert secret not in logs, name


def test_the_dead_leave_s3_on_the_third_strike_and_the_challenged_stay(cluster, tmp_path):
    sites = serve_made_up_sites(cluster.web)
    cluster.configure(list_sources=[write_list(tmp_path / "xx.csv", sites.all)])
    for cycle in (1, 2, 3):
        cluster.api.run_cycle(shards=2)
        listed = latest_release(lambda key: read_anonymously(cluster, key))[1]
        assert listed == (sites.all if cycle < 3 else sites.staying)


def test_a_shard_goes_on_after_its_worker_is_killed(cluster, tmp_path):
    quick = [f"http://quick{number}.example/" for number in range(30)]
    slow = [f"http://slow{number}.example/" for number in range(30)]
    killed = threading.Event()

    async def answer_after_the_kill(request):
        while not killed.is_set():
            await asyncio.sleep(0.1)
        return PAGE

    for url in quick:
        cluster.web.serve(url, Reply(status=404))
    for url in slow:
        cluster.web.serve(url, answer_after_the_kill)
    cluster.configure(list_sources=[write_list(tmp_path / "yy.csv", quick + slow)], vantage_sample=0)

    with Workspace.open(tmp_path, database_url=cluster.database_url) as ws:

        def stored():
            query = select(urls.c.url, func.count()).join(captures, captures.c.url_id == urls.c.id)
            with ws.db.read() as connection:
                return dict(connection.execute(query.where(urls.c.url.in_(quick + slow)).group_by(urls.c.url)).all())

        run = cluster.api.trigger(DAILY, shards=2)
        cluster.api.wait(lambda: set(stored()) >= set(quick), "both shards to be half done")
        kill_family(cluster.processes["worker1"])
        killed.set()
        cluster.api.finish_publishing(run)

        assert sorted(task["try_number"] for task in cluster.api.tasks(run) if task["task_id"] == "snapshot") == [1, 2]
        assert stored() == dict.fromkeys(quick + slow, 1)
        with ws.db.read() as connection:
            assert set(connection.scalars(select(urls.c.strikes).where(urls.c.url.in_(quick)))) == {1}
    fetches = Counter(cluster.web.urls)
    assert {fetches[url] for url in quick} == {1}
    assert latest_release(lambda key: read_anonymously(cluster, key), "yy")[1] == quick + slow
