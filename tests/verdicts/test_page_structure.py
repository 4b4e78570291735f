"""Signs in how a page is built, and the live pages that resemble them. All pages are model-written."""

import pytest

from probekeeper.verdicts.judge import Judge
from tests.support.answers import HOME, PARAGRAPHS, answer, page, visit

DEEP = f"{HOME}news/old-story"
MESSAGE = "Den sida som du söker finns inte längre hos oss."
STORY = "<p>" + "The harbour board met on Monday, and once more put off its vote on the ferry. " * 7 + "</p>"
JOINING_FORM = "<p>Name <input> Town <input></p><p>To get our Friday letter, complete the captcha and send.</p>"
PASSWORD_FORM = '<p>Lantern staff, second floor</p><form>Namn <input name="u"> Kod <input type="password"></form>'


def judged(html, url=DEEP):
    return Judge().assess(visit(answer(html, url=url))).judgement


def dressed(main, title="The Lantern", links=70):
    menu = "".join(f'<li><a href="/section/{n}">Reports from district {n}</a></li>' for n in range(links))
    return page(title, f"<nav><ul>{menu}</ul></nav><main>{main}</main>")


@pytest.mark.parametrize("links", [70, 400])
@pytest.mark.parametrize(
    "main",
    [f"<h2>{MESSAGE}</h2>", f"<p>404. {MESSAGE}</p>", f"<h1>Oops!</h1><p>{MESSAGE} Vill du söka?</p>"],
    ids=["heading", "code", "apology"],
)
def test_a_marked_message_that_stands_alone_is_gone_however_long_the_menus(main, links):
    assert judged(dressed(main, links=links)).verdict == "gone"


def test_a_bare_code_waits_for_the_sibling():
    found = judged(dressed("<h2>404</h2><p>Hoppsan, här var det tomt.</p>"))
    assert (found.verdict, set(found.wants)) == ("unknown", {"sibling"})


@pytest.mark.parametrize(
    ("title", "main"),
    [
        ("The Lantern", f"<h1>The report does not exist, says the page's editor</h1>{STORY}"),
        (
            "File not found after upgrade - Forum",
            f"<h1>File not found after upgrade</h1><p>I get error 404.</p>{STORY}",
        ),
        ("The Lantern", f'<h1>Photos</h1><p>The regatta.</p><div class="hidden"><h2>404. {MESSAGE}</h2></div>'),
        ("The Lantern", f'<h1>Photos</h1><p>The regatta.</p><div v-if="lost"><h2>404. {MESSAGE}</h2></div>'),
        ("The Lantern", "<h2>404</h2><p>members joined us this year</p>"),
        ("The Lantern", f"{PARAGRAPHS}<h3>{MESSAGE}</h3>"),
    ],
    ids=["headline", "thread", "hidden", "template", "number", "widget"],
)
def test_the_same_words_kill_no_real_page(title, main):
    assert judged(dressed(main, title)).verdict in ("live", "unknown")


def blog(post, number=1, pages=("sivu",)):
    menu = "".join(f'<li class="page_item"><a href="/{name}/">{name}</a></li>' for name in pages)
    return page(
        "Lyhty", f'<ul>{menu}</ul><article class="post-{number} type-post"><h2>Moi!</h2><p>{post}</p></article>'
    )


def test_a_fresh_blog_is_a_placeholder_until_its_owner_adds_something():
    greeting = "Tervetuloa WordPressiin. Tämä on ensimmäinen artikkelisi."
    assert judged(blog(greeting), HOME).rule == "page.default"
    used = (blog("Satama aukeaa toukokuussa."), blog(greeting, 12), blog(greeting, pages=("raportit", "meistä")))
    assert {judged(html, HOME).verdict for html in used} == {"live"}


@pytest.mark.parametrize(
    ("title", "links", "verdict"),
    [
        ("Webhotel hos fjord.example", ["http://fjord.example/hjelp"], "placeholder"),
        ("Webhotel hos Fjord", ["http://fjord.example/hjelp"], "unknown"),
        ("Webhotel hos fjord.example", ["http://fjord.example/hjelp", "/priser", "/om"], "live"),
    ],
)
def test_a_hosts_greeting_names_the_host_and_leads_only_there(title, links, verdict):
    anchors = "".join(f'<a href="{href}">Les mer</a> ' for href in links)
    assert judged(page(title, f"<p>Velkommen til oss, kjære kunde nummer 5512.</p>{anchors}"), HOME).verdict == verdict


def test_a_sales_page_may_end_in_long_terms():
    offer = "<h1>lantern.example is for sale</h1><p>Make an offer, or buy now through escrow.</p>"
    assert judged(page("lantern.example", offer + STORY * 14), HOME).verdict == "parked"


@pytest.mark.parametrize(
    ("url", "rule"), [(DEEP, "page.login"), (HOME, "identity.first"), (f"{HOME}signin", "identity.first")]
)
def test_a_bare_password_form_is_a_wall_only_where_something_else_was_asked_for(url, rule):
    assert judged(page("The Lantern", PASSWORD_FORM), url).rule == rule


@pytest.mark.parametrize(
    ("rule", "html"),
    [
        ("page.challenge", page("The Lantern", '<p>Ett steg kvar innan du läser.</p><div class="h-captcha"></div>')),
        ("page.denied", page("The Lantern", "<h1>Anfrage abgelehnt</h1><p>Schreiben Sie uns.</p>")),
        ("page.denied", dressed("<p>You are not authorized to access this page.</p>")),
        ("page.error", dressed("<p>Försök igen om en stund.</p>", "System error | The Lantern")),
        ("identity.first", page("Write", '<p>Write to our editors.</p><textarea></textarea><p class="h-captcha">')),
        ("identity.first", page("Join", JOINING_FORM)),
        ("identity.first", dressed(PARAGRAPHS + STORY * 2, "Trial and error | The Lantern")),
    ],
    ids=["captcha", "refusal", "amid-menus", "apology", "form", "worded-form", "essay"],
)
def test_walls_by_their_shape(rule, html):
    assert judged(html).rule == rule


@pytest.mark.parametrize(
    ("heading", "text", "verdict"),
    [
        ("欢迎使用 Typecho", "如果您看到这篇文章,表示您的 blog 已经安装成功.", "placeholder"),
        ("Karibu Typecho", "Hili ni andiko la kwanza.", "unknown"),
        ("Bandari yetu", "Hili ni andiko la kwanza.", "live"),
    ],
)
def test_a_fresh_program_greets_in_its_own_name(heading, text, verdict):
    post = f"<article><h2><a href='/archives/1/'>{heading}</a></h2><p>{text}</p></article>"
    body = page("Blogu", f"<a href='/kuhusu'>Kuhusu</a>{post}", "<meta name=generator content='Typecho 1.2'>")
    assert judged(body, HOME).verdict == verdict
