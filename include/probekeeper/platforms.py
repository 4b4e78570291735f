"""Sites that host other people's pages."""

import re

from probekeeper.urls import host_of

# Hosts on which the path names the publisher. Those that give each a sub-domain need no entry.
SHARED_PLATFORMS = frozenset(
    """
    archive.org bitchute.com blog.naver.com blog.sina.com.cn bsky.app change.org dailymotion.com docs.google.com
    dzen.ru facebook.com flickr.com github.com gitlab.com instagram.com issuu.com linkedin.com linktr.ee medium.com
    note.com odysee.com ok.ru patreon.com pinterest.com play.google.com reddit.com rumble.com rutube.ru scribd.com
    sites.google.com soundcloud.com t.me telegra.ph telegram.me threads.com threads.net tiktok.com twitch.tv twitter.com
    vimeo.com vk.com weibo.com wikipedia.org x.com youtu.be youtube.com zhihu.com aparat.com ameblo.jp
    """.split()  # noqa: SIM905
)


def is_shared_platform(url: str) -> bool:
    labels = host_of(url).split(".")
    return any(".".join(labels[start:]) in SHARED_PLATFORMS for start in range(len(labels)))


SOCIAL_SITES = frozenset(
    """
    bsky.app dailymotion.com discord.com discord.gg facebook.com fb.com flickr.com github.com instagram.com linkedin.com
    linktr.ee medium.com ok.ru patreon.com pinterest.com reddit.com soundcloud.com t.me telegram.me telegram.org
    threads.com threads.net tiktok.com twitch.tv twitter.com vimeo.com vk.com vk.ru wa.me weibo.com whatsapp.com x.com
    youtube.com
    """.split()  # noqa: SIM905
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


def account_of(site: str, path: str) -> str:
    """The account's name without the platform, as owners use one name on all; "" for any other address."""
    match = _ACCOUNT.match(path.lower()) if site in SOCIAL_SITES else None
    if match is None or match[1] in _NOT_ACCOUNTS or match[1].endswith((".php", ".js", ".html")):
        return ""
    return match[1]
