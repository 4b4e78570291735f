"""The HTML report."""

from pathlib import Path

from probekeeper.curation.batches import drop_list
from probekeeper.reading.page import read_page
from probekeeper.visits.pruning import purge
from tests.support.scenes import CHALLENGE, NOT_FOUND, PARKED, SEIZED, site_page
from tests.support.web import Reply

MARKUP = "<img src=http://tracker.example/a.png>"


def test_it_has_the_proof_and_nothing_private_or_loaded(review):
    hostile = Reply(PARKED.body.replace("</title>", f" {MARKUP.replace('<', '&lt;')}</title>"))
    sold = review.plant("sold", hostile, as_listed=site_page("http://sold.example/"))
    kept, walled, denied = review.plant("kept", NOT_FOUND), review.plant("walled", CHALLENGE), review.urls[0]
    review.notes[sold] = "<script>1</script>"
    review.scene.configure(deny=["steady0.example"])
    review.audit()
    review.decide("reject", review.queue[kept]["id"], "my cousin runs it")

    html = Path(review.audit(101).report).read_bytes()

    page = read_page("file:///ke.html", html)
    assert all(text in page.text for text in (sold, kept, walled, denied, MARKUP, review.notes[sold], "Kenya"))
    assert not any(
        private in page.html for private in ("Wanjiru", "cousin", "deny rule steady0", str(review.scene.folder))
    )
    assert page.document.count("script, img, iframe, object, [src], link[rel=stylesheet]") == 0
    links = {link.url for link in page.links}
    assert any(link.startswith(f"{review.archive.url}/web/20240105") for link in links)
    assert denied not in links


def test_it_marks_what_may_be_seized_and_lets_no_page_reverse_its_text(review):
    review.plant("taken", SEIZED)
    review.plant("held", NOT_FOUND)
    review.registry.add("held.example", statuses=("server hold",))
    review.plant("sold", Reply(PARKED.body.replace("</title>", " \u202eabc می\u200cشود</title>")))
    html = Path(review.audit().report).read_text()
    assert html.count("perhaps seized") == 2
    assert "\u202e" not in html and "abc می\u200cشود" in html


def test_it_goes_with_a_purge_or_with_its_list(review):
    report = Path(review.audit().report)
    purge(review.scene.ws, review.urls[0])
    assert not report.exists()
    assert Path(review.audit(101).report).exists()
    drop_list(review.scene.ws, "someone", "ke")
    assert not report.exists()
