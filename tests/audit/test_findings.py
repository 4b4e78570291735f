"""What one audit queues."""

import pytest

from probekeeper.audit.steps import audit_list
from probekeeper.sample.sites import Site
from probekeeper.witnesses.testimony import Testimony
from tests.support import subjects
from tests.support.scenes import CASINO, CHALLENGE, NOT_FOUND, PARKED, numbered, site_page, write_list
from tests.support.web import Reply, redirect
from tests.support.webhook import webhook
from tests.support.wikidata_server import Wikidata

RUSSIAN = (
    "<title>Вестник</title>" + "<p>Мы рассказываем о правах рабочих и их семей в прибрежных городах страны.</p>" * 6
)


def with_markup(name, markup):
    return Reply(site_page(f"http://{name}.example/").body.replace("</main>", f"{markup}</main>"))


def feed(day):
    return Reply(f"<rss><channel><item><pubDate>{day} 10:00 GMT</pubDate></item></channel></rss>", headers=XML)


XML = {"Content-Type": "application/xml"}
FEED_LINK = '<link rel="alternate" type="application/rss+xml" href="/feed">'
OLD = "<p>Last updated on 3 March 2014</p>"


def test_each_fate_gets_its_proposal_and_strength(review):
    own = site_page("http://coast-voice.example/")
    sold = review.plant("sold", PARKED, as_listed=site_page("http://sold.example/"))
    review.archive.add(sold, "2024-03-01", PARKED.body)
    gone = review.plant("gone", NOT_FOUND)
    casino = review.plant("casino", CASINO)
    stranger = review.plant("stranger", subjects.page("nature", "b"), as_listed=site_page("http://stranger.example/"))
    moved = review.plant("coast-voice", redirect("http://sauti.example/", 301), as_listed=own)
    review.web.serve("http://sauti.example/", own)
    anew = review.plant("anew", site_page("http://anew.example/"))
    review.registry.add("anew.example", created="2024-05-01")
    russian = review.plant("vestnik", RUSSIAN)
    review.plant("always-russian", RUSSIAN.replace("Вестник", "Голос"), as_listed=Reply(RUSSIAN))
    review.plant("walled", CHALLENGE)
    for url in numbered(14, "more"):
        review.plant(url, site_page(url), as_listed=site_page(url, edition=5))

    summary = review.audit()

    assert {url: (one["action"], one["strength"]) for url, one in review.queue.items()} == {
        sold: ("retire", "confirmed"),
        gone: ("retire", "unconfirmed"),
        casino: ("retire", "unconfirmed"),
        stranger: ("retire", "unconfirmed"),
        moved: ("move", "confirmed"),
        anew: ("inspect", "unconfirmed"),
        russian: ("inspect", "unconfirmed"),
    }
    assert "last archived alive on 2024-01-05; first archived as parked on 2024-03-01" in review.queue[sold]["reason"]
    assert "in Russian" in review.queue[russian]["reason"]
    assert all(". " not in one["reason"] for one in review.queue.values())
    assert review.scene.status(stranger)["verdict"] == "changed"
    assert summary.proposals["retire"] == {"confirmed": 1, "unconfirmed": 3}
    assert any("no model" in line for line in summary.skipped)
    assert all(review.scene.status(url)["lists"] == ["ke"] for url in review.urls)
    assert not list(review.scene.ws.published.keys())


def test_dead_rows_that_have_a_reason_to_stay_are_left_alone(review):
    pinned, noted, vouched = (review.plant(name, NOT_FOUND) for name in ("pinned", "noted", "vouched"))
    review.notes[noted] = "Dead, but do not remove."
    review.archive.add(vouched, "2024-06-05", site_page(vouched).body)
    review.audit()
    review.decide("pin", pinned)
    assert review.audit(101).left_alone == 3
    assert review.actions == {noted: "pin"}


def test_a_platform_that_is_down_is_one_question(review):
    blogs = [review.plant(f"http://blog{number}.platform.example/", NOT_FOUND) for number in range(10)]
    alone = review.plant("alone", NOT_FOUND)
    with webhook() as (address, alerts):
        review.scene.configure(webhook_url=address)
        review.audit()
        review.audit(101)
    assert [alert["event"] for alert in alerts].count("guard_tripped") == 1
    review.scene.visit(101.5)
    [question] = [one for one in review.queue.values() if one["url"] != alone]
    assert (question["action"], question["evidence"]["urls"]) == ("incident", blogs)
    assert "audit again" in question["reason"]
    review.decide("approve", question["id"])
    review.audit(102)
    assert review.actions == dict.fromkeys([*blogs, alone], "retire")


def test_abandonment_goes_by_the_newest_of_page_feed_and_sitemap(review):
    def sitemap(name, day, path="sitemap.xml"):
        padding = "<url><loc>http://a.example/a</loc><lastmod>2011-01-01</lastmod></url>" * 2000
        body = f"<urlset>{padding}<url><lastmod>{day}</lastmod></url></urlset>"
        review.web.serve(f"http://{name}.example/{path}", Reply(body, headers=XML))

    by_page = review.plant("page", with_markup("page", OLD))
    by_feed = review.plant("feed", with_markup("feed", FEED_LINK))
    review.web.serve(f"{by_feed}feed", feed("04 Mar 2015"))
    by_index = review.plant("index", with_markup("index", OLD))
    review.web.serve(f"{by_index}robots.txt", f"Sitemap: {by_index}all.xml")
    review.web.serve(f"{by_index}all.xml", Reply(f"<sitemapindex><loc>{by_index}1.xml</loc>", headers=XML))
    sitemap("index", "2016-07-08", "1.xml")
    review.plant("busy-sitemap", with_markup("busy-sitemap", OLD))
    sitemap("busy-sitemap", "2024-05-01")
    for name, reply in (("busy-feed", feed("01 May 2024")), ("broken-feed", Reply("", 503))):
        review.web.serve(review.plant(name, with_markup(name, OLD + FEED_LINK)) + "feed", reply)
    review.plant("http://daily.example/2014/story", with_markup("daily", OLD))
    review.web.serve("http://daily.example/", with_markup("daily", "<p>2 June 2024</p>"))
    private = review.plant("private", with_markup("private", FEED_LINK))
    review.web.serve(f"{private}robots.txt", "User-agent: *\nDisallow: /")

    review.audit()

    found = {url: one["reason"][-11:-1] for url, one in review.queue.items() if one["action"] == "inspect"}
    assert found == {by_page: "2014-03-03", by_feed: "2015-03-04", by_index: "2016-07-08"}
    assert {url for url in review.web.urls if url.startswith(private)} == {private, f"{private}robots.txt"}


def test_duplicates_are_found_without_visiting_the_global_list(review):
    first, second, third = review.urls[:3]
    write_list(review.scene.folder / "global.csv", [first, second.replace("http:", "https:"), "http://other.example/"])
    respelt = review.plant(third.replace("//", "//www."), redirect(third, 301))
    review.audit()
    assert review.actions == dict.fromkeys([first, second, respelt], "merge")
    assert "other.example" not in {request.host for request in review.web.requests}
    review.decide("approve", review.queue[first]["id"])
    assert review.scene.status(first)["retired_from"] == ["ke"]


def test_a_live_row_that_would_leave_shows_its_blocking(review):
    anew = review.plant("anew", site_page("http://anew.example/"))
    review.registry.add("anew.example", created="2024-05-01")
    review.ooni.add(anew, "KE", 44, confirmed=40)
    review.audit()
    testimony = Testimony.of(review.queue[anew]["evidence"])
    assert [seen.confirmed for seen in testimony.blocked_in] == [40]
    assert testimony.registered_anew


def test_https_is_proposed_only_if_asked_and_only_for_the_same_page(review):
    same, different = review.urls[:2]
    secure = same.replace("http:", "https:")
    review.web.serve(secure, site_page(same))
    review.web.serve(different.replace("http:", "https:"), subjects.page("nature", "host"))
    review.audit()
    assert not review.queue
    review.audit(101, https=True)
    assert {url: one["target"] for url, one in review.queue.items()} == {same: secure}
    review.decide("approve", review.queue[same]["id"])
    assert review.scene.status(secure)["lists"] == ["ke"]


def test_a_dead_row_gets_its_successor_from_wikidata(review):
    old, new = review.plant("old-daily", PARKED), "http://new-daily.example/"
    review.web.serve(new, site_page(new))
    with Wikidata() as wikidata:
        wikidata.add("Q11032", new, former=[old], name="New Daily")
        review.scene.configure(wikidata_url=wikidata.url, harvest_sources=["wikidata"])
        review.audit()
        review.audit(101)
    retirement, move = sorted(review.scene.proposals(), key=lambda one: one["id"])
    assert (retirement["action"], move["action"], move["target"]) == ("retire", "move", new)
    review.decide("approve", retirement["id"])
    review.decide("approve", move["id"])
    assert review.scene.status(new)["lists"] == ["ke"]


@pytest.mark.slow
def test_the_model_finds_spam_and_other_subjects_that_word_lists_miss(review, model_folder):
    def page(title, text):
        return Reply(f"<meta charset=utf-8><title>{title}</title><h1>{title}</h1><p>{text}</p><p>{text}</p>")

    review.scene.configure(embedding_model=str(model_folder))
    review.category, review.urls = "HUMR", []
    slots = page(
        "Nyerőgépek és rulett valódi pénzért",
        "Játssz a legjobb online kaszinóban nyerőgépekkel, rulettel és pókerrel valódi pénzért. Regisztrálj most, "
        "és megkapod az üdvözlő bónuszt, ingyenes pörgetésekkel és hatalmas főnyereménnyel. A kifizetés gyors "
        "és biztonságos, bankkártyával vagy átutalással. Élő osztók várnak éjjel és nappal, minden héten új "
        "versenyekkel. Töltsd le alkalmazásunkat telefonodra, hívd meg barátaidat, gyűjts hűségpontokat, majd váltsd "
        "be őket értékes ajándékokra. Ügyfélszolgálatunk magyar nyelven segít, bármikor írhatsz nekünk.",
    )
    spam = review.plant("lucky", slots)
    review.plant(
        "report",
        page(
            "Workers held in online casino compounds",
            "Our report finds that trafficked workers are tortured in compounds that run online casino and betting "
            "sites. Police arrested activists who spoke out, and the court refused to hear the victims.",
        ),
    )
    kitchen = review.plant(
        "kitchen",
        page(
            "Easy recipes for dinner",
            "Bake delicious cakes and cook pasta with tomato sauce. Our chef explains the ingredients of every dish, "
            "from soup and salad to chocolate dessert, step by step in your own kitchen.",
        ),
    )
    assert not [line for line in review.audit().skipped if "model" in line]
    assert review.actions == {spam: "retire", kitchen: "inspect"}
    assert "reads as gambling spam" in review.queue[spam]["reason"]

    betting = "http://bookmaker.example/"
    review.web.serve(betting, slots)
    assert not audit_list(
        review.scene.ws, str(write_list(review.scene.folder / "xb.csv", [betting], category="GMB"))
    ).proposals
    review.scene.visit(103)
    assert spam in review.queue
    review.web.serve(spam, Site("Lucky Counsel", "rights", listed=True).home_page(0).html)
    review.audit(104)
    assert review.actions[spam] == "inspect"
