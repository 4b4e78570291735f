"""A platform's own page is not the listed video or account."""

import json

import pytest

from probekeeper.verdicts.judge import Judge
from tests.support.answers import PARAGRAPHS, answer, page, visit

VIDEO = "https://www.youtube.com/watch?v=abc"
LINKS = ("About", "Press", "Copyright", "Contact us", "Creators", "Advertise", "Developers", "Terms", "Privacy")
FOOTER = "<footer>" + " ".join(f'<a href="/{name}">{name}</a>' for name in LINKS) + " © 2026</footer>"


def rule_of(url, title, body="", data=None):
    script = f"<script>var data = {json.dumps(data, separators=(',', ':'))};</script>"
    return Judge().assess(visit(answer(page(title, body + FOOTER + script), url=url))).judgement.rule


@pytest.mark.parametrize(
    ("status", "reason", "rule"),
    [
        ("OK", "", "identity.first"),
        ("ERROR", "Video ei ole käytettävissä", "page.not_found"),
        ("ERROR", "This content isn't available, try again later.", "page.denied"),
        ("ERROR", "This video is not available in your country", "page.denied"),
        ("UNPLAYABLE", "Members only", "page.denied"),
        ("LOGIN_REQUIRED", "Sign in to confirm your age", "page.login"),
    ],
)
def test_a_player_says_what_became_of_its_video(status, reason, rule):
    data = {"playabilityStatus": {"status": status, "reason": reason}, "texts": {"error": "Video unavailable"}}
    assert rule_of(VIDEO, " - YouTube", data=data) == rule


def test_quoted_player_data_is_only_text():
    quoted = '<pre>"playabilityStatus":{"status":"ERROR"}</pre>'
    assert rule_of("https://github.com/ann/player", "ann/player", quoted + PARAGRAPHS) == "identity.first"


def test_a_notice_in_the_data_of_any_sites_bare_frame_needs_a_browser():
    url, data = "https://clips.example/v/12", {"player": {"error": "This clip was removed by its owner"}}
    assert rule_of(url, "Clips", data=data) == "page.frame"
    assert rule_of(url, "Clips", "<video src='/12.mp4'></video>", data) == "identity.first"
    assert rule_of(url, "Clips", PARAGRAPHS, data) == "identity.first"


@pytest.mark.parametrize(
    ("url", "title", "body", "rule"),
    [
        ("https://www.instagram.com/lantern/", "Instagram", "", "page.frame"),
        ("https://www.facebook.com/lantern", "Log into Facebook", "", "page.frame"),
        ("https://www.tiktok.com/@lantern", "TikTok - Make Your Day", "", "page.frame"),
        ("https://twitter.com/lantern", "Profile / X", "<div>Account suspended</div>", "page.not_found"),
        ("https://x.com/lantern", "Profile / X", "<div>This account doesn’t exist</div>", "page.not_found"),
        ("https://t.me/lantern", "Telegram: Contact @lantern", "<p class=tgme_page>Write to it.</p>", "page.doubtful"),
        ("https://t.me/lantern", "Telegram: @lantern", "<p class='tgme_page tgme_page_title'>Hi</p>", "identity.first"),
        ("https://x.com/lantern", "Lantern (@lantern) / X", f"{PARAGRAPHS}<p>Account suspended</p>", "identity.first"),
        ("https://www.instagram.com/", "Instagram", "", "identity.first"),
    ],
)
def test_accounts(url, title, body, rule):
    assert rule_of(url, title, body) == rule


def test_a_missing_account_in_script_data():
    data = {"webapp.user-detail": {"statusCode": 10221}}
    assert rule_of("https://www.tiktok.com/@lantern", "TikTok - Make Your Day", data=data) == "page.not_found"
