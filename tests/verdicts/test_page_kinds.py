"""Every page here is model-written, and none is among the model's training examples."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probekeeper.verdicts.judge import Judge
from probekeeper.verdicts.records import DEAD, Flag
from tests.support.answers import APP_SHELL, HOME, MENU, PARAGRAPHS, answer, page, visit


def judged(html, url=HOME):
    return Judge().assess(visit(answer(html, url=url))).judgement


def links(*words):
    return "".join(f'<li><a href="/?q={word}">{word}</a></li>' for word in words)


@pytest.mark.parametrize(
    "wording",
    [
        "Page not found", "Seite nicht gefunden", "Page introuvable", "Página no encontrada", "Página não encontrada",
        "Pagina non trovata", "Pagina niet gevonden", "Sidan hittades inte", "Siden blev ikke fundet",
        "Fant ikke siden", "Sivua ei löytynyt", "Lehte ei leitud", "Lapa nav atrasta",
        "Puslapis nerastas", "Nie znaleziono strony",
        "Stránka nenalezena", "Stránka sa nenašla", "Az oldal nem található", "Pagina nu a fost găsită",
        "Stranica nije pronađena", "Faqja nuk u gjet", "Sayfa bulunamadı", "SAYFA BULUNAMADI", "Səhifə tapılmadı",
        "Sahifa topilmadi", "Halaman tidak ditemukan", "Không tìm thấy trang", "Ukurasa haukupatikana",
        "Страница не найдена", "Сторінку не знайдено", "Страницата не е намерена", "Бет табылмады", "Хуудас олдсонгүй",
        "Η σελίδα δεν βρέθηκε", "Էջը չի գտնվել", "გვერდი ვერ მოიძებნა", "الصفحة غير موجودة", "صفحه پيدا نشد",
        "خطای ۴۰۴",
        "صفحہ نہیں ملا", "הדף לא נמצא", "पृष्ठ नहीं मिला", "পৃষ্ঠাটি পাওয়া যায়নি", "பக்கம் கிடைக்கவில்லை", "ገጹ አልተገኘም",
        "ไม่พบหน้าที่ต้องการ", "រកមិនឃើញទំព័រ", "စာမျက်နှာ မတွေ့ပါ", "页面未找到", "找不到網頁", "ページが見つかりません",
        "페이지를 찾을 수 없습니다",
    ],
)  # fmt: skip
def test_not_found_in_many_languages(wording):
    assert judged(page("The Lantern", f"<h1>{wording}</h1>")).verdict == "gone"
    assert judged(page(f"{wording} | The Lantern", f"{MENU * 3}<h2>{wording}</h2>")).verdict == "gone"


STAND_INS = {
    "page.not_found": [
        page("The Lantern", f'{MENU * 2}<div class="error-404"><h1>Oops! That page can’t be found.</h1></div>'),
        page("The Lantern", f"{MENU}<h1>404</h1><p>We couldn't find what you were after.</p>"),
        page("Page not found | Why Web Design", MENU * 3),
        page("Nothing found for Old Story", f"{MENU * 3}<h1>Not Found</h1>"),
        page("", '<img src="/img/404.png">'),
        page("Error", "<pre>Cannot GET /</pre>"),
        page("The Lantern - the paper of the coast 404 Not Found", MENU * 3),
        page("Object not found!", "<h1>Object not found!</h1><p>If you think this is a server error, write.</p>"),
    ],
    "page.parked": [
        page("", "", '<script>window.onload=function(){window.location.href="/lander"}</script>'),
        page("Loading...", "<script>window.location.replace('http://lantern.example/?ch=1&js=abc&sid=1');</script>"),
        '<frameset><frame src="http://sedoparking.com/lantern.example"></frameset>',
        page("", '<script>location.href="https://www.afternic.com/domain/lantern.example"</script>'),
        page("lantern.example", f"<h1>lantern.example</h1><h2>Related Searches</h2>{links('Lamps', 'Oil', 'Loans')}"),
        page("lantern.example", f"<h1>lantern.example</h1>Sponsored Listings{links(*'abcdefghijklmn')}Privacy Policy"),
        page("Lantern.example is for sale | Names Inc", f"{MENU}<h1>Lantern.example</h1>Buy now: $2,495{PARAGRAPHS}"),
        page("lantern.example", "<h1>lantern.example</h1><p>Want it? Make an offer to the domain owner.</p><form>"),
        page("Lantern.example is for sale | Names Inc", MENU + PARAGRAPHS * 6),
        page("Expired", "<p>This domain name expired on 3 May and is pending renewal or deletion.</p>"),
        page("Домен продаётся", "<h1>Домен lantern.example продаётся</h1>"),
        page("lantern.example", "<p>该域名已过期，请续费。</p>"),
        page("lantern.example", "<p>Diese Domain steht zum Verkauf!</p>"),
        page("فروش دامنه", "<p>این دامنه به فروش می‌رسد</p>"),
        page("Registered", "<h1>lantern.example</h1><p>This domain was recently registered at Names Inc.</p>"),
    ],
    "page.default": [
        page("IIS Windows Server", '<a href="http://go.example/"><img src="iisstart.png" alt="IIS"></a>'),
        page("Index of /", '<h1>Index of /</h1><a href="?C=N">Name</a><a href="cgi-bin/">cgi-bin/</a>'),
        page("Apache Tomcat/9.0.1", f"<h2>If you're seeing this, you've successfully installed Tomcat.</h2>{MENU}"),
        page(
            "Default Web Site Page", "<h1>Sorry!</h1>If you are the owner of this website, ask your hosting provider."
        ),
        page("Site not found", "<h1>404</h1><p>There isn't a GitHub Pages site here.</p>"),
        page("没有找到站点", "<p>您的请求在Web服务器中没有找到对应的站点！</p>"),
        page("Welcome", "<h1>It works</h1><p>Upload your index.html by FTP. Ask your hosting provider for help.</p>"),
    ],
    "page.suspended": [
        page("Account Suspended", "<h1>This Account has been suspended.</h1>"),
        page("Сайт", "<h1>Работа сайта приостановлена</h1>"),
        page("Website Expired", "<p>This account has expired. If you are the site owner, log in.</p>"),
    ],
    "page.coming_soon": [
        page("Coming Soon", "<h1>Future home of something quite cool.</h1>"),
        page("lantern.example", "<h1>Sitio en construcción</h1>"),
        page("lantern.example", '<img src="under-construction.gif">'),
    ],
    "page.seized": [page("Notice", "<h1>This domain has been seized</h1><p>under a warrant of a district court.</p>")],
    "page.filter": [
        page("Web Page Blocked", "<p>Access to this page has been blocked under company internet usage policy.</p>"),
        page("", '<iframe src="http://10.10.34.34/?type=Invalid Site&policy=MainPolicy"></iframe>'),
        page("Access Denied", "<p>Your requested URL has been blocked as per the order of the ministry.</p>"),
        page("Внимание", "<p>Доступ к ресурсу ограничен по решению суда.</p>"),
        page("warning", "<p>불법·유해 정보(사이트)에 대한 차단 안내</p>"),
        page("404 Not Found", "<p>This website has been blocked by court order.</p>"),
    ],
    "page.challenge": [
        page("Just a moment...", "<script>window._cf_chl_opt={}</script>"),
        page("", '<iframe src="/_Incapsula_Resource?x=1">Request unsuccessful.</iframe>'),
        page("Pardon Our Interruption", "<p>Something about your browser made us think you were a bot.</p>"),
        page("Making sure you're not a bot!", "<h1>Making sure you're not a bot!</h1><p>Loading...</p>"),
        page("Ой!", "<h1>Подтвердите, что вы не робот</h1>"),
    ],
    "page.denied": [
        page("Access Denied", "<h1>Access Denied</h1>You don't have permission to access this server. Reference #18"),
        page("Request Rejected", "The requested URL was rejected. Your support ID is: 1234"),
        page(
            "403 Forbidden", "Additionally, a 404 Not Found error was encountered while trying to use an ErrorDocument"
        ),
        page("The Lantern", "<h1>Sorry, this site is not available in your country.</h1>"),
        page("Not Acceptable!", "The requested resource could not be found. This error was generated by Mod_Security."),
    ],
    "page.error": [
        page("Database Error", "<h1>Error establishing a database connection</h1>"),
        "<br><b>Fatal error</b>: Class 'Db' not found in file /var/www/index.php on line 3",
        "<b>Warning</b>: require(a.php): failed to open stream: No such file or directory in /www/index.php",
        page("lantern.example | 523: Origin is unreachable", "<h1>Error 523</h1>"),
        page("500 - View not found", "<h1>500 - View not found</h1><p>The requested resource was not found.</p>"),
    ],
    "page.maintenance": [
        page("Maintenance", "<h1>Briefly unavailable for scheduled maintenance.</h1>"),
        page(
            "Coming soon", "<h1>Site under construction</h1><p>We are down for maintenance and will be back soon.</p>"
        ),
        page("The Lantern", "<h1>На сайте ведутся технические работы</h1>"),
    ],
    "page.consent": [
        page("Before you continue", "<h1>Before you continue to The Lantern</h1><button>Accept all</button>"),
        page("The Lantern", "<p>We use cookies to improve your visit.</p><button>Accept all</button>"),
    ],
    "page.login": [page("The Lantern", "<h1>This blog is open to invited readers only</h1>")],
    "page.script_only": [
        APP_SHELL,
        page("The Lantern", '<p>You need to enable JavaScript to run this app.</p><script src="a.js"></script>'),
        page("The Lantern", '<div id="app"></div><script>var t={e404:"Page not found",s:"Coming soon"}</script>'),
    ],
    "page.forwarding": [page("", '<script>window.location = "/portal/";</script>')],
    "page.empty": ["", page("", "")],
}


@pytest.mark.parametrize(
    ("rule", "html"),
    [pytest.param(rule, html, id=f"{rule}-{n}") for rule, pages in STAND_INS.items() for n, html in enumerate(pages)],
)
def test_stand_in_pages(rule, html):
    judgement = judged(html)
    assert judgement.rule == rule, judgement.evidence
    assert (Flag.SEIZED in judgement.flags) == (rule == "page.seized")


def story(headline, lead):
    return page(f"{headline} | The Lantern", f"{MENU}<h1>{headline}</h1><p>{lead}</p>{PARAGRAPHS}")


LIVE_PAGES = [
    story("How to fix a 404 Not Found error", "Error 404 means that the page was not found on this server."),
    story("Page not found: the web's missing years", "The page you are looking for does not exist, readers are told."),
    story("This domain is for sale, and so is our past", "Buy this domain, says the page where our archive once was."),
    story("Police seize forum", "“This website has been seized”, the notice said, pursuant to a seizure warrant."),
    story("This website has been blocked, readers are told", "It was blocked by court order, the ministry said."),
    story("Почему страница не найдена", "Ошибка 404: доступ к ресурсу ограничен по решению суда."),
    story("Welcome to nginx, a beginner's course", "You will see: further configuration is required. It works!"),
    story("Account suspended over a joke", "Your account has been suspended, the message read."),
    story("Coming soon", "Our new website is coming soon, along with these films."),
    page("404 Media", f"{MENU}<h1>404 Media</h1><p>A journalist-founded publication.</p>"),
    page("Route 404", "<h1>Route 404</h1><p>Timetable and stops of the night bus.</p>"),
    page("Lost and Not Found", "<h1>Lost and Not Found</h1><p>A band from Leeds. Tour dates and records.</p>"),
    page(
        "Names Inc: domains for sale",
        f"{MENU}<h1>Find your domain</h1><p>Premium domains for sale. Make an offer, "
        "buy now, or park a domain for free. Whois privacy and escrow included.</p>",
    ),
    page(
        "Fjord Hosting", f"{MENU}<h1>Web hosting</h1><p>cPanel control panel, FTP, DNS settings and a default page.</p>"
    ),
    page(
        "Mira's page", '<h1>Mira</h1><p>I sold <a href="https://sedo.com/search/details/?domain=a.example">a name</a>.'
    ),
    page("Parking notes", "<h1>Notes</h1><p>Many pages load scripts from sedoparking.com and parkingcrew.net.</p>"),
    page(
        "Cafe Sol", "<h1>Cafe Sol</h1><p>Open 8 to 5 at 3 Quay Street. Soup, bread, cake.</p><p>Online shop coming soon"
    ),
    page(
        "Cafe Sol",
        "<h1>Cafe Sol</h1><p>Open daily from eight at 3 Quay Street, with soup, bread and cake. Call us to "
        "book a table for a party.</p><p>Our menu page is under construction.</p>",
    ),
    page("Boat for sale", "<h1>Boat for sale</h1><p>Six metres, parked on a trailer. Make an offer.</p>"),
    page(
        "Harbour works", "<h1>Harbour works</h1><p>The site of the new pier has been under construction since May.</p>"
    ),
    page(
        "Court news", "<h1>Court news</h1><p>The missing file was not found in the clerk's office, the judge heard.</p>"
    ),
    page(
        "Digital rights", "<h1>Digital rights</h1><p>We count sites that are blocked, and appeal each court order.</p>"
    ),
    page("Test page", "<h1>Test page</h1><p>Used to check our probes.</p>"),
    page("Contact support", "<h1>Contact support</h1><p>Write to the help desk.</p>"),
    page("Hello", "<p>Hello</p>"),
    page("lantern.example", "<h1>lantern.example</h1><p>Notes on lamps and lighthouses, by Jo.</p>"),
    page("Site 7", "<h1>Site 7</h1><p>News of the day.</p>"),
    page("a", "<p>ok</p>"),
    "<h1>Independent news</h1>",
    page("خبرنامه", "<h1>خبرنامه</h1><p>گزارش‌های روزانه از شهر ما</p>"),
    page("灯塔", "<h1>灯塔</h1><p>独立新闻与评论</p>"),
    page(
        "The Lantern",
        "<h1>The Lantern</h1><p>Poems and short stories from the coast, every Friday since 2004. Read "
        "this week's issue.</p><p>This site uses cookies.</p><button>Accept all</button>",
    ),
    page("The Lantern", f'{MENU}{PARAGRAPHS}<script src="/_Incapsula_Resource?x"></script><div class="g-recaptcha">'),
    page("The Lantern", f"{MENU}{PARAGRAPHS}<div hidden><h2>Page not found</h2></div><p>Please enable JavaScript.</p>"),
    '<title>The Lantern</title><frameset><frame src="menu.html"><frame src="http://host.example/~lantern/"></frameset>',
    page("Index of /", "".join(f'<a href="{name}/">{name}/</a> 2024-01-01<br>' for name in ("pub", "tor", "docs"))),
]


@pytest.mark.parametrize("url", [HOME, f"{HOME}2024/story.html"])
@pytest.mark.parametrize("html", LIVE_PAGES, ids=range(len(LIVE_PAGES)))
def test_live_pages_that_look_otherwise(html, url):
    judgement = judged(html, url)
    assert judgement.verdict == "live", judgement


def test_a_marketplace_is_not_parked_by_its_own_scripts():
    html = page("HugeDomains", f'{MENU}{PARAGRAPHS}<script src="//static.hugedomains.com/a.js"></script>')
    assert judged(html, "https://www.hugedomains.com/").verdict == "live"


def test_an_international_name_is_its_own_name():
    html = page("Сайт", "<h1>пример.example продаётся</h1>")
    assert judged(html, "http://xn--e1afmkfd.example/").verdict == "parked"


def test_a_reason_quotes_no_page_text():
    assert "secret" not in judged(page("secret - 404 Not Found", "secret")).reason


@pytest.mark.slow
@pytest.mark.parametrize(
    "html",
    [
        "<div>" * 200_000,
        "page not found " * 300_000,
        "<script " * 100_000,
        "location=" * 100_000,
        "<title>" + "404 - " * 9999,
        "<a href=x>" * 50_000,
        "sedoparking.com " * 50 + "<!--" + "sedoparking.com " * 50_000,
        "<div id=a " * 50_000,
    ],
    ids=range(8),
)
def test_huge_and_broken_pages_get_a_verdict(html):
    assert judged(html).rule != "judge.failed"


PIECES = [
    "<title>",
    "</title>",
    "<h1>",
    "404",
    "页面",
    "不存在",
    "lantern.example",
    '"',
    "<script>",
    "location=",
    "\n",
    "|",
]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.one_of(st.sampled_from(PIECES), st.text(max_size=8)), max_size=20),
    st.sampled_from([200, 403, 429, 503]),
)
def test_any_page_is_judged_and_no_refusal_is_death(pieces, status):
    judgement = Judge().assess(visit(answer("".join(pieces), status))).judgement
    assert judgement.rule != "judge.failed"
    assert status == 200 or judgement.verdict not in DEAD
