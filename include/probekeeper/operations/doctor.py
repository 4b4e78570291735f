"""Tests each thing that a cycle depends on, and says how to fix it."""

import asyncio
import secrets
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from sqlalchemy import func, select

from probekeeper.capture.live.fetcher import Fetcher
from probekeeper.capture.live.resolver import LookUp, Resolver
from probekeeper.capture.rendering.browser import NO_BROWSER_ADVICE, Browser
from probekeeper.capture.snapshot import Cause, Snapshot
from probekeeper.capture.targets import parse_target
from probekeeper.curation.safety import check_settings
from probekeeper.errors import ConflictError, ProbekeeperError
from probekeeper.history.vantage import Sighting, our_fault
from probekeeper.private_store import require_sound_state
from probekeeper.publish.publisher import is_held
from probekeeper.publish.releases import current_release, read_file, verify_release
from probekeeper.publish.repository.layout import FOLDER
from probekeeper.publish.repository.reminders import expiry_warnings, timestamp_expiry
from probekeeper.publish.steps import require_publishable, signing_key
from probekeeper.services.proxies import Proxies
from probekeeper.store.database import batches
from probekeeper.store.migrations import current_revision
from probekeeper.store.objects import ObjectStore
from probekeeper.store.schema.lists import is_visited
from probekeeper.store.schema.observations import urls
from probekeeper.verdicts.records import ALIVE, Verdict
from probekeeper.visits.checking import check_urls
from probekeeper.visits.last_seen import load_watched
from probekeeper.visits.recording import failure_code
from probekeeper.workspace import Workspace

_SAMPLE = 10

Result = tuple[Literal["ok", "warning", "failed"], str]


class Diagnosis(NamedTuple):
    check: str
    result: str
    detail: str


def examine(ws: Workspace) -> Iterator[Diagnosis]:
    checks: dict[str, Callable[[Workspace], Result]] = {
        "database": _database,
        "settings": _settings,
        "snapshots": _private_store,
        "published": lambda ws: _store(ws.published),
        "release": _release,
        "tuf": _tuf,
        "browser": _browser,
        "model": _model,
        "resolver": _resolver,
        "vantage": _vantage,
    }
    if ws.settings.second_vantage:
        checks["second vantage"] = _second_vantage
    for name, check in checks.items():
        try:
            yield Diagnosis(name, *check(ws))
        except ProbekeeperError as error:
            yield Diagnosis(name, "failed", str(error))


def _database(ws: Workspace) -> Result:
    ws.db.require_intact()
    with ws.db.read() as connection:
        for batch in batches(connection.scalars(select(urls.c.id)).all()):
            load_watched(connection, batch)
    with ws.db.write() as connection:
        count = connection.scalar(select(func.count()).select_from(urls))
    return "ok", f"{ws.db} has schema {current_revision(ws.db)} and {count:,} URLs."


def _settings(ws: Workspace) -> Result:
    warnings = check_settings(ws)
    return ("warning", " ".join(warnings)) if warnings else ("ok", "The files and lists that they name exist.")


def _private_store(ws: Workspace) -> Result:
    require_sound_state(ws)
    return _store(ws.snapshots)


def _release(ws: Workspace) -> Result:
    require_publishable(ws)
    manifest = current_release(ws.published)
    if manifest is None:
        return "ok", "There is none yet."
    verify_release(ws.published, manifest, signing_key(ws).public)
    for path in manifest.files:
        read_file(ws.published, manifest, path)
    if is_held(ws.published, manifest):
        return (
            "warning",
            f"Publishing is held after a rollback on {manifest.created_at:%F}, until `probekeeper resume`.",
        )
    return "ok", f"{manifest.version} is whole, and signed with our key."


def _tuf(ws: Workspace) -> Result:
    from probekeeper.publish.repository.trial import try_as_probe

    manifest, expiry = current_release(ws.published), timestamp_expiry(ws.published)
    if manifest is None or not (expiry or next(ws.published.keys(FOLDER), None)):
        return "ok", "There is no TUF repository yet. The next cycle or `probekeeper publish` writes it."
    warnings = " ".join(expiry_warnings(ws))
    if expiry and expiry <= ws.now():
        return "failed", warnings
    try_as_probe(ws.published, signing_key(ws).public, manifest)
    return ("warning", warnings) if warnings else ("ok", f"A probe can fetch every file, until {expiry:%F %R} UTC.")


def _store(store: ObjectStore) -> Result:
    key = f"doctor-{secrets.token_hex(8)}"
    store.put(key, b"first", if_absent=True)
    try:
        try:
            store.put(key, b"second", if_absent=True)
        except ConflictError:
            store.put(key, b"third", if_tag=store.get_tagged(key)[1])
            return "ok", f"{store.address()} can be written and read."
        return "failed", f"{store.address()} ignores conditional writes. Use a server that supports If-None-Match."
    finally:
        store.delete(key)


def _browser(ws: Workspace) -> Result:
    if ws.settings.browser == "off":
        return "ok", "Rendering is turned off, so script-only pages stay unknown."

    async def try_it() -> Result:
        async with Browser(ws.settings, ws.now) as browser:
            if not browser.available:
                return "warning", NO_BROWSER_ADVICE
            return "ok", f"Chromium {await browser.version()} starts."

    return asyncio.run(try_it())


def _model(ws: Workspace) -> Result:
    from probekeeper.meaning.download import find_model
    from probekeeper.meaning.tools import Tools

    name = ws.settings.embedding_model
    if name.lower() == "off":
        return "ok", "The multilingual model is turned off, so each language gets topics of its own."
    try:
        folder = find_model(name, ws.settings.home)
        embedder = Tools(ws).model
    except ProbekeeperError as error:
        return "warning", f"{error} Set embedding_model to a folder that holds the model, or to off."
    if embedder is None:
        return "warning", f"{folder} does not load. Set embedding_model to a folder that holds the model, or to off."
    return "ok", f"{folder} loads."


def _resolver(ws: Workspace) -> Result:
    made_up = f"probekeeper-{secrets.token_hex(10)}.com"
    if Proxies().choose(parse_target(f"http://{made_up}/")):
        return (
            "warning",
            "HTTP_PROXY looks up the names, so a domain that no longer exists stays unknown.",
        )

    async def ask() -> LookUp:
        resolver = Resolver(ws.settings)
        try:
            return await resolver.look_up(made_up)
        finally:
            await resolver.close()

    found = asyncio.run(ask())
    if found.cause is Cause.NO_SUCH_NAME:
        return "ok", "Both resolvers answer, and neither makes up addresses."
    if found.answer.addresses:
        return "failed", f"A made-up name resolves to {found.answer.addresses[0]}. Use DNS servers that do not do this."
    setting = "second_resolvers" if found.cause is Cause.NAME_UNCONFIRMED else "resolvers"
    return (
        "failed",
        f"No clear answer ({found.detail or found.cause}). Set {setting} to DNS servers that you can reach.",
    )


def _vantage(ws: Workspace) -> Result:
    sample = _sample(ws)
    if not sample:
        return "warning", "There are no URLs to try yet. Import a list, then run this again."
    sightings = [
        Sighting(judgement.verdict, failure_code(snapshot)) for snapshot, _, judgement, _ in check_urls(ws, sample)
    ]
    if fault := our_fault(sightings, were_alive=False):
        return "failed", f"{fault}. Check the network, HTTP_PROXY and HTTPS_PROXY, and the system's certificates."
    if blocked := sum(seen.verdict == Verdict.BLOCKED for seen in sightings):
        return "warning", f"A filter answered for {blocked} of {len(sample)} URLs. Run from an unfiltered network."
    alive = sum(seen.verdict in ALIVE for seen in sightings)
    if not alive:
        return "warning", f"None of {len(sample)} listed URLs is alive. Look for a captive portal with `check`."
    return "ok", f"{alive} of {len(sample)} listed URLs are alive from here."


def _second_vantage(ws: Workspace) -> Result:
    sample = _sample(ws)

    async def fetch_all() -> list[Snapshot]:
        async with Fetcher(ws.settings, ws.now, ws.settings.second_vantage) as fetcher:
            return await asyncio.gather(*map(fetcher.fetch, sample))

    if not sample:
        return "warning", "There are no URLs to try yet."
    answered = sum(snapshot.final is not None and snapshot.final.status < 400 for snapshot in asyncio.run(fetch_all()))
    if not answered:
        return "failed", "No URL answered through it, so no last strike can be confirmed. Check second_vantage."
    return "ok", f"{answered} of {len(sample)} listed URLs answer through it."


def _sample(ws: Workspace) -> list[str]:
    """Picks a few listed URLs, preferring those last seen alive."""
    last_alive = func.coalesce(urls.c.verdict, "").in_(sorted(ALIVE))
    with ws.db.read() as connection:
        query = select(urls.c.url).where(is_visited).order_by(last_alive.desc(), func.random())
        return list(connection.scalars(query.limit(_SAMPLE)))
