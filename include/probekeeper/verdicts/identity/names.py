"""What a site is called: by its host name, and by its own page."""

import re
import unicodedata
from contextlib import suppress

from probekeeper.platforms import TENANT_SITES
from probekeeper.reading.record import Reading
from probekeeper.urls import is_ip, site_of

_NAME_TAGS = ("og:site_name", "application-name", "apple-mobile-web-app-title", "twitter:site", "author", "copyright")
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_SHORT_LABEL = 4


def own_domain(host: str) -> str:
    """`site_of`, or the tenant's host on a blogging platform."""
    site = site_of(host)
    return ".".join(host.removeprefix("www.").split(".")[-site.count(".") - 2 :]) if site in TENANT_SITES else site


def label_of(host: str) -> str:
    """The part of the host name that its owner chose: www.le-monde.co.uk gives lemonde."""
    label = "" if is_ip(host) else own_domain(host).partition(".")[0]
    if label.startswith("xn--"):
        with suppress(UnicodeError):
            label = label.encode().decode("idna")
    return _squashed(label)


def without_domain(text: str, host: str) -> str:
    """Whoever holds a domain can print it, so its full name on a page says nothing."""
    return text.lower().replace(own_domain(host), " ") if host else text.lower()


def stated_names(reading: Reading) -> str:
    """The places where a page names its site: the title, some <meta> tags and the copyright line."""
    names = [reading.title[:200], *(reading.meta.get(tag, "")[:80] for tag in _NAME_TAGS)]
    foot = reading.text[-3000:]
    if (at := max(foot.rfind("©"), foot.rfind("Copyright"))) >= 0:
        names.append(foot[max(foot.rfind("\n", 0, at) + 1, at - 40) : at + 80].partition("\n")[0])
    return "\n".join(names)


def mentions(text: str, label: str) -> bool:
    """Whether lower-case text spells the label, whatever its spaces and accents. A short one must stand alone."""
    if len(label) <= _SHORT_LABEL:
        return len(label) > 1 and label in _NOT_ALPHANUMERIC.split(text)
    return label in _squashed(text)


def _squashed(text: str) -> str:
    return _NOT_ALPHANUMERIC.sub("", unicodedata.normalize("NFKD", text))
