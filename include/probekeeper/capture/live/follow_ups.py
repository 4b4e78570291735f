"""The URLs of the further looks that a verdict may ask for."""

import hashlib
import re
from dataclasses import replace

from probekeeper.capture.snapshot import FollowUp
from probekeeper.capture.targets import DEFAULT_PORTS, Target, parse_target
from probekeeper.urls import is_ip

_EXTENSION = re.compile(r"\.[A-Za-z][A-Za-z0-9]{1,4}$")


def follow_up_url(kind: FollowUp, url: str) -> str | None:
    """None where that kind of probe does not apply to this URL."""
    try:
        target = parse_target(url)
    except ValueError:
        return None
    if kind is FollowUp.REPEAT:
        return url
    derive = {
        FollowUp.SIBLING: _sibling,
        FollowUp.OTHER_SCHEME: _other_scheme,
        FollowUp.REPAIR: _without_slash,
        FollowUp.WWW_TWIN: _www_twin,
    }.get(kind)
    other = derive(target) if derive else None
    return other.url if other else None


def _sibling(target: Target) -> Target:
    """In the same folder and with the same ending, so that the same program answers."""
    path = target.path.partition("?")[0]
    folder, _, name = path.rstrip("/").rpartition("/")
    extension = _EXTENSION.search(name)
    # The same on every visit, so that a site's log shows one missing page and not hundreds.
    made_up = "zq" + hashlib.sha256(target.url.encode()).hexdigest()[:12]
    slash = "/" if name and path.endswith("/") else ""
    return replace(target, path=f"{folder}/{made_up}{extension[0] if extension else ''}{slash}")


def _other_scheme(target: Target) -> Target | None:
    if target.port != DEFAULT_PORTS[target.scheme]:
        return None
    scheme = "http" if target.scheme == "https" else "https"
    return replace(target, scheme=scheme, port=DEFAULT_PORTS[scheme])


def _www_twin(target: Target) -> Target | None:
    host = target.host.removeprefix("www.") if target.host.startswith("www.") else f"www.{target.host}"
    return replace(target, host=host) if "." in host and not is_ip(target.host) else None


def _without_slash(target: Target) -> Target | None:
    repaired = target.path.removesuffix("/")
    return replace(target, path=repaired) if repaired and repaired != target.path else None
