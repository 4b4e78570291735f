"""The listed URLs of the lab, each with its right verdict. The package's docstring says how to add one."""

import json

from tests.lab.model import NO_ROUTE, SILENT, Page, Scenario, Site, Zone, article, raw_reply, redirect

FOR_SALE = "<title>This domain is for sale</title><h1>This domain is for sale</h1><p>Buy this domain.</p>"
NOT_FOUND = "<title>Page not found</title><h1>Sorry, we could not find that page</h1><a href='/'>Home</a>"
CHALLENGE = "<title>Just a moment...</title><p>Checking your browser before accessing the site.</p>"
DEFAULT_PAGE = (
    "<title>Welcome to nginx!</title><h1>Welcome to nginx!</h1>"
    "<p>If you see this page, the nginx web server is successfully installed and working.</p>"
)
# Nothing in it says that it is parked.
LINK_FARM = (
    "<title>Tidal Review</title><h1>Tidal Review</h1><p>Cheap flights, car insurance, online degrees and hotel "
    "offers. Compare mortgage rates, find a dentist nearby, or read about garden furniture and winter tyres.</p>"
)
SCRIPTED = '<title>App</title><div id="root"></div><script src="/app.js"></script>'
SCRIPT = Page(f"root.innerHTML = {json.dumps(article('scripted'))}", content_type="text/javascript")
RENAMED = article("renamed").replace("<title>", "<title>Harbour Voice: ")
APP_AT_404 = Page(SCRIPTED, 404)
NO_VPN = "<title>404 Not Found</title><h1>Not found</h1><p>Please turn off your VPN and load the page again.</p>"
# Nothing in it says that a page is missing.
RICH_404 = Page(article("teasers"), 404)
FRAME = "<title>Clips</title><footer><a href='/about'>About</a> <a href='/press'>Press</a> 2026 Clips Ltd</footer>"
PLAYER = FRAME + '<script>var player = {"playabilityStatus":{"status":"%s"}};</script>'
SHARED_HOST = ["93.188.0.1"]

# fmt: off
SCENARIOS = [
    # Live sites
    Scenario("http", "http://plain-news.org/", "live", Site("plain-news.org", ports=[80]), proxied="live"),
    Scenario("https and h2", "https://secure-news.org/", "live", Site("secure-news.org"), proxied="live"),
    Scenario("first name on a shared address", "https://first-tenant.com/", "live",
             Site("first-tenant.com", addresses=SHARED_HOST)),
    Scenario("second name on a shared address", "https://second-tenant.net/", "live",
             Site("second-tenant.net", addresses=SHARED_HOST), proxied="live"),
    Scenario("another port", "http://high-port.org:8080/", "live", Site("high-port.org", ports=[8080])),
    Scenario("alias", "http://www.aliased.org/", "live",
             Zone("aliased.org", ["www CNAME edge.lab-cdn.net."]), Site("edge.lab-cdn.net")),
    Scenario("IDN", "https://новости-реки.рф/", "live", Site("новости-реки.рф"),
             listed_as="https://xn----ctbkkclqibwim.xn--p1ai/"),
    Scenario("punycode", "https://xn--grne-post-r9a.de/", "live", Site("grüne-post.de"), proxied="live"),
    Scenario("IPv6 only", "https://only-six.org/", "live", Site("only-six.org", addresses=["2a0e:1ab::1"])),
    Scenario("IPv6 address down", "https://four-works.org/", "live",
             Site("four-works.org"), Zone("four-works.org", ["@ AAAA 2a0e:1ab::dead"])),
    Scenario("one of two addresses down", "https://half-up.org/", "live",
             Site("half-up.org"), Zone("half-up.org", [f"@ A {NO_ROUTE}"])),
    Scenario("no route to the IPv4 address", "https://six-works.org/", "live",
             Site("six-works.org", addresses=["2a0e:1ab::2"]), Zone("six-works.org", [f"@ A {NO_ROUTE}"])),
    Scenario("silence at the IPv4 address", "https://six-answers.org/", "live",
             Site("six-answers.org", addresses=["2a0e:1ab::3"]), Zone("six-answers.org", [f"@ A {SILENT}"])),
    Scenario("h2 only", "https://modern-only.org/", "live",
             Site("modern-only.org", ports=[443], nginx='if ($server_protocol != "HTTP/2.0") { return 444; }'),
             proxied="live"),
    Scenario("wall for all but HTTP/2", "https://picky.org/", "live",
             Site("picky.org", nginx='if ($server_protocol != "HTTP/2.0") { return 403; }'), proxied="live"),
    # Chrome's list of ciphers opens with a made-up one.
    Scenario("wall for all but Chrome's handshake", "https://choosy.org/", "live",
             Site("choosy.org", nginx='if ($ssl_ciphers !~ "^0x.a.a:") { return 403; }')),
    Scenario("written by a script", "https://scripted.org/", "live",
             Site("scripted.org", {"/": SCRIPTED, "/app.js": SCRIPT})),
    Scenario("file", "https://reports.org/a.pdf", "live",
             Site("reports.org", {"/a.pdf": Page("%PDF-1.4\n" + "0" * 4000, content_type="application/pdf")})),
    Scenario("https closed, http works", "https://never-secured.org/", "live", Site("never-secured.org", ports=[80])),

    # Redirects
    Scenario("to https and www", "http://upgraded.org/", "live",
             Site("upgraded.org", {"/": redirect("https://www.upgraded.org/")},
                  http_pages={"/": redirect("https://upgraded.org/")}),
             Site("www.upgraded.org"), proxied="live"),
    Scenario("moved", "https://harbour-voice.com/", "moved",
             Site("harbour-voice.com", {"*": redirect("https://harbour-voice.org/")}),
             Site("harbour-voice.org", {"/": RENAMED}), proxied="moved"),
    Scenario("to the visitor's country", "https://worldwide.com/", "live",
             Site("worldwide.com", {"*": redirect("https://worldwide.de/", 302)}), Site("worldwide.de"),
             reason="country", proxied="live"),
    Scenario("deep link sent home", "https://tidied.org/2019/story", "gone",
             Site("tidied.org", {"/": article("tidied"), "*": redirect("/", 302)}), reason="home page"),
    Scenario("to a missing name", "http://forwarder.org/", "gone",
             Site("forwarder.org", {"/": redirect("http://lapsed-target.com/")}), reason="does not exist"),
    Scenario("loop", "http://circling.org/", "unknown",
             Site("circling.org", {"/": redirect("/a", 302), "/a": redirect("/", 302)}), reason="redirects"),

    # DNS
    Scenario("NXDOMAIN from the registry", "https://lapsed.com/", "gone", reason="does not exist", proxied="unknown"),
    Scenario("NXDOMAIN from the zone", "http://old.pruned.org/", "gone", Zone("pruned.org"), reason="does not exist"),
    Scenario("NXDOMAIN from the root", "http://news.yu/", "gone", reason="does not exist"),
    Scenario("NXDOMAIN from our resolver alone", "https://filtered.org/", "unknown",
             Site("filtered.org"), Zone("filtered.org", fault="filtered"), reason="did not confirm"),
    Scenario("no address", "http://mail-only.org/", "gone",
             Zone("mail-only.org", ["@ MX 10 mail.lab-hosting.net."]), reason="no address"),
    Scenario("only www has an address", "https://needs-www.org/", "live", Site("www.needs-www.org"), reason="www."),
    Scenario("www does not exist", "https://www.bare-name.org/", "live", Site("bare-name.org"), reason="www.",
             proxied="live"),
    Scenario("www does not exist, and a wall", "https://www.bare-wall.org/", "unknown",
             Site("bare-wall.org", {"*": Page("<h1>Forbidden</h1>", 403)}), reason="403"),
    Scenario("default page without www", "http://half-set-up.org/", "live",
             Site("half-set-up.org", {"/": DEFAULT_PAGE}), Site("www.half-set-up.org"), reason="www."),
    Scenario("SERVFAIL", "http://broken-zone.org/", "unknown",
             Site("broken-zone.org"), Zone("broken-zone.org", fault="servfail"), reason="reported a failure"),
    Scenario("lame delegation", "http://lame-zone.org/", "unknown",
             Site("lame-zone.org"), Zone("lame-zone.org", fault="lame"), reason="reported a failure"),
    Scenario("parking name servers", "http://tidal-review.com/", "parked",
             Site("tidal-review.com", {"*": LINK_FARM}), Zone("tidal-review.com", name_server="ns1.sedoparking.com"),
             reason="DNS"),
    Scenario("parked, handshake refused", "https://sold-on.com/", "parked",
             Site("sold-on.com", {"*": FOR_SALE}, certificate="none"),
             Zone("sold-on.com", name_server="ns1.sedoparking.com")),
    Scenario("parked, certificate for another name", "https://sold-off.com/", "parked",
             Site("sold-off.com", {"*": FOR_SALE}, certificate="wrong name"),
             Zone("sold-off.com", name_server="ns1.sedoparking.com")),
    Scenario("for sale on port 80 alone", "https://sold-out.com/", "parked",
             Site("sold-out.com", {"*": FOR_SALE}, ports=[80]), proxied="parked"),
    Scenario("for sale on port 80, bad certificate", "https://sold-up.com/", "parked",
             Site("sold-up.com", {"*": FOR_SALE}, certificate="expired"), proxied="parked"),
    Scenario("parking name servers, port 80 closed", "https://sold-dark.com/", "parked",
             Site("sold-dark.com", certificate="none", ports=[443]),
             Zone("sold-dark.com", name_server="ns1.sedoparking.com"), reason="either port"),
    Scenario("parking name servers, a site behind a bad certificate", "https://bought-back.com/", "unknown",
             Site("bought-back.com", http_pages={"*": redirect("https://bought-back.com/")}, certificate="expired"),
             Zone("bought-back.com", name_server="ns1.sedoparking.com"), reason="certificate"),
    Scenario("private address", "http://points-inward.org/", "unknown",
             Site("points-inward.org", addresses=["10.0.0.5"]), reason="private address"),
    Scenario("redirect to a private address", "http://leads-inward.org/", "unknown",
             Site("leads-inward.org", {"/": redirect("http://points-inward.org/admin")}), reason="private address"),

    # Connections and TLS
    Scenario("closed port", "http://switched-off.org/", "unknown",
             Site("switched-off.org", ports=[]), reason="refused", proxied="unknown"),
    Scenario("no route", "http://unplugged.org/", "unknown",
             Zone("unplugged.org", [f"@ A {NO_ROUTE}"]), reason="no route"),
    Scenario("expired certificate", "https://overdue.org/", "unknown",
             Site("overdue.org", certificate="expired", ports=[443]), reason="certificate", proxied="unknown"),
    Scenario("certificate for another name", "https://misnamed.org/", "unknown",
             Site("misnamed.org", certificate="wrong name", ports=[443]), reason="certificate"),
    Scenario("untrusted certificate", "https://home-made.org/", "unknown",
             Site("home-made.org", certificate="untrusted", ports=[443]), reason="certificate"),
    Scenario("bad certificate, default page on port 80", "https://secure-only.org/", "unknown",
             Site("secure-only.org", http_pages={"/": DEFAULT_PAGE}, certificate="expired"), reason="certificate"),
    Scenario("handshake refused", "https://no-handshake.org/", "unknown",
             Site("no-handshake.org", certificate="none", ports=[443]), reason="TLS"),

    # Dead pages, walls and errors
    Scenario("404", "https://thinned.org/story", "gone", Site("thinned.org"), reason="404", proxied="gone"),
    Scenario("410", "https://withdrawn.org/story", "gone",
             Site("withdrawn.org", {"/story": Page("<h1>Gone</h1>", 410)}), reason="410"),
    Scenario("real page under 404", "https://wrong-status.org/", "unknown",
             Site("wrong-status.org", {"/": Page(article("status"), 404), "*": Page(NOT_FOUND, 404)}),
             reason="full page", proxied="unknown"),
    Scenario("rich 404", "https://helpful.org/story", "gone", Site("helpful.org", {"*": RICH_404}), reason="404"),
    Scenario("app under 404", "https://static-app.org/story", "unknown",
             Site("static-app.org", {"/story": APP_AT_404, "*": APP_AT_404, "/app.js": SCRIPT}), reason="full page"),
    Scenario("app under 404 that finds nothing", "https://empty-app.org/story", "gone",
             Site("empty-app.org", {"*": APP_AT_404, "/app.js": Page(f"root.innerHTML = {json.dumps(NOT_FOUND)}")})),
    Scenario("refusal under 404", "https://no-vpn.org/", "unknown",
             Site("no-vpn.org", {"*": Page(NO_VPN, 404)}), reason="refusal"),
    Scenario("removed video", "https://clips.org/watch?v=a", "gone", Site("clips.org", {"/watch": PLAYER % "ERROR"})),
    Scenario("playing video", "https://reels.org/watch?v=a", "live", Site("reels.org", {"/watch": PLAYER % "OK"})),
    Scenario("soft 404", "https://soft.org/2019/story", "gone",
             Site("soft.org", {"/": article("soft"), "*": NOT_FOUND}), reason="not-found"),
    Scenario("default page", "http://fresh-server.org/", "placeholder", Site("fresh-server.org", {"/": DEFAULT_PAGE})),
    Scenario("for sale", "http://on-offer.com/", "parked", Site("on-offer.com", {"*": FOR_SALE}), proxied="parked"),
    Scenario("challenge", "https://guarded.org/", "unknown",
             Site("guarded.org", {"*": Page(CHALLENGE, 403, {"cf-mitigated": "challenge"})}), reason="challenge"),
    Scenario("server error", "https://failing.org/", "unknown",
             Site("failing.org", {"*": Page("<h1>Internal Server Error</h1>", 500)}), reason="500"),

    # Odd replies
    Scenario("bare line feeds", "https://old-server.org/", "live",
             Site("old-server.org", raw=raw_reply(article("old")).replace(b"\r\n", b"\n"))),
    Scenario("repeated Content-Length", "https://says-twice.org/", "live",
             Site("says-twice.org", raw=raw_reply(article("twice"), f"Content-Length: {len(article('twice'))}"))),
    Scenario("space in a header's name", "https://spaced.org/", "live",
             Site("spaced.org", raw=raw_reply(article("spaced"), "Served By: web1"))),
    Scenario("header in quotation marks", "https://quoted.org/", "live",
             Site("quoted.org", raw=raw_reply(article("quoted"), '"Access-Control-Allow-Origin: *"'))),
    Scenario("40 kB header", "https://long-policy.org/", "live",
             Site("long-policy.org", raw=raw_reply(article("long"), "X-Policy: " + "a" * 40_000))),
    Scenario("no reply", "http://hangs-up.org/", "unknown", Site("hangs-up.org", raw=b""), reason="no usable answer"),
]
# fmt: on

# Listed beside the scenarios. Where most URLs fail, a cycle rightly blames its own network and stops.
ORDINARY_SITES = [Site(f"ordinary-{number}.org") for number in range(len(SCENARIOS))]
