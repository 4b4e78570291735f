"""The pages about releases. All that a release holds is public, so everyone who is signed in may see it."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from fastapi import APIRouter, Response
from sqlalchemy import select

from probekeeper.publish.changes import Change, summary_of
from probekeeper.publish.manifest import MANIFEST, Manifest, release_key
from probekeeper.publish.releases import explained_changes, find_release, list_releases
from probekeeper.store.objects import ObjectStore, has_object
from probekeeper.store.schema.observations import urls
from probekeeper.web.context import PageNumber, Viewing
from probekeeper.web.queries import PAGE_SIZE, ResultPage

router = APIRouter()

_RELEASES_SHOWN = 20


@router.get("/releases")
def releases_page(viewer: Viewing, page: PageNumber = 1) -> Response:
    start = (page - 1) * _RELEASES_SHOWN
    found = list(islice(list_releases(viewer.ws.published), start, start + _RELEASES_SHOWN))
    unpublished = viewer.unpublished(even_if_held=True)
    more = len(found) == _RELEASES_SHOWN
    return viewer.page("releases.html", releases=found, number=page, more=more, find_unpublished=lambda: unpublished)


@router.get("/unpublished")
def unpublished_notice(viewer: Viewing) -> Response:
    return viewer.page("unpublished.html")


@router.get("/releases/{version}")
def release_page(viewer: Viewing, version: str, against: str = "", only: str = "", page: PageNumber = 1) -> Response:
    release, earlier = _compared(viewer.ws.published, version, against)
    start = (page - 1) * PAGE_SIZE
    # A move is shown once, under its old address.
    changes = (change for change in _changes(viewer.ws.published, release, earlier, only) if not change.moved_from)
    # One more than a page shows whether another follows, without comparing every list.
    shown = list(islice(changes, start, start + PAGE_SIZE + 1))
    own = {change.url for change in shown if viewer.rights.on(change.list_name)}
    with viewer.ws.db.read() as connection:
        url_ids = {
            row.url: row.id for row in connection.execute(select(*urls.c["id", "url"]).where(urls.c.url.in_(own)))
        }
    found = ResultPage(shown[:PAGE_SIZE], page, start + len(shown))
    filters = {"against": against, "only": only}
    return viewer.page("release.html", release=release, earlier=earlier, page=found, filters=filters, url_ids=url_ids)


@router.get("/releases/{version}/counts")
def release_counts(viewer: Viewing, version: str, against: str = "", only: str = "") -> Response:
    """Counting takes every list, so the page asks for it afterwards."""
    changes = _changes(viewer.ws.published, *_compared(viewer.ws.published, version, against), only)
    return Response(summary_of(Counter(change.kind for change in changes)) or "no row changed", media_type="text/plain")


def _compared(store: ObjectStore, version: str, against: str) -> tuple[Manifest, Manifest | None]:
    release = find_release(store, version)
    # Retention may have deleted the parent.
    has_parent = release.parent and has_object(store, release_key(release.parent, MANIFEST))
    return release, find_release(store, against or str(release.parent)) if against or has_parent else None


def _changes(store: ObjectStore, release: Manifest, earlier: Manifest | None, only: str) -> Iterator[Change]:
    # A first release adds every row, which is the list itself and no difference worth paging through.
    return explained_changes(store, earlier, release, [only] if only else ()) if earlier else iter(())
