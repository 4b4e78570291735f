"""Sites that host other people's pages."""

import re

from probekeeper.urls import host_of, platform_of, site_of

# By what names a publisher: the path, an account, or the host's first label (the public suffix list knows more such).
_PLATFORMS = {
    "path": """aparat.com ameblo.jp archive.org bitchute.com blog.naver.com blog.sina.com.cn change.org docs.google.com
        dzen.ru gitlab.com issuu.com note.com odysee.com play.google.com rumble.com rutube.ru scribd.com
        sites.google.com telegra.ph wikipedia.org youtu.be zhihu.com""",
    "path account": """bsky.app dailymotion.com facebook.com flickr.com github.com instagram.com linkedin.com linktr.ee
        ok.ru patreon.com pinterest.com reddit.com soundcloud.com t.me telegram.me threads.com threads.net tiktok.com
        twitch.tv twitter.com vimeo.com vk.com weibo.com x.com youtube.com""",
    "account": "discord.com discord.gg fb.com telegram.org vk.ru wa.me whatsapp.com",
    "path account label": "medium.com",
    "label": """blog.ir blogfa.com blogsky.com canalblog.com fc2.com hatenablog.com jimdo.com jimdofree.com
        livejournal.com narod.ru over-blog.com squarespace.com substack.com tistory.com tumblr.com typepad.com ucoz.ru
        weebly.com wordpress.com""",
}
SHARED_PLATFORMS, SOCIAL_SITES, TENANT_SITES = (
    frozenset(site for ways, sites in _PLATFORMS.items() if way in ways for site in sites.split())
    for way in ("path", "account", "label")
)
_ACCOUNT = re.compile(
    r"/(?:(?:#!|add|c|channel|company|groups|in|pages|people|photos|profile|r|s|u|user)/)?@?([\w.%-]{3,60})"
)
_NOT_ACCOUNTS = frozenset(
    """
    about accounts dialog download embed explore feed hashtag help home intent legal login pin playlist plugins policies
    privacy reel results search send share sharearticle sharer sharing signup submit video watch widgets
    """.split()  # noqa: SIM905
)


def is_shared_platform(url: str) -> bool:
    labels = host_of(url).split(".")
    return any(".".join(labels[start:]) in SHARED_PLATFORMS for start in range(len(labels)))


def is_tenant(host: str) -> bool:
    """Whether the host is one of the many sites on a known hosting platform."""
    platform = platform_of(host)
    # Blogger's national domains are not on the public suffix list.
    return platform in TENANT_SITES or site_of(host) != platform or platform.startswith("blogspot.")


def account_of(site: str, path: str) -> str:
    """The account's name without the platform, as owners use one name on all; "" for any other address."""
    match = _ACCOUNT.match(path.lower()) if site in SOCIAL_SITES else None
    if match is None or match[1] in _NOT_ACCOUNTS or match[1].endswith((".php", ".js", ".html")):
        return ""
    return match[1]
