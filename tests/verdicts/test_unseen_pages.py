"""Pages that no one template's signature covers. All are model-written."""

from dataclasses import replace

import pytest

from probekeeper.capture.live.dialing import proxy_refusal
from probekeeper.capture.snapshot import Cause, FollowUp, Stage
from probekeeper.verdicts.judge import Judge
from tests.support.answers import HOME, MENU, answer, page, visit

DEEP = f"{HOME}news/old-story"
SECTIONS = "".join(f'<li><a href="/section/{n}">Reports from district {n}</a></li>' for n in range(70))
MESSAGE = "<p>Die von Ihnen aufgerufene Seite gibt es leider nicht mehr.</p>"


def judged(html, url=HOME, sibling=None):
    snapshot = replace(
        visit(answer(html, url=url)), url=url, follow_ups={FollowUp.SIBLING: visit(sibling)} if sibling else {}
    )
    return Judge().assess(snapshot).judgement


def test_a_message_amid_menus_needs_the_sibling_on_a_deep_link():
    html, made_up = page("The Lantern", SECTIONS + MESSAGE), f"{HOME}news/zqxw"
    alone = judged(html, DEEP)
    assert alone.verdict == "unknown" and FollowUp.SIBLING in alone.wants
    assert judged(html, DEEP, answer(html, url=made_up)).verdict == "gone"
    assert judged(html, DEEP, answer("", 404, url=made_up)).verdict == "live"


@pytest.mark.parametrize(
    ("title", "verdict"), [("The Lantern", "live"), ("Fehler | The Lantern", "gone"), ("", "gone")]
)
def test_on_a_home_page_the_title_must_bear_the_message_out(title, verdict):
    assert judged(page(title, SECTIONS + MESSAGE)).verdict == verdict


@pytest.mark.parametrize(
    "line", ['<a href="/t/1">Help, my page cannot be found</a>', "<p>Can't find what you are looking for?</p>"]
)
def test_links_and_questions_are_no_message(line):
    assert judged(page("The Lantern", SECTIONS + line), DEEP).verdict == "live"


@pytest.mark.parametrize(
    ("rule", "html"),
    [
        ("page.not_found", page("Apache Tomcat/8.0.1 - Error report", "<h1>HTTP Status 404 - /</h1>")),
        ("page.parked", page("", '<iframe src="http://ads.example/?dn=lantern.example&pid=7"></iframe>')),
        ("page.empty", page("", '<iframe src="http://chat.example/?domain=lantern.example"></iframe>')),
        ("page.parked", page("Names Inc", "<p>This domain has been reserved on behalf of a customer.</p>")),
        ("page.default", page("Fjord", "<p>Uw hostingpakket is aangemaakt.</p>")),
        ("page.suspended", page("Strona zablokowana", "<h1>Usługa wygasła</h1>")),
        ("page.filter", page("Access denied", "<p>Company policy prohibits this category of site.</p>")),
        ("page.denied", page("Blocked", "<h1>Blocked</h1><p>Your IP address has been blocked.</p>")),
        ("page.denied", page("Toegang geweigerd", "<h1>Toegang geweigerd</h1>")),
        ("page.denied", page("Lucky", "<p>Este serviço não está disponível no seu país.</p>")),
        ("page.error", page("Servizio non disponibile", "<h1>Servizio non disponibile</h1>")),
        ("page.error", page("", "<h1>Erro de ligação à base de dados</h1>")),
        ("identity.first", page("My address", "<p>Your IP address is 192.0.2.7</p>")),
        ("identity.first", page("Mirrors", f"<h1>Our website is blocked in Iran</h1><p>Use a mirror.</p>{MENU}")),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_kinds_by_general_wording_and_shape(rule, html):
    assert judged(html).rule == rule


@pytest.mark.parametrize(
    ("status", "cause"), [(502, Cause.BAD_GATEWAY), (504, Cause.BAD_GATEWAY), (403, Cause.REFUSED)]
)
def test_a_proxy_that_found_no_host_is_told_from_one_that_refuses(status, cause):
    refusal = proxy_refusal(status)
    assert (refusal.stage, refusal.cause) == (Stage.PROXY, cause)


OWN_PAGES = '<a href="/about">About</a> <a href="/visit">Visit</a> <a href="/news">News</a>'
HIDDEN_BOX = '<div style="display: none"><h2>Page not found</h2></div>'


@pytest.mark.parametrize(
    "html",
    [
        page("Lantern repairs", f"<h1>It works!</h1><p>Bring your broken lamp on Saturdays.</p>{OWN_PAGES}"),
        page("Quay garage", "<h1>Quay garage</h1><p>Bicycles are parked for free beside the gate.</p>"),
        page("Verses", "<p>There is nothing here</p><p>that the tide has not touched</p>"),
        page("The Lantern", f"<h1>The Lantern</h1><p>Poems from the coast, every Friday.</p>{HIDDEN_BOX}"),
        page("404ページの直し方", f"<h1>404ページの直し方</h1><p>まず設定を確認しましょう。</p>{OWN_PAGES}"),
        page("Familie Roth", "<h1>Familie Roth</h1><p>Unsere Fotos. Die Domain ist nicht zu verkaufen.</p>"),
        page("Lantern", "<h1>Lantern</h1><p>Sur lantern.example, des maisons et des terrains à vendre.</p>"),
    ],
    ids=["loose-word", "no-domain", "common-words", "hidden-box", "how-to", "denial", "goods"],
)
def test_small_live_pages_with_a_stand_ins_words(html):
    assert judged(html).verdict == "live"


def test_a_hidden_message_counts_when_it_is_also_shown_or_is_all_there_is():
    shown = "<h1>Page not found</h1><p>Try the search box, or write to the editors.</p>"
    assert judged(page("The Lantern", shown + HIDDEN_BOX)).verdict == "gone"
    assert judged(page("The Lantern", HIDDEN_BOX)).verdict == "gone"


def test_a_home_page_may_bear_its_domains_name():
    html = page("Coming Soon", f"<h1>Coming Soon</h1><p>Trailers and release dates.</p>{OWN_PAGES}")
    assert judged(html, "http://coming-soon.example/").verdict == "live"
    assert judged(html).verdict == "placeholder"


@pytest.mark.parametrize(
    ("rule", "wording"),
    [
        ("page.not_found", "Простите, тема не найдена"),
        ("page.parked", "도메인을 판매합니다"),
        ("page.parked", "ซื้อโดเมนนี้"),
        ("page.suspended", "บัญชีนี้ถูกระงับชั่วคราว"),
        ("page.suspended", "O blog foi removido"),
        ("page.filter", "A court has ordered us to block this address"),
        ("page.maintenance", "Voltamos já"),
    ],
)
def test_stock_wording_of_hosts_sellers_and_filters(rule, wording):
    assert judged(page("lantern.example", f"<h1>{wording}</h1>")).rule == rule
