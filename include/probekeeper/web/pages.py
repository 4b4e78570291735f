"""The pages about lists, their rows and their proposals."""

from fastapi import APIRouter, HTTPException, Response
from sqlalchemy import select

from probekeeper.curation.opinions import opinions_on
from probekeeper.curation.people import load_people
from probekeeper.curation.queue import queue
from probekeeper.curation.rights import Role
from probekeeper.curation.sheets import queue_sheet
from probekeeper.store.schema.lists import decisions, entries, proposals
from probekeeper.store.schema.observations import urls
from probekeeper.topics.current import list_topics
from probekeeper.web import queries
from probekeeper.web.cards import make_card
from probekeeper.web.context import PageNumber, RowId, Text, Viewing
from probekeeper.web.evidence import gather_evidence

router = APIRouter()


@router.get("/")
def lists_page(viewer: Viewing) -> Response:
    with viewer.ws.db.read() as connection:
        lists = queries.health(connection, viewer.ws.now(), viewer.rights)
        people = load_people(connection) if viewer.rights.coordinates else []
    curators = {item.name: [one.name for one in people if one.rights.on(item.name) >= Role.DECIDE] for item in lists}
    return viewer.page("lists.html", lists=lists, curators=curators if people else None)


@router.get("/lists/{name}")
def queue_page(viewer: Viewing, name: str, action: Text = "", strength: Text = "", page: PageNumber = 1) -> Response:
    name = viewer.own_list(name)
    with viewer.ws.db.read() as connection:
        waiting = queries.paged(connection, queue(name, action, strength), page)
        opinions = opinions_on(connection, [proposal.id for proposal in waiting.rows])
    answered = {one.proposal_id for one in opinions if one.actor == viewer.name}
    seconded = {one.proposal_id for one in opinions} - answered
    return viewer.list_page(
        "queue.html", name, page=waiting, action=action, strength=strength, answered=answered, seconded=seconded
    )


@router.get("/lists/{name}/queue.csv")
def queue_file(viewer: Viewing, name: str) -> Response:
    sheet = queue_sheet(viewer.ws, viewer.own_list(name))
    return Response(sheet, media_type="text/csv", headers={"Content-Disposition": "attachment; filename=queue.csv"})


@router.get("/lists/{name}/urls")
def rows_page(
    viewer: Viewing,
    name: str,
    status: Text = "",
    category: Text = "",
    pin: Text = "",
    search: Text = "",
    page: PageNumber = 1,
) -> Response:
    name = viewer.own_list(name)
    query = queries.rows_of(viewer.rights, status, category, pin).where(entries.c.list_name == name)
    with viewer.ws.db.read() as connection:
        rows = queries.find_rows(connection, query, page, search)
    filters = {"status": status, "category": category, "pin": pin, "search": search}
    return viewer.list_page("rows.html", name, page=rows, filters=filters)


@router.get("/search")
def search_page(viewer: Viewing, search: Text = "", page: PageNumber = 1) -> Response:
    with viewer.ws.db.read() as connection:
        rows = queries.find_rows(connection, queries.rows_of(viewer.rights), page, search) if search.strip() else None
    return viewer.page("search.html", page=rows, search=search)


@router.get("/proposals/{proposal_id}")
def proposal_card(viewer: Viewing, proposal_id: RowId) -> Response:
    with viewer.ws.db.read() as connection:
        proposal = connection.execute(select(proposals).where(proposals.c.id == proposal_id)).first()
    if proposal is None:
        raise HTTPException(404, "There is no such proposal.")
    viewer.rights.require(Role.LOOK, proposal.list_name)
    return viewer.page("proposal.html", proposal=proposal, card=make_card(viewer.ws, proposal))


@router.get("/urls/{url_id}")
def url_page(viewer: Viewing, url_id: RowId) -> Response:
    with viewer.ws.db.read() as connection:
        if not (rows := connection.execute(queries.rows_of(viewer.rights).where(urls.c.id == url_id)).all()):
            raise HTTPException(404, "That URL is on none of your lists.")
        url = rows[0].url
        about = (decisions.c.url == url) | (proposals.c.target == url)
        logged = connection.execute(queries.decisions_for(viewer.rights).where(about)).all()
        own = proposals.c.url == url, viewer.rights.among_own(proposals.c.list_name)
        waiting = connection.execute(queue().where(*own)).all()
        may_pin = viewer.rights.decides_for_url(connection, url)
    evidence = gather_evidence(viewer.ws, url)
    return viewer.page(
        "url.html", url=rows[0], rows=rows, evidence=evidence, decisions=logged, waiting=waiting, may_pin=may_pin
    )


@router.get("/decisions")
def decisions_page(viewer: Viewing, only: Text = "", search: Text = "", page: PageNumber = 1) -> Response:
    query = queries.decisions_for(viewer.rights, only and viewer.own_list(only))
    with viewer.ws.db.read() as connection:
        logged = queries.find_decisions(connection, query, page, search)
    values = {"page": logged, "filters": {"only": only, "search": search}}
    return (
        viewer.list_page("decisions.html", only.lower(), **values) if only else viewer.page("decisions.html", **values)
    )


@router.get("/topics")
def topics_page(viewer: Viewing) -> Response:
    with viewer.ws.db.read() as connection:
        examples = queries.topic_examples(connection, viewer.rights)
    return viewer.page("topics.html", topics=list_topics(viewer.ws), examples=examples)
