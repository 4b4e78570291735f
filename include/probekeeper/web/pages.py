"""The routes that show things."""

from itertools import islice
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Query, Response
from sqlalchemy import select

from probekeeper.curation.cautions import proposal_warning
from probekeeper.curation.lookups import require_list
from probekeeper.curation.queue import queue
from probekeeper.curation.sheets import queue_sheet
from probekeeper.publish.manifest import MANIFEST, release_key
from probekeeper.publish.releases import diff_releases, find_release, list_releases
from probekeeper.store.database import storable
from probekeeper.store.objects import has_object
from probekeeper.store.schema.lists import decisions, proposals
from probekeeper.store.schema.observations import urls
from probekeeper.topics.current import list_topics
from probekeeper.web.context import Viewing
from probekeeper.web.evidence import gather_evidence
from probekeeper.web.queries import PAGE_SIZE, ResultPage, find_unpublished, health, paged, rows_of

router = APIRouter()

RowId = Annotated[int, Path(ge=1, lt=2**63)]
PageNumber = Annotated[int, Query(ge=1, le=10**6)]
_RELEASES_SHOWN = 20


@router.get("/")
def lists_page(viewer: Viewing) -> Response:
    with viewer.ws.db.read() as connection:
        return viewer.page("lists.html", lists=health(connection))


@router.get("/lists/{name}")
def queue_page(viewer: Viewing, name: str, action: str = "", page: PageNumber = 1) -> Response:
    name = require_list(viewer.ws, name)
    with viewer.ws.db.read() as connection:
        waiting = paged(connection, queue(name, storable(action)), page)
        return viewer.page("queue.html", list=health(connection, name)[0], page=waiting, action=action)


@router.get("/lists/{name}/queue.csv")
def queue_file(viewer: Viewing, name: str) -> Response:
    sheet = queue_sheet(viewer.ws, name)
    return Response(sheet, media_type="text/csv", headers={"Content-Disposition": "attachment; filename=queue.csv"})


@router.get("/lists/{name}/urls")
def rows_page(viewer: Viewing, name: str, status: str = "", search: str = "", page: PageNumber = 1) -> Response:
    name = require_list(viewer.ws, name)
    with viewer.ws.db.read() as connection:
        rows = paged(connection, rows_of(name, storable(status), storable(search.strip())), page)
        return viewer.page("rows.html", list=health(connection, name)[0], page=rows, status=status, search=search)


@router.get("/proposals/{proposal_id}")
def proposal_evidence(viewer: Viewing, proposal_id: RowId) -> Response:
    with viewer.ws.db.read() as connection:
        proposal = connection.execute(select(proposals).where(proposals.c.id == proposal_id)).first()
        if proposal is None:
            raise HTTPException(404, "There is no such proposal.")
        warning = proposal_warning(connection, proposal)
    evidence = gather_evidence(viewer.ws, proposal.url)
    return viewer.page("proposal.html", proposal=proposal, evidence=evidence, warning=warning)


@router.get("/urls/{url_id}")
def url_page(viewer: Viewing, url_id: RowId) -> Response:
    with viewer.ws.db.read() as connection:
        rows = connection.execute(rows_of().where(urls.c.id == url_id)).all()
    if not rows:
        raise HTTPException(404, "That URL is on no list.")
    return viewer.page("url.html", url=rows[0], rows=rows, evidence=gather_evidence(viewer.ws, rows[0].url))


@router.get("/decisions")
def decisions_page(viewer: Viewing, page: PageNumber = 1) -> Response:
    with viewer.ws.db.read() as connection:
        logged = paged(connection, select(decisions).order_by(decisions.c.id.desc()), page)
    return viewer.page("decisions.html", page=logged)


@router.get("/topics")
def topics_page(viewer: Viewing) -> Response:
    return viewer.page("topics.html", topics=list_topics(viewer.ws))


@router.get("/releases")
def releases_page(viewer: Viewing, page: PageNumber = 1) -> Response:
    start = (page - 1) * _RELEASES_SHOWN
    found = list(islice(list_releases(viewer.ws.published), start, start + _RELEASES_SHOWN))
    unpublished = find_unpublished(viewer.ws, thorough=True)
    more = len(found) == _RELEASES_SHOWN
    return viewer.page("releases.html", releases=found, number=page, more=more, find_unpublished=lambda: unpublished)


@router.get("/unpublished")
def unpublished_notice(viewer: Viewing) -> Response:
    return viewer.page("unpublished.html")


@router.get("/releases/{version}")
def release_page(viewer: Viewing, version: str, against: str = "", only: str = "", page: PageNumber = 1) -> Response:
    store = viewer.ws.published
    release = find_release(store, version)
    # Retention may have deleted the parent.
    has_parent = release.parent and has_object(store, release_key(release.parent, MANIFEST))
    earlier = find_release(store, against or str(release.parent)) if against or has_parent else None
    # A first release adds every row, which is the list itself and no difference worth paging through.
    changes = diff_releases(store, earlier, release, [only] if only else ()) if earlier else ()
    start = (page - 1) * PAGE_SIZE
    # One more than a page shows whether another follows, without comparing every list.
    shown = list(islice(changes, start, start + PAGE_SIZE + 1))
    found = ResultPage(shown[:PAGE_SIZE], page, start + len(shown))
    return viewer.page("release.html", release=release, earlier=earlier, page=found, only=only, against=against)
