"""Fuzzes a reader with atheris: python -m scripts.fuzz lists|tables|archives|responses -max_total_time=60"""

import gzip
import io
import logging
import sys
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["probekeeper"]):
    from probekeeper.capture.files.archive_file import ArchiveFile
    from probekeeper.capture.files.http_messages import parse_response
    from probekeeper.errors import InputError
    from probekeeper.lists.cleaning import clean_url
    from probekeeper.lists.parsing import parse_list
    from probekeeper.lists.patches import UpstreamFile
    from probekeeper.lists.tables import read_table
    from probekeeper.lists.writing import list_csv

LISTS = [
    b'url,category_code,category_description,date_added,source,notes\nhttp://a.org/,NEWS,,1 May 2020,me,"a\nb"\n',
    "Site;Date;Topic;Notes\nпример.рф:80/я;01/02/2024;HUMR;a;b\nhttp://[::1]/;44311\n".encode(),
    b'[{"nettests":[{"test_name":"web_connectivity","inputs":["a.org"],"inputs_extra":[{}]}]},{"url":"b.org"}]',
    b"[AutoProxy]\n||a.org^\n|http://b.org/\n@@||c.org\n",
    b"0.0.0.0 a.org b.org # c\nserver=/d.org/1.1.1.1\n",
    b"- [a](http://a.org/)\nhttp://http://b.org c.org\n",
]
REPLIES = [
    b"HTTP/1.1 301 Moved\r\nLocation: /b\r\nContent-Type: text/html; charset=utf-8\r\n\r\n<p>",
    b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nRefresh: 0;url=/a\r\n\r\n3\r\n<p>\r\n0\r\n\r\n",
    *(b"HTTP/1.1 200 OK\r\nContent-Encoding: %s\r\n\r\n" % name + gzip.compress(b"<p>") for name in (b"gzip", b"br")),
]


def archive_seeds() -> list[bytes]:
    head = b"WARC/1.0\r\nWARC-Type: %s\r\nWARC-Target-URI: http://a.org/%s\r\nWARC-Date: 2020-01-01T00:00:00Z\r\n"
    head += b"WARC-Payload-Digest: x\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n"
    kinds = ((b"response", b"a"), (b"revisit", b"b"), (b"resource", b"c"), (b"response", b"d"))
    records = [head % (*kind, len(reply), reply) for kind, reply in zip(kinds, REPLIES, strict=True)]
    arc = b"filedesc://a 0 20200101000000 t 0\n\nhttp://a.org/ 0 20200101000000 t %d\n" % len(REPLIES[0]) + REPLIES[0]
    seeds = [b"".join(records), b"".join(map(gzip.compress, records)), arc]
    for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as package:
            package.writestr("a.warc", records[0])
        seeds.append(buffer.getvalue())
    return seeds


def lists(data: bytes, _: Path) -> None:
    source = parse_list(data, "ir", "ir.csv")
    assert source.rows or (source.problems and not source.complete)
    assert all(clean_url(row.url) == row.url for row in source.rows)
    "".join(map(str, source.problems)).encode()
    if source.rows:
        again = parse_list(b"\xef\xbb\xbf" + list_csv(source.rows), "ir", "ir.csv")
        assert [row.url for row in again.rows] == [row.url for row in source.rows]


def tables(data: bytes, path: Path) -> None:
    path.write_bytes(data)
    with suppress(InputError):
        read_table(path, ["url"])
    with suppress(InputError):
        assert not UpstreamFile(data, "ir.csv").patch()


def archives(data: bytes, path: Path) -> None:
    path.write_bytes(data)
    with suppress(InputError), ArchiveFile(path) as archive:
        assert all(archive.snapshots(url) for url in archive.urls())


def responses(data: bytes, _: Path) -> None:
    with suppress(ValueError):
        parse_response("http://a.org/", data)


if __name__ == "__main__":
    logging.disable()
    targets = {lists: LISTS, tables: LISTS, archives: archive_seeds(), responses: REPLIES}
    target = {target.__name__: target for target in targets}[sys.argv.pop(1)]
    with tempfile.TemporaryDirectory() as corpus, tempfile.NamedTemporaryFile() as scratch:
        for number, seed in enumerate(targets[target]):
            Path(corpus, str(number)).write_bytes(seed)
        atheris.Setup([*sys.argv, "-timeout=10", corpus], lambda data: target(data, Path(scratch.name)))
        atheris.Fuzz()
