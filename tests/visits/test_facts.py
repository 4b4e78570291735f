from dataclasses import replace
from datetime import timedelta

from probekeeper.capture.snapshot import Response, Snapshot
from probekeeper.visits.conclusions import UrlJudge
from probekeeper.visits.last_seen import load_watched
from probekeeper.visits.recording import Recorder
from probekeeper.visits.stored import load_snapshot_at
from tests.support.answers import HOME, NEWS
from tests.support.capturing import NOW
from tests.support.histories import add_rows


def test_a_further_fact_is_stored_read_back_and_changes_the_cache_key(workspace):
    url_id = add_rows(workspace, [{"list_name": "xx", "url": HOME, "category_code": "NEWS"}])[HOME]
    facts = {"registry": {"status": ["active"], "expires": "2030-01-01"}}
    first = Snapshot(HOME, NOW, hops=(Response(HOME, 200, body=NEWS.encode()),), facts=facts)
    recorder = Recorder(workspace)
    recorder.add_archived(url_id, [first])
    recorder.flush()
    assert load_snapshot_at(workspace, url_id, NOW) == first

    with workspace.db.read() as connection:
        watched = load_watched(connection, [url_id])[url_id]

    def is_reused(facts):
        return bool(UrlJudge(workspace).reuse(watched, replace(first, captured_at=NOW + timedelta(1), facts=facts)))

    assert is_reused({"registry": {"expires": "2030-01-01", "status": ["active"]}})
    assert not is_reused({"registry": {"status": ["pending delete"], "expires": "2030-01-01"}})
    assert not is_reused({})
