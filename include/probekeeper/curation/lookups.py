"""Reads what is known of URLs, for people. `status` must start quickly, so slow modules are imported on use."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from sqlalchemy import func, select

from probekeeper.errors import InputError
from probekeeper.history.status import derive_status
from probekeeper.history.timelines import load_timelines
from probekeeper.lists.cleaning import clean_url
from probekeeper.store.database import batches
from probekeeper.store.schema.lists import decisions, entries, is_listed, is_watched, lists, proposals
from probekeeper.store.schema.observations import captures, urls
from probekeeper.store.url_rows import require_url
from probekeeper.workspace import Workspace

if TYPE_CHECKING:
    from probekeeper.meaning.gist import Gist


def url_ids(ws: Workspace, named: Sequence[str] = (), list_name: str | None = None) -> list[int]:
    """The ids of the named URLs, or of all that are listed or retired."""
    with ws.db.read() as connection:
        if named:
            return [require_url(connection, clean_url(url)).id for url in named]
        query = select(entries.c.url_id).where(is_watched).distinct().order_by(entries.c.url_id)
        if list_name:
            query = query.where(entries.c.list_name == require_list(ws, list_name))
        return list(connection.scalars(query))


def require_list(ws: Workspace, list_name: str) -> str:
    with ws.db.read() as connection:
        names = {name.lower(): name for name in connection.scalars(select(lists.c.name))}
    if list_name.lower() not in names:
        raise InputError(f"There is no list named {list_name}. A list is named after the file that it came from.")
    return names[list_name.lower()]


def statuses(ws: Workspace, ids: Sequence[int]) -> Iterator[dict[str, Any]]:
    columns = urls.c[
        "url", "status", "verdict", "reason", "strikes", "pinned", "last_checked_at", "last_good_at", "next_visit_at"
    ]
    for batch in batches(ids):
        with ws.db.read() as connection:
            found = connection.execute(select(urls.c.id, *columns).where(urls.c.id.in_(batch))).mappings()
            records = {row["id"]: {**row, "lists": [], "retired_from": []} for row in found}
            rows = select(entries.c.url_id, entries.c.list_name, is_listed).where(
                entries.c.url_id.in_(batch), is_watched
            )
            for url_id, name, listed in connection.execute(rows.order_by(entries.c.list_name)):
                records[url_id]["lists" if listed else "retired_from"].append(name)
        for url_id in batch:
            yield {key: value for key, value in records[url_id].items() if key != "id"}


def timeline(ws: Workspace, url_id: int) -> list[dict[str, Any]]:
    """Every capture with its verdict and evidence, oldest first. `strike` numbers those that count against it."""
    columns = (
        *captures.c["id", "captured_at", "origin", "verdict", "rule", "reason", "evidence", "flags", "target", "title"],
        *captures.c["http_status", "final_url", "failure", "judge_version", "void", "warc_key", "warc_offset"],
    )
    with ws.db.read() as connection:
        query = (
            select(urls.c.url, *columns)
            .join_from(captures, urls)
            .where(captures.c.url_id == url_id)
            .order_by(captures.c.captured_at)
        )
        rows = connection.execute(query).mappings().all()
        strikes = derive_status(load_timelines(connection, [url_id])[url_id], ws.settings).strikes
    numbers = {strike.capture_id: number for number, strike in enumerate(strikes, 1)}
    return [{**row, "flags": row["flags"].split(), "strike": numbers.get(row["id"])} for row in rows]


def captures_and_gists(ws: Workspace, url_id: int) -> list[tuple[dict[str, Any], "Gist | None"]]:
    from probekeeper.meaning.gist import load_capture_gists

    found = timeline(ws, url_id)
    with ws.db.read() as connection:
        gists = load_capture_gists(connection, found[0]["url"]) if found else {}
    return [(capture, gists.get(capture["id"])) for capture in found]


def timeline_with_gists(ws: Workspace, url_id: int) -> list[dict[str, Any]]:
    """The timeline as records, for `explain` and the API."""
    return [{**capture, "gist": gist and gist.as_record()} for capture, gist in captures_and_gists(ws, url_id)]


def waiting_proposals(
    ws: Workspace, list_name: str | None = None, action: str | None = None, strength: str | None = None
) -> list[dict[str, Any]]:
    from probekeeper.curation.cautions import proposal_warning
    from probekeeper.curation.kinds import kind_of
    from probekeeper.curation.queue import queue

    if action:
        kind_of(action)
    query = queue(list_name and require_list(ws, list_name), action, strength)
    shown = ("action", "url", "category_code", "target", "urgent", "strength", "reason", "created_at")
    with ws.db.read() as connection:
        return [
            {"id": row.id, "list": row.list_name}
            | {name: getattr(row, name) for name in shown}
            | {"evidence": row.evidence or {}, "warning": proposal_warning(connection, row)}
            for row in connection.execute(query).all()
        ]


def told_in_full(proposal: Mapping[str, Any]) -> str:
    """Returns a waiting proposal's reason, with why it waits and its warning."""
    told = f"{proposal['reason']} {proposal['evidence'].get('waits_because', '')}".strip()
    return told if "still blocked" in told.lower() else f"{told} {proposal['warning']}".strip()


def logged_decisions(ws: Workspace, list_name: str | None = None) -> list[dict[str, Any]]:
    query = select(
        *decisions.c["id", "decided_at", "actor", "outcome", "action"],
        decisions.c.list_name.label("list"),
        *decisions.c["url", "proposal_id", "note", "undone_at", "undone_by", "blocking", "category_code"],
        func.coalesce(proposals.c.target, "").label("target"),
    ).select_from(decisions.outerjoin(proposals))
    if list_name:
        query = query.where(decisions.c.list_name == require_list(ws, list_name))
    with ws.db.read() as connection:
        return [dict(row) for row in connection.execute(query.order_by(decisions.c.id)).mappings()]
