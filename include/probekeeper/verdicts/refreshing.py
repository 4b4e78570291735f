"""Keeps refreshed signatures and a retrained page model in the private store."""

import logging
from collections.abc import Callable, Iterator

from probekeeper.errors import InputError, ServiceError
from probekeeper.settings import Settings
from probekeeper.store.objects import MissingObjectError
from probekeeper.verdicts.judge import Judge
from probekeeper.verdicts.pages.model import PageModel
from probekeeper.verdicts.public_signatures import decode_sources, encode_sources, read_source
from probekeeper.verdicts.signatures import Sections
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

SIGNATURES_KEY = "models/signatures.json"
MODEL_KEY = "models/page-model.json"
MAX_SOURCE_BYTES = 10_000_000


def load_judge(ws: Workspace) -> Judge:
    signatures = _stored(ws, SIGNATURES_KEY, decode_sources)
    return Judge(signatures, _stored(ws, MODEL_KEY, PageModel.from_bytes))


def _stored(ws: Workspace, key: str, check: Callable[[bytes], object]) -> bytes | None:
    try:
        data = ws.snapshots.get(key)
        check(data)
    except MissingObjectError:
        return None
    except InputError as error:
        log.warning("%s Until then, only what is built in is used.", error)
        return None
    return data


def refresh_signatures(ws: Workspace) -> dict[str, int]:
    """Downloads signatures and counts them by source. One that fails keeps its old ones, and raises ServiceError."""
    stored = _stored(ws, SIGNATURES_KEY, decode_sources)
    old = decode_sources(stored) if stored else {}
    sources: dict[str, Sections] = {}
    faults = []
    for source, url in _sources(ws.settings):
        try:
            sections = read_source(source, _download(url))
            if 2 * _count(sections) < _count(old.get(source, {})):
                raise InputError("it has lost over half of its entries")
            sources[source] = sections
        except (InputError, ServiceError) as error:
            faults.append(f"{source} ({error})")
            if source in old:
                sources[source] = old[source]
    if sources != old:
        ws.snapshots.put(SIGNATURES_KEY, encode_sources(sources), content_type="application/json")
    if faults:
        raise ServiceError(f"Could not refresh {', '.join(faults)}. Their old signatures are kept; try again later.")
    return {source: _count(sections) for source, sections in sources.items()}


def _count(sections: Sections) -> int:
    return sum(map(len, sections.values()))


def _sources(settings: Settings) -> Iterator[tuple[str, str]]:
    if misp := settings.misp_lists_url.rstrip("/"):
        yield "misp_name_servers", f"{misp}/parking-domain-ns/list.json"
        yield "misp_addresses", f"{misp}/parking-domain/list.json"
        yield "misp_sinkholes", f"{misp}/sinkholes/list.json"
    if settings.parking_services_url:
        yield "parking_services", settings.parking_services_url
    if ooni := settings.block_fingerprints_url.rstrip("/"):
        yield "ooni_dns", f"{ooni}/fingerprints_dns.csv"
        yield "ooni_http", f"{ooni}/fingerprints_http.csv"


def _download(url: str) -> bytes:
    from probekeeper.services.exchange import check_resolver_answers, download

    check_resolver_answers(url)
    reply = download(url, seconds=60, max_bytes=MAX_SOURCE_BYTES)
    if reply.truncated:
        raise ServiceError(f"larger than {MAX_SOURCE_BYTES:,} bytes")
    return reply.body
