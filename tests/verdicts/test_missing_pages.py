"""A 404 or 410 is weighed against the page that comes with it."""

import pytest

from probekeeper.capture.snapshot import Cause, Failure, FollowUp, Stage
from probekeeper.verdicts.judge import Judge
from tests.support.answers import APP_SHELL, HOME, MENU, NEWS, NOT_FOUND, PARAGRAPHS, answer, page, sent_on, visit
from tests.support.subjects import page as article

STORY, MADE_UP = f"{HOME}stories/harbour", f"{HOME}stories/zq0123"


def judged(body, sibling=None, url=STORY, status=404, render=None):
    looks = {FollowUp.SIBLING: sibling and visit(answer(sibling, 404, MADE_UP))}
    looks[FollowUp.RENDER] = render and visit(answer(render, status, url))
    snapshot = visit(answer(body, status, url), follow_ups={kind: look for kind, look in looks.items() if look})
    return Judge().assess(snapshot)


def template(heading, teaser):
    return page("The Lantern", f"{MENU}<h1>{heading}</h1><p>{f'{teaser} is the talk of the town today. ' * 30}</p>")


@pytest.mark.parametrize("status", [404, 410])
@pytest.mark.parametrize("url", [HOME, STORY])
def test_a_full_page_unlike_the_error_page_is_not_dead(url, status):
    assert FollowUp.SIBLING in judged(NEWS, url=url, status=status).judgement.wants
    judgement, _, baseline = judged(NEWS, NOT_FOUND, url, status)
    assert (judgement.verdict, judgement.rule, baseline) == ("unknown", "http.contradicted", None)


def test_a_site_may_label_its_error_page_like_every_other():
    error_page = page("The Lantern", f"{MENU}<h1>The Lantern</h1><p>This page does not exist.</p>")
    assert judged(NEWS, error_page).judgement.verdict == "unknown"


@pytest.mark.parametrize(
    ("body", "sibling"),
    [
        (NEWS, NEWS),
        (template("Well, well", "The ferry"), template("Well, well", "A new school")),
        (template("No harbour here", "The ferry"), template("No zq0123 here", "A new school")),
        (template("This story has been removed", "The ferry"), NOT_FOUND),
        (page("The Lantern", f"{MENU}{MENU}<p>Well, well.</p>"), NOT_FOUND),
    ],
    ids=["same page", "other teasers", "echoed path", "a message of its own", "only menus"],
)
def test_a_rich_error_page_is_gone(body, sibling):
    assert judged(body, sibling).judgement.rule == "http.not_found"


def test_a_full_home_page_that_every_path_gets_is_not_dead():
    full = template("Well, well", "The ferry")
    assert judged(full, full, HOME).judgement.rule == "http.unconfirmed"
    worded = full.replace("</p>", "</p><p>Error 404</p>")
    assert judged(worded, worded, HOME).judgement.verdict == "gone"


def test_a_sibling_that_is_sent_to_the_home_page_confirms_nothing():
    links = page("The Lantern", "".join(f"<a href='/{n}'>Reports from district {n}</a><br>" for n in range(30)))
    sent_home = visit(sent_on(MADE_UP, HOME), answer(links, 404))
    snapshot = visit(answer(links, 404), follow_ups={FollowUp.SIBLING: sent_home})
    assert Judge().assess(snapshot).judgement.rule == "http.unconfirmed"


@pytest.mark.parametrize(
    ("body", "kind", "verdict"), [(b"%PDF-1.7", "application/pdf", "unknown"), (b"GIF89a", "image/gif", "gone")]
)
def test_a_document_is_no_error_page_but_a_picture_may_be(body, kind, verdict):
    snapshot = visit(answer(body, 404, STORY, content_type=kind))
    assert Judge().assess(snapshot).judgement.verdict == verdict


def test_a_sibling_that_fails_confirms_nothing():
    failed = visit(url=MADE_UP, failure=Failure(Stage.CONNECT, Cause.TIMEOUT, MADE_UP))
    snapshot = visit(answer(NEWS, 404, STORY), follow_ups={FollowUp.SIBLING: failed})
    assert Judge().assess(snapshot).judgement.rule == "http.unconfirmed"


@pytest.mark.parametrize(
    ("render", "rule"),
    [
        (None, "http.app_shell"),
        (article("nature", 1), "http.contradicted"),
        (NOT_FOUND, "http.not_found"),
        (APP_SHELL, "http.not_found"),
    ],
    ids=["no browser", "content", "not found", "nothing"],
)
def test_an_app_is_judged_by_what_it_draws(render, rule):
    assert judged(APP_SHELL, APP_SHELL, render=render).judgement.rule == rule


@pytest.mark.parametrize("title", ["404 Not Found", "The Lantern"])
@pytest.mark.parametrize(
    "words",
    [
        "Please turn off your VPN and try again.",
        "This site is not available in your country.",
        "Отключите VPN и обновите страницу.",
        "لطفا فیلترشکن خود را خاموش کنید",
    ],
)
def test_a_refusal_is_a_wall(title, words):
    assert judged(page(title, f"{MENU}<h1>{title}</h1><p>{words}</p>")).judgement.rule == "page.denied"


def test_a_login_wall_is_one_but_a_login_box_is_not():
    wall = page("Login required", "<h1>Login required</h1><p>You must be logged in to view this.</p>")
    assert judged(wall).judgement.rule == "page.login"
    assert judged(page("The Lantern", "<p>Well, well.</p><input type=password>")).judgement.verdict == "gone"


def test_a_link_about_vpns_is_no_refusal():
    body = page("Page not found", f"<h1>Page not found</h1><a href='/help'>Turn off your VPN</a>{PARAGRAPHS[:200]}")
    assert judged(body).judgement.verdict == "gone"
