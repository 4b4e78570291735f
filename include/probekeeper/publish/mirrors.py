"""Reads a published store from a web server, a bucket or a folder, and never more bytes than expected."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit, urlunsplit

from probekeeper.errors import InputError, ServiceError
from probekeeper.publish.records import VerificationError
from probekeeper.store import open_store
from probekeeper.store.objects import AccessDeniedError, MissingObjectError
from probekeeper.urls import without_credentials

SECONDS_PER_FILE = 300


class NotServedError(ServiceError):
    """The web server says that it has no such file, or will not give it."""


ABSENT = (MissingObjectError, AccessDeniedError, NotServedError)


@dataclass(frozen=True, slots=True)
class Mirror:
    # For people, so without any secret.
    name: str
    # Takes a key, and the number of bytes after which to stop.
    get: Callable[[str, int], bytes]

    def read(self, key: str, limit: int) -> bytes:
        """Returns a file of at most `limit` bytes. Raises one of ABSENT if there is none."""
        try:
            # S3 refuses to give any range of an empty object.
            data = self.get(key, limit + 1) if limit else b""
        except MissingObjectError as error:
            raise MissingObjectError(f"{error} Give the place that holds latest.json and all beside it.") from None
        if len(data) > limit:
            raise VerificationError(f"{key} is larger than the {limit:,} bytes allowed. Do not trust this copy.")
        return data


def open_remote(location: str, s3_endpoint: str | None = None) -> Mirror:
    """Opens the HTTP(S) address, s3:// URL or folder that holds latest.json."""
    location = location.removesuffix("latest.json") or "."
    if location.startswith("file://"):
        location = unquote(urlsplit(location).path)
    if location.lower().startswith(("http://", "https://")):
        return Mirror(_shown(location), _web_reader(location))
    store = open_store(location, Path.cwd(), s3_endpoint)
    return Mirror(store.address(), lambda key, most: store.get(key, 0, most))


def _web_reader(base: str) -> Callable[[str, int], bytes]:
    from probekeeper.capture.live.identity import USER_AGENT
    from probekeeper.services.exchange import ExchangeError, Session, download

    try:
        parts = urlsplit(base)
    except ValueError:
        raise InputError("The address is not a URL. Write it like https://example.org/lists/.") from None
    # One connection for all files: a TLS handshake is larger than most of them.
    session = Session()
    session.headers["User-Agent"] = USER_AGENT

    def get(key: str, most: int) -> bytes:
        url = urlunsplit(parts._replace(path=f"{parts.path.rstrip('/')}/{quote(key)}"))
        try:
            # Signatures protect every file, so a mirror may use plain http.
            return download(url, session=session, seconds=SECONDS_PER_FILE, max_bytes=most, allow_downgrade=True).body
        except ExchangeError as error:
            kind = NotServedError if error.status in (403, 404, 410) else ServiceError
            raise kind(f"Cannot fetch {_shown(url)}: it {error}. Check the address, or try again later.") from None

    return get


def _shown(url: str) -> str:
    # The query may hold an access token.
    return without_credentials(url.partition("?")[0])
