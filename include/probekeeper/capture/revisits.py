"""Recognises a response that repeats a stored one, so that its body is neither downloaded nor stored twice."""

import base64
import hashlib
import uuid
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import lru_cache

from probekeeper.capture.snapshot import Response, Snapshot


@dataclass(frozen=True, slots=True)
class Original:
    """A stored response that a later capture may repeat."""

    url: str
    status: str
    digest: str
    etag: str
    last_modified: str
    record_id: str
    date: str


def digest_of(data: bytes) -> str:
    """SHA-1 in base 32, which is what archive indexes compare."""
    return "sha1:" + base64.b32encode(hashlib.sha1(data, usedforsecurity=False).digest()).decode()


# One body is compared, stored and cached in quick succession.
payload_digest = lru_cache(maxsize=4)(digest_of)


def body_digest(snapshot: Snapshot) -> str:
    """Digests the last body. Empty if the visit ended on no response, or on a 304 that is not filled in."""
    final = snapshot.final
    return "" if final is None or lacks_body(snapshot) else payload_digest(final.body)


def warc_date(moment: datetime) -> str:
    return moment.astimezone(UTC).replace(tzinfo=None).isoformat() + "Z"


def record_id(snapshot: Snapshot, part: str) -> str:
    """The id of one of the snapshot's WARC records, known without writing it."""
    name = f"{snapshot.url} {warc_date(snapshot.captured_at)} {snapshot.origin} {part}"
    digest = hashlib.sha1(name.encode("utf-8", "replace"), usedforsecurity=False).digest()
    return f"<urn:uuid:{uuid.UUID(bytes=digest[:16], version=5)}>"


def original_of(snapshot: Snapshot) -> Original | None:
    """What later captures may repeat once this snapshot is stored in full. None if it has no sound body."""
    final = snapshot.final
    if final is None or not final.body or final.truncated not in ("", "length"):
        return None
    digest = payload_digest(final.body)
    return Original(
        url=final.url,
        status=str(final.status),
        digest=digest,
        etag=final.header("etag"),
        last_modified=final.header("last-modified"),
        record_id=record_id(snapshot, f"{len(snapshot.hops) - 1} {digest}"),
        date=warc_date(snapshot.captured_at),
    )


def repeats(snapshot: Snapshot, original: Original | None) -> bool:
    final = snapshot.final
    if original is None or final is None or final.url != original.url:
        return False
    return lacks_body(snapshot) or (
        str(final.status) == original.status and payload_digest(final.body) == original.digest
    )


def lacks_body(snapshot: Snapshot) -> bool:
    return snapshot.not_modified and bool(snapshot.hops) and snapshot.hops[-1].status == 304


def with_body(snapshot: Snapshot, earlier: Snapshot) -> Snapshot:
    """Fills in a 304 from the capture that it repeats. Any other snapshot is returned as it is."""
    if not lacks_body(snapshot) or not earlier.hops:
        return snapshot
    fresh = snapshot.hops[-1]
    filled = replace(earlier.hops[-1], url=fresh.url, address=fresh.address, tls=fresh.tls)
    return replace(snapshot, hops=(*snapshot.hops[:-1], filled))


def conditions(original: Original | None, url: str) -> dict[str, str]:
    """The headers that make a request for `url` conditional."""
    if original is None or original.url != url or original.status != "200":
        return {}
    validators = {"If-None-Match": original.etag, "If-Modified-Since": original.last_modified}
    return {name: value for name, value in validators.items() if value and value.isascii() and value.isprintable()}


def confirms(not_modified: Response, original: Original) -> bool:
    """Whether a 304 is about our copy. A new owner's page that is merely older than ours gets a 304 too."""
    etag, last_modified = not_modified.header("etag"), not_modified.header("last-modified")
    if etag:
        return _bare(etag) == _bare(original.etag)
    return last_modified in ("", original.last_modified)


def _bare(etag: str) -> str:
    # Servers weaken or extend the tag of a body that they compress, and have no body to compress in a 304.
    return etag.removeprefix("W/").strip('"').removesuffix("-gzip").removesuffix("-br")
