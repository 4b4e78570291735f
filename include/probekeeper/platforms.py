"""Sites that host other people's pages."""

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
