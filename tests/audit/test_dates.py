"""When a page, a feed or a sitemap says that its site last showed life."""

import gzip
from datetime import date

import pytest

from probekeeper.audit.activity import feed_activity, feed_urls, page_activity, read_sitemap
from probekeeper.reading.page import read_page

TODAY = date(2026, 6, 15)
PROSE = {
    "en": "We report on the rights of workers and their families in the towns along the coast, and on the courts.",
    "fa": "این وبگاه گزارش‌هایی درباره حقوق کارگران و خانواده‌های آنان در شهرهای ساحلی و دادگاه‌ها منتشر می‌کند.",
    "th": "เว็บไซต์นี้รายงานเรื่องสิทธิของแรงงานและครอบครัวในเมืองชายฝั่ง รวมทั้งเรื่องของศาลและกฎหมาย",
    "am": "ይህ ድረ ገጽ በባህር ዳርቻ ከተሞች ስለሚኖሩ ሠራተኞችና ቤተሰቦቻቸው መብት እንዲሁም ስለ ፍርድ ቤቶች ዘገባዎችን ያቀርባል።",
    "ru": "Мы рассказываем о правах рабочих и их семей в прибрежных городах, а также о работе судов.",
    "zh": "我们报道沿海城镇工人及其家庭的权利，以及法院的工作情况，并且欢迎读者来信提供新的线索。",
    "sw": "Tunaripoti kuhusu haki za wafanyakazi na familia zao katika miji ya pwani, na kuhusu mahakama za nchi.",
}
OLD = "<p>3 March 2014</p><p>April 9, 2014</p>"


def dated_year(markup, language="en"):
    """The year of the newest date, if the page dates itself or the date is recent."""
    html = f"<meta charset=utf-8><title>Coast</title>{markup}" + f"<p>{PROSE[language]}</p>" * 4
    newest, dates_itself = page_activity(read_page("http://a.example/", html.encode()), TODAY)
    return newest.year if newest and (dates_itself or newest.year > 2023) else None


@pytest.mark.parametrize(
    ("markup", "year"),
    [
        ("", None),
        ("<footer>© 2011 Coast Watch</footer>", None),
        ("<p>Founded on 12 March 1998</p>", None),
        ("<p>Version 2.1.14, at 10.2.3.4. Call 020-12-2015.</p>", None),
        ('<time datetime="1970-01-01">never</time>', None),
        (OLD, 2014),
        ("<p>Last updated: 03/04/2015</p>", 2015),
        ('<time datetime="2016-02-01T10:00:00Z">then</time>', 2016),
        ('<meta property="article:modified_time" content="2017-05-05T00:00:00Z">', 2017),
        (OLD + "<footer>Copyright 2009 - June 2026. All rights reserved.</footer>", 2014),
        (OLD + "<header>Monday, June 15, 2026</header>", 2014),
        (OLD + '<time datetime="2026-06-15T09:00">09:00</time>', 2014),
        (OLD + "<p>Our goals for 1 January 2040</p>", 2014),
        (OLD + "<p>Next meeting: 1 September 2026</p>", 2026),
        (OLD + "<p>June 15, 2026</p>" * 3, 2026),
        (OLD + "<p>3 hours ago</p>", 2026),
        (OLD + '<a href="/2026/05/strike">Strike</a>', 2026),
        (OLD + "<p>12 June</p><p>11 June</p><p>May 30</p>", None),
    ],
)
def test_the_newest_date_of_a_page(markup, year):
    assert dated_year(markup) == year


@pytest.mark.parametrize(
    ("language", "markup", "year"),
    [
        ("ru", "<p>3 марта 2014</p><p>9 апреля 2015 г.</p>", 2015),
        ("ru", OLD + "<p>2 часа назад</p>", 2026),
        ("sw", "<p>3 Machi 2014</p><p>9 Desemba 2016</p>", 2016),
        ("zh", "<p>2014年3月3日</p><p>2015年4月9日</p>", 2015),
        ("fa", "<p>۱۳۹۳/۰۲/۳۱</p><p>۵ مهر ۱۳۹۴</p>", 2016),
        ("fa", OLD + "<p>۵ خرداد ۱۴۰۵</p>", 2026),
        ("th", "<p>3 มีนาคม 2557</p><p>9 เมษายน 2558</p>", 2015),
        ("th", OLD + "<p>9 เมษายน 2569</p>", 2026),
        # This year, in Ethiopia.
        ("am", "<p>ግንቦት 5, 2018</p><p>ግንቦት 9, 2018</p>", 2026),
    ],
)
def test_other_languages_and_calendars(language, markup, year):
    assert dated_year(markup, language) == year


def test_a_feed_is_dated_by_its_entries_alone():
    days = ("Tue, 04 Mar 2014", "Fri, 01 Jan 2100")
    items = "".join(f"<item><title>A</title><pubDate>{day} 10:00:00 GMT</pubDate></item>" for day in days)
    feed = f"<rss><channel><lastBuildDate>Mon, 15 Jun 2026 09:00:00 GMT</lastBuildDate>{items}</channel></rss>"
    assert feed_activity(feed.encode(), TODAY).newest == date(2014, 3, 4)


def test_a_feed_that_names_a_local_file_is_not_opened(tmp_path):
    (tmp_path / "feed").write_text("<rss><channel><item><pubDate>04 Mar 2014</pubDate></item></channel></rss>")
    assert feed_activity((tmp_path / "feed").read_bytes(), TODAY).newest
    assert feed_activity(bytes(tmp_path / "feed"), TODAY).newest is None


def test_the_feed_of_comments_is_passed_over():
    links = '<link type="application/rss+xml" href="/comments/feed"><link type="application/atom+xml" href="/feed">'
    assert feed_urls(read_page("http://a.example/", links.encode())) == ["http://a.example/feed"]


def test_a_sitemap_may_be_compressed_and_may_stamp_every_page_today():
    def sitemap(*days):
        return "".join(f"<url><loc>http://a.example/</loc><lastmod>{day}</lastmod></url>" for day in days).encode()

    assert read_sitemap(gzip.compress(sitemap("2014-01-01", "2015-06-07T10:00Z")), TODAY)[0].newest.year == 2015
    assert read_sitemap(sitemap(TODAY, TODAY), TODAY)[0].newest is None
    assert read_sitemap(sitemap("2014-01-01", TODAY), TODAY)[0].newest == TODAY
    assert read_sitemap(b"\x1f\x8bdamaged", TODAY)[0].newest is None
