from sqlalchemy import select, update

from probekeeper.store.schema.observations import captures, urls
from probekeeper.visits.rejudging import rejudge
from tests.curation.test_retiring import OTHERS, URL, decide
from tests.support.scenes import CASINO, dying
from tests.support.web import Reply


def verdicts(scene):
    with scene.ws.db.read() as connection:
        query = select(captures.c.verdict, captures.c.flags).join(urls, urls.c.id == captures.c.url_id)
        return [tuple(row) for row in connection.execute(query.where(urls.c.url == URL).order_by("captured_at"))]


def test_a_takeover_by_spam_is_queued_on_its_first_day(scene):
    scene.list("xa", [*OTHERS, URL], category="HUMR")
    scene.replay(dying(URL, CASINO, days=(1,)), day=1)
    assert scene.asked() == {("xa", "retire", URL)}


def test_accepted_spam_is_the_site_from_then_on(scene):
    scene.list("xa", [*OTHERS, URL], category="HUMR")
    scene.replay([(URL, 0, CASINO)], day=0)
    assert verdicts(scene) == [("unknown", "spam")]
    decide(scene, "accept", URL)
    scene.replay([(URL, 7, CASINO)], day=7)
    assert verdicts(scene) == [("live", "")] * 2


def test_an_accepted_error_page_leaves_the_baseline(scene):
    scene.list("xa", [*OTHERS, URL], category="GMB")
    scene.replay([*dying(URL, CASINO, days=(1,)), (URL, 2, Reply("", status=503))], day=2)
    decide(scene, "accept", URL)
    # Older homes hold the moment of the last visit, whatever it showed.
    with scene.ws.db.write() as connection:
        moved = update(urls).where(urls.c.url == URL).values(baseline_from=urls.c.last_checked_at)
        url_id = connection.scalar(moved.returning(urls.c.id))
    rejudge(scene.ws, [url_id])
    scene.replay([(URL, 9, CASINO)], day=9)
    assert [verdict for verdict, _ in verdicts(scene)][-3:] == ["changed", "unknown", "changed"]
