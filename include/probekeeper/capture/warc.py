"""Snapshots as WARC 1.1.

A snapshot is a metadata record, whose JSON holds everything but the bodies, and then one record for each response:
the visit's own, followed by those of each follow-up.
"""

import json
import re
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, replace
from datetime import UTC, datetime
from http.client import responses as reason_phrases
from typing import Any
from urllib.parse import quote

from isal import igzip, isal_zlib

from probekeeper.capture.revisits import Original, digest_of, payload_digest, record_id, repeats, warc_date, with_body
from probekeeper.capture.snapshot import Cause, DnsAnswer, Failure, FollowUp, Response, Snapshot, Stage, TlsFacts
from probekeeper.errors import StoreError
from probekeeper.version import __version__

FORMAT = 1
SNAPSHOT_TYPE = "application/vnd.probekeeper.snapshot+json"

_PROFILES = "http://netpreserve.org/warc/1.1/revisit/"
_HTTP_RESPONSE = "application/http; msgtype=response"
_GZIP_LEVEL, _GZIP_WINDOW = 1, 31
# Bodies are stored decoded, so these no longer describe them.
_FRAMING_HEADERS = frozenset({"content-encoding", "transfer-encoding", "content-length"})
_STANDARD_TRUNCATIONS = frozenset({"length", "time", "disconnect"})
_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_DAMAGE: tuple[type[Exception], ...] = (ValueError, EOFError, OSError, isal_zlib.error)  # type: ignore[assignment]
_NOT_IN_URI = re.compile(r"[^!-~]+")


class UnreadableError(StoreError):
    """Stored bytes are not the snapshot that was written."""


def warcinfo() -> bytes:
    fields = {"WARC-Record-ID": f"<{uuid.uuid4().urn}>", "WARC-Date": warc_date(datetime.now(UTC))}
    block = f"software: probekeeper/{__version__}\r\nformat: WARC File Format 1.1\r\n"
    return _record("warcinfo", fields | {"Content-Type": "application/warc-fields"}, block.encode())


def encode(snapshot: Snapshot, original: Original | None = None) -> bytes:
    """Writes a gzip member for each record. If the snapshot repeats `original`, its last response is a revisit."""
    repeated = original if repeats(snapshot, original) else None
    description = {"format": FORMAT, "revisit": repeated is not None, **_describe(snapshot)}
    block = json.dumps(description, separators=(",", ":")).encode()
    own_id = record_id(snapshot, digest_of(block))
    fields = {
        "WARC-Record-ID": own_id,
        "WARC-Date": warc_date(snapshot.captured_at),
        "WARC-Target-URI": _uri(snapshot.url),
        "Content-Type": SNAPSHOT_TYPE,
    }
    return b"".join([_record("metadata", fields, block), *_response_records(snapshot, own_id, repeated)])


def decode(data: bytes, load_original: Callable[[], Snapshot]) -> Snapshot:
    """Reads back what `encode` was given, with a 304 filled in. `load_original` is called only for a revisit."""
    try:
        description, *blocks = _blocks(igzip.decompress(data))
        snapshot, is_revisit = assemble(description, [block.partition(b"\r\n\r\n")[2] for block in blocks])
    except _DAMAGE as error:
        raise UnreadableError(f"A stored snapshot cannot be read: {error}.") from error
    return complete_revisit(snapshot, load_original()) if is_revisit else snapshot


def is_whole(data: bytes) -> bool:
    try:
        igzip.decompress(data)
    except _DAMAGE:
        return False
    return True


def passes(data: bytes, url: str) -> bool:
    """Tells whether any visit or follow-up in these records was sent to the URL. Raises UnreadableError."""
    wanted = re.compile(re.escape(f'"url":{json.dumps(url)}'[:-1].encode()) + b'["#]')
    try:
        blocks = _blocks(igzip.decompress(data))
        return any(block.startswith(b'{"format":') and wanted.search(block) for block in blocks)
    except _DAMAGE as error:
        raise UnreadableError(f"A stored snapshot cannot be read: {error}.") from error


def assemble(description: bytes, bodies: Iterable[bytes]) -> tuple[Snapshot, bool]:
    """Rebuilds a snapshot from its records, and says whether its last body is elsewhere. Raises ValueError."""
    try:
        fields = json.loads(description)
        if fields["format"] > FORMAT:
            raise ValueError("a newer probekeeper wrote it")
        snapshot = _rebuild(fields, iter(bodies))
        return snapshot, bool(fields["revisit"] and snapshot.hops)
    except (KeyError, TypeError, AttributeError, StopIteration, RecursionError) as error:
        raise ValueError("its records are incomplete") from error


def complete_revisit(snapshot: Snapshot, original: Snapshot) -> Snapshot:
    if not original.hops:
        raise UnreadableError(f"The capture that {snapshot.url} repeats has no body.")
    snapshot = with_body(snapshot, original)
    return replace(snapshot, hops=(*snapshot.hops[:-1], replace(snapshot.hops[-1], body=original.hops[-1].body)))


def _describe(snapshot: Snapshot) -> dict[str, Any]:
    return {
        "url": snapshot.url,
        "captured_at": snapshot.captured_at.isoformat(),
        "origin": snapshot.origin,
        "not_modified": snapshot.not_modified,
        "failure": snapshot.failure and asdict(snapshot.failure),
        "dns": [_fields(answer) for answer in snapshot.dns],
        "hops": [_fields(hop) | {"body": None, "tls": hop.tls and _fields(hop.tls)} for hop in snapshot.hops],
        "probes": {kind: _describe(follow_up) for kind, follow_up in snapshot.follow_ups.items()},
        "facts": dict(snapshot.facts),
    }


def _fields(record: DnsAnswer | Response | TlsFacts) -> dict[str, Any]:
    return {name: getattr(record, name) for name in record.__slots__}


def _rebuild(fields: Mapping[str, Any], bodies: Iterator[bytes]) -> Snapshot:
    hops = [
        Response(**_tuples(hop) | {"body": next(bodies), "tls": hop["tls"] and TlsFacts(**_tuples(hop["tls"]))})
        for hop in fields["hops"]
    ]
    failure = fields["failure"]
    return Snapshot(
        url=fields["url"],
        captured_at=datetime.fromisoformat(fields["captured_at"]),
        origin=fields["origin"],
        hops=tuple(hops),
        failure=failure
        and Failure(Stage(failure["stage"]), Cause(failure["cause"]), failure["url"], failure["detail"]),
        dns=tuple(DnsAnswer(**_tuples(answer)) for answer in fields["dns"]),
        not_modified=fields["not_modified"],
        follow_ups={FollowUp(kind): _rebuild(follow_up, bodies) for kind, follow_up in fields["probes"].items()},
        facts=fields.get("facts", {}),
    )


def _tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _tuples(item) for name, item in value.items()}
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


def _response_records(
    snapshot: Snapshot, parent_id: str, repeated: Original | None, follow_up: str = ""
) -> Iterator[bytes]:
    for index, hop in enumerate(snapshot.hops):
        original = repeated if index == len(snapshot.hops) - 1 else None
        digest = original.digest if original else payload_digest(hop.body)
        fields = {
            "WARC-Record-ID": record_id(snapshot, f"{follow_up}{index} {digest}"),
            "WARC-Date": warc_date(snapshot.captured_at),
            "WARC-Target-URI": _uri(hop.url),
            "WARC-Concurrent-To": parent_id,
            "WARC-Payload-Digest": digest,
            "Content-Type": _HTTP_RESPONSE,
        }
        if hop.address:
            fields["WARC-IP-Address"] = _uri(hop.address)
        if original:
            fields["WARC-Profile"] = _PROFILES + (
                "server-not-modified" if snapshot.not_modified else "identical-payload-digest"
            )
            fields["WARC-Refers-To"] = original.record_id
            fields["WARC-Refers-To-Target-URI"] = _uri(original.url)
            fields["WARC-Refers-To-Date"] = original.date
            yield _record("revisit", fields, _http_head(hop))
            continue
        if hop.truncated:
            fields["WARC-Truncated"] = hop.truncated if hop.truncated in _STANDARD_TRUNCATIONS else "unspecified"
        is_rendered = follow_up.endswith(f"{FollowUp.RENDER} ")
        if is_rendered:
            # A page's DOM is not what the server sent, and replay tools must not take it for that.
            fields["WARC-Target-URI"] = f"urn:rendered:{_uri(hop.url)}"
            del fields["WARC-Payload-Digest"]
        yield _record("resource" if is_rendered else "response", fields, _http_head(hop) + hop.body)
    for kind, taken in snapshot.follow_ups.items():
        yield from _response_records(taken, parent_id, None, f"{follow_up}{parent_id} {kind} ")


def _http_head(hop: Response) -> bytes:
    lines = [f"HTTP/1.1 {hop.status} {reason_phrases.get(hop.status, 'Unknown')}"]
    for name, value in hop.headers:
        if _TOKEN.fullmatch(name):
            prefix = "X-Archive-Orig-" if name.lower() in _FRAMING_HEADERS else ""
            lines.append(f"{prefix}{name}: {value if value.isprintable() else ' '.join(value.split())}")
    lines.append(f"Content-Length: {len(hop.body)}\r\n\r\n")
    return "\r\n".join(lines).encode("utf-8", "replace")


def _uri(url: str) -> str:
    return _NOT_IN_URI.sub(lambda match: quote(match[0], errors="replace"), url)


def _record(kind: str, fields: Mapping[str, str], block: bytes) -> bytes:
    named = "".join([f"{name}: {value}\r\n" for name, value in fields.items()])
    head = (
        f"WARC/1.1\r\nWARC-Type: {kind}\r\n{named}"
        f"WARC-Block-Digest: {digest_of(block)}\r\nContent-Length: {len(block)}\r\n\r\n"
    )
    return isal_zlib.compress(b"".join((head.encode(), block, b"\r\n\r\n")), _GZIP_LEVEL, _GZIP_WINDOW)


def _blocks(records: bytes) -> Iterator[bytes]:
    """Yields the blocks of records that `_record` wrote, whose last field is their length."""
    position = 0
    while position < len(records):
        head_end = records.index(b"\r\n\r\n", position)
        length = int(records[records.rindex(b" ", position, head_end) : head_end])
        if not records.startswith(b"WARC/1.1\r\nWARC-Type: warcinfo", position):
            yield records[head_end + 4 : head_end + 4 + length]
        position = head_end + abs(length) + 8
