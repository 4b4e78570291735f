"""Estimates how many bytes a probe downloads to fetch a URL once."""

from probekeeper.capture.revisits import lacks_body
from probekeeper.capture.snapshot import Response, Snapshot

# OONI's probe reads no more of a body than this, and does not ask for compression.
_MOST_BODY_BYTES = 512 * 1024
# For the look-up, the connection and the request; and for a handshake with its certificates.
_PER_HOP, _PER_HANDSHAKE = 1000, 5000


def probe_bytes(snapshot: Snapshot) -> int | None:
    """Returns None if the visit does not show it: it failed, or the server left out a body that we had."""
    if snapshot.final is None or lacks_body(snapshot):
        return None
    return sum(map(_bytes_of, snapshot.hops))


def _bytes_of(hop: Response) -> int:
    body = len(hop.body)
    if hop.truncated:
        stated = hop.header("content-length")
        body = max(body, int(stated)) if stated.isdecimal() and len(stated) < 16 else _MOST_BODY_BYTES
    headers = sum(len(name) + len(value) + 4 for name, value in hop.headers)
    return _PER_HOP + _PER_HANDSHAKE * hop.url.startswith("https:") + headers + min(body, _MOST_BODY_BYTES)
