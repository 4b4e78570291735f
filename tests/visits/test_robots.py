import pytest

from probekeeper.visits.robots import may_crawl
from tests.support.web import Reply, Web, redirect, reset

PAGE = "http://site.example/news/a.php"


@pytest.mark.parametrize(
    ("answer", "allowed"),
    [
        (Reply("User-agent: *\nDisallow: /", 404), True),
        (Reply("", 403), True),
        (Reply("", 503), False),
        (reset, False),
        (Reply("\ufeffUser-agent: *\nDisallow: /*.php$"), False),
        (Reply("User-agent: *\nDisallow: /\nAllow: /news/"), True),
        (Reply("User-agent: *\nAllow: /\n\nUser-agent: ProbeKeeper\nDisallow: /"), False),
        (Reply("User-agent: other\nDisallow: /"), True),
        (Reply(b"\xff\x00<html>"), True),
        (Reply("User-agent: *\nDisallow: /" + "*a" * 200 + "b"), True),
        (redirect("http://rules.example/robots.txt"), False),
    ],
    ids=range(11),
)
def test_what_each_answer_allows(enter, configured, monkeypatch, answer, allowed):
    web = enter(Web())
    for name, value in web.env.items():
        monkeypatch.setenv(name, value)
    web.serve("http://site.example/robots.txt", answer)
    web.serve("http://rules.example/robots.txt", "User-agent: *\nDisallow: /news")
    found = may_crawl(configured(host_delay=0), [PAGE, f"http://site.example/{'a' * 60}", "http://["])
    assert (found[PAGE], found["http://["]) == (allowed, False)
