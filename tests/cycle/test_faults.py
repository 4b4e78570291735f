"""Real faults in real cycles: nothing finished is lost, nothing counts twice, and the next run goes on."""

import asyncio
import gzip
import hashlib
import json
import pickle
import signal
import subprocess
import sys
import threading
from collections import Counter

import pytest
from sqlalchemy import func, select

from probekeeper.curation.lookups import logged_decisions, statuses, url_ids
from probekeeper.cycle.daily import Plan
from probekeeper.store.objects import MissingObjectError
from probekeeper.store.schema.observations import captures
from probekeeper.visits.stored import load_snapshot
from probekeeper.workspace import Workspace
from tests.support.cli import COMMAND
from tests.support.scenes import NOT_FOUND, numbered, site_page, write_list
from tests.support.services import S3, Postgres, family_of, is_alive, kill_family, wait_for
from tests.support.web import Reply, endless, hang

pytestmark = pytest.mark.slow

# Enough for two shards.
URLS = numbered(420)
DEAD = URLS[:5]


class Rig:
    """One strike retires here, so that a single cycle passes through every stage."""

    def __init__(self, cli, web, folder):
        self.cli, self.web, self.folder = cli, web, folder
        self.settings = {}
        self.configure(strikes=1, strike_span_days=0, browser="off", blocking_evidence="off", workers=2)
        self.configure(fetch_timeout=300)
        self.list = write_list(folder / "xa.csv", URLS)
        self.open_all()

    def configure(self, **settings):
        self.settings |= settings
        self.cli.env = {f"PROBEKEEPER_{name.upper()}": str(value) for name, value in self.settings.items()}

    def open_all(self):
        for url in URLS:
            self.web.serve(url, NOT_FOUND if url in DEAD else site_page(url))

    def start_and_stall(self, stall=hang, **options):
        """Starts a cycle in which a tenth of the sites stall, and waits until it has stored all the others."""
        stalled = URLS[-42:]
        for url in stalled:
            self.web.serve(url, stall)
        with self.workspace() as ws:
            ws.db  # noqa: B018
            process = self.cli.start("run", self.list, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)
            wait_for(lambda: process.poll() is not None or stored(ws) == len(URLS) - len(stalled), "snapshots")
        assert process.poll() is None, process.stderr.read()
        return process

    def workspace(self):
        return Workspace.open(self.cli.home, **self.settings)

    def assert_recovers(self, refetches_only=None):
        self.open_all()
        self.web.requests.clear()
        with self.workspace() as ws:
            assert_whole_or_absent(ws.published)
            self.cli("run", self.list)
            assert assert_whole_or_absent(ws.published) == URLS[5:]
            assert Counter(record["strikes"] for record in statuses(ws, url_ids(ws))) == {0: len(URLS) - 5, 1: 5}
            assert sorted(decision["url"] for decision in logged_decisions(ws) if decision["list"]) == DEAD
            with ws.db.read() as connection:
                ids = list(connection.scalars(select(captures.c.id)))
            assert {load_snapshot(ws, capture_id).url for capture_id in ids} == set(URLS)
        if refetches_only is not None:
            # Besides those, only the sample that tests our own network.
            assert len(set(self.web.urls) & set(URLS) - set(refetches_only)) <= 30


def stored(ws):
    with ws.db.read() as connection:
        return connection.scalar(select(func.count()).select_from(captures))


def assert_whole_or_absent(store):
    try:
        latest = json.loads(store.get("latest.json"))
    except MissingObjectError:
        return None
    for path, facts in json.loads(store.get(latest["manifest"]))["files"].items():
        assert hashlib.sha256(store.get(f"releases/{latest['version']}/{path}")).hexdigest() == facts["sha256"]
    return store.get(f"releases/{latest['version']}/lists/xa.txt").decode().split()


@pytest.fixture
def rig(cli, proxied_web, tmp_path, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    return Rig(cli, proxied_web, tmp_path)


# Runs the real command, which kills itself on entering a function for the nth time.
KILLED_AT = """
import os, pkgutil, signal, sys
owner, _, name = sys.argv.pop(1).rpartition(".")
owner, calls = pkgutil.resolve_name(owner), iter(range(int(sys.argv.pop(1)) - 1))
real = getattr(owner, name)
def fatal(*arguments, **options):
    if next(calls, None) is None:
        os.kill(os.getpid(), signal.SIGKILL)
    return real(*arguments, **options)
setattr(owner, name, fatal)
from probekeeper.cli import main
main()
"""


@pytest.mark.parametrize(
    ("function", "call"),
    [
        ("probekeeper.store.url_rows._new_row", 100),
        ("probekeeper.visits.recording.save_last_seen", 2),
        ("probekeeper.visits.statuses._summary", 100),
        ("probekeeper.curation.decisions:Decider.approve", 3),
        ("probekeeper.publish.writing:ReleaseWriter._put", 4),
    ],
)
def test_sigkill_while_importing_recording_settling_curating_or_publishing(rig, function, call):
    command = [sys.executable, "-c", KILLED_AT, function, str(call), "run", rig.list]
    killed = subprocess.run(command, env=rig.cli.environment({"PROBEKEEPER_WORKERS": "1"}), capture_output=True)
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    rig.assert_recovers()


def test_sigkill_mid_shard_keeps_what_was_finished_and_leaves_no_worker(rig):
    with rig.start_and_stall() as process:
        refused = rig.cli("run", rig.list, expect=1)
        assert "Another cycle is running" in refused.stderr
        rig.cli("pin", URLS[100])
        family = family_of(process.pid)
        process.kill()
    wait_for(lambda: not any(map(is_alive, family)), "the workers to end")
    rig.assert_recovers(refetches_only=URLS[-42:])
    assert rig.cli.records("status", URLS[100])[0]["pinned"]


def gated(gate):
    async def answer(request):
        while not gate.is_set():
            await asyncio.sleep(0.05)
        return site_page(request.url)

    return answer


def test_a_worker_lost_mid_shard(rig):
    gate = threading.Event()
    with rig.start_and_stall(gated(gate)) as process:
        [worker] = [member for member in family_of(process.pid) if "cycle.workers" in " ".join(member.cmdline())]
        worker.kill()
        gate.set()
        assert "run again" in process.communicate()[1]
    assert process.returncode == 1
    rig.assert_recovers(refetches_only=URLS[-42:])


# Runs a worker whose shard fails, and whose parent lets go of it while it reports that.
FAILS_AS_ITS_PARENT_STOPS = """
import os, runpy, time
from probekeeper.cycle import daily
from probekeeper.errors import StoreError
class SlowToReport(StoreError):
    def __str__(self):
        del SlowToReport.__str__
        os.write(1, b"reporting")
        time.sleep(60)
def fail(*arguments):
    raise SlowToReport
daily.snapshot_shard = fail
runpy.run_module("probekeeper.cycle.workers", run_name="__main__")
"""


def test_a_worker_that_is_stopped_while_it_fails_prints_no_traceback(workspace):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", FAILS_AS_ITS_PARENT_STOPS], bufsize=0, **pipes) as worker:
        worker.stdin.write(pickle.dumps((workspace, Plan(1, 2), 1)) + pickle.dumps("go"))
        assert worker.stdout.read(9) == b"reporting"
        assert worker.communicate(timeout=30)[1] == b""


def test_ctrl_c_stops_without_waiting_for_slow_hosts(rig):
    with rig.start_and_stall(endless(b" ", pause=0.5), start_new_session=True) as process:
        family = family_of(process.pid)
        process.send_signal(signal.SIGINT)
        # The stalled fetches have 300 seconds left.
        errors = process.communicate(timeout=60)[1]
    assert (process.returncode, "Traceback" in errors) == (130, False)
    wait_for(lambda: not any(map(is_alive, family)), "the workers to end")
    rig.assert_recovers(refetches_only=URLS[-42:])


@pytest.mark.parametrize("kind", [Postgres, S3])
def test_the_database_or_s3_going_away(rig, kind, monkeypatch):
    gate = threading.Event()
    with kind() as server:
        if kind is Postgres:
            rig.configure(database_url=server.new_database())
        else:
            for name, value in server.env.items():
                monkeypatch.setenv(name, value)
            rig.configure(snapshots=server.new_bucket(), published=server.new_bucket(), s3_endpoint=server.endpoint)
        with rig.start_and_stall(gated(gate)) as process:
            try:
                server.kill()
                gate.set()
                errors = process.communicate(timeout=240)[1]
            finally:
                kill_family(process)
        assert (process.returncode, "Traceback" in errors, "run again" in errors) == (1, False, True), errors
        server.start()
        rig.assert_recovers(refetches_only=URLS[-42:])


# In a mount namespace of its own: runs the command with the home on a tiny disk, then copies that disk out.
ON_A_SMALL_DISK = """
size=$1 disk=$2 home=$3 && shift 3
mount -t tmpfs -o size=$size tmpfs "$disk" || exit 99
PROBEKEEPER_HOME="$disk" "$@"
code=$?
cp -r "$disk" "$home"
exit $code
"""


@pytest.mark.parametrize("size", ["700k", "2m"])
def test_a_full_disk(rig, tmp_path, size):
    disk = tmp_path / "disk"
    disk.mkdir()
    namespace = ["unshare", "--map-root-user", "--mount", "sh", "-c", ON_A_SMALL_DISK, "sh", size, disk, rig.cli.home]
    done = subprocess.run(
        [*namespace, *COMMAND, "run", rig.list], env=rig.cli.environment(), capture_output=True, text=True
    )
    if done.returncode == 99 or done.stderr.startswith("unshare:"):
        pytest.skip("needs the right to mount a small disk in a namespace")
    assert (done.returncode, "Traceback" in done.stderr, "disk space" in done.stderr) == (1, False, True), done.stderr
    rig.assert_recovers()


def test_hostile_servers_do_not_stop_a_cycle(scene, proxied_web):
    urls = numbered(12)
    for url in urls:
        proxied_web.serve(url, site_page(url))
    proxied_web.serve(urls[0], endless(b"<p>", pause=0.2))
    proxied_web.serve(urls[1], endless(b"<div>" * 10_000))
    proxied_web.serve(urls[2], Reply(gzip.compress(b" " * 200_000_000, 1), headers={"Content-Encoding": "gzip"}))
    proxied_web.serve(urls[3], Reply(b"<title>\x00\xff\xed\xa0\x80</title>" + bytes(range(256)) * 100))
    scene.configure(fetch_timeout=5)
    scene.list("xa", urls)
    counts = scene.visit(0).counts
    assert (counts["captures"], scene.published()) == (12, urls)
    assert all(scene.status(url)["strikes"] == 0 for url in urls)
