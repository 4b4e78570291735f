"""The routes that decide. Each answers with what was done, what was refused, and how to undo just that."""

import logging
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field
from sqlalchemy import select

from probekeeper.curation.batches import Decided, decide_each
from probekeeper.curation.decisions import Decider
from probekeeper.curation.newcomers import vet_addition
from probekeeper.curation.refusals import NotLiveError
from probekeeper.curation.rights import Role
from probekeeper.curation.sheets import decide_from_sheet
from probekeeper.errors import InputError, ProbekeeperError
from probekeeper.publish.steps import publish
from probekeeper.store.schema.lists import decisions, proposals
from probekeeper.topics.catalogue import merge_topics, name_topic, separate_topic
from probekeeper.web.context import Changing, Text, Viewer
from probekeeper.web.templating import deed, without_paths

log = logging.getLogger(__name__)
router = APIRouter(prefix="/api")

Reply = dict[str, Any]
Id = Annotated[int, Field(ge=0, lt=2**63)]


class ProposalDecision(BaseModel):
    # "approve_plain" passes over those that a person should look at first, as approval by filter does.
    decision: Literal["approve", "approve_plain", "reject", "pin"]
    ids: Annotated[list[Id], Field(max_length=1000)]
    note: Text = ""
    category: Text = ""


class RowDecision(BaseModel):
    decision: Literal["add", "retire", "recategorise", "pin", "unpin", "accept"]
    urls: Annotated[list[Text], Field(min_length=1, max_length=1000)]
    list_name: Text = ""
    category: Text = ""
    # By URL, the category that the curator saw.
    was: dict[str, Text] = {}
    notes: Text = ""
    note: Text = ""
    is_unsafe: bool = False
    # Add it even if it shows no site today.
    anyway: bool = False


class Undo(BaseModel):
    # A sheet can make many decisions at once.
    ids: Annotated[list[Id], Field(max_length=20_000)]


class TopicChange(BaseModel):
    change: Literal["name", "merge", "separate"]
    id: int
    name: Text = ""
    was: Text = ""
    into: int = 0
    parts: Annotated[list[Id], Field(max_length=1000)] = []


@router.post("/proposals")
def decide_proposals(viewer: Changing, asked: ProposalDecision) -> Reply:
    ways: dict[str, Callable[[Decider, int], int | list[int]]] = {
        "approve": lambda decider, id_: decider.approve(id_, asked.note, asked.category or None),
        "approve_plain": lambda decider, id_: decider.approve_in_bulk(id_, asked.note),
        "reject": lambda decider, id_: decider.reject(id_, asked.note),
        "pin": lambda decider, id_: decider.keep(id_, asked.note),
    }
    outcome = decide_each(viewer.ws, viewer.name, asked.ids, ways[asked.decision], viewer.rights)
    with viewer.ws.db.read() as connection:
        for id_, url in connection.execute(
            select(*proposals.c["id", "url"]).where(proposals.c.id.in_(outcome.skipped))
        ):
            outcome.warnings[id_] = f"Left for you to look at: {url} - {outcome.skipped[id_]}"
    return _reply(viewer, outcome)


@router.post("/rows")
def decide_rows(viewer: Changing, asked: RowDecision) -> Reply:
    name, note, warning = asked.list_name and viewer.own_list(asked.list_name, Role.SUGGEST), asked.note, None
    if asked.decision == "add":
        if len(asked.urls) > 1 or not name:
            raise InputError("Add one URL at a time, to one list. Many can go in the suggestions file.")
        try:
            warning = vet_addition(viewer.ws, name, asked.urls[0], must_be_live=not asked.anyway)
        except NotLiveError as error:
            again = {"path": "rows", "body": asked.model_dump() | {"anyway": True}, "label": "Add it anyway"}
            return {"done": [], "refused": [f"Not added. {error}"], "offer": again}
    ways: dict[str, Callable[[Decider, str], int]] = {
        "add": lambda decider, url: decider.add(name, url, asked.category, asked.notes, note),
        "retire": lambda decider, url: decider.retire(name, url, note, is_unsafe=asked.is_unsafe),
        "recategorise": lambda decider, url: decider.recategorise(
            name, url, asked.category, note, asked.was.get(url, "")
        ),
        "pin": lambda decider, url: decider.pin(url, note),
        "unpin": lambda decider, url: decider.unpin(url, note),
        "accept": lambda decider, url: decider.accept(url, note),
    }
    outcome = decide_each(viewer.ws, viewer.name, asked.urls, ways[asked.decision], viewer.rights)
    outcome.warnings |= dict.fromkeys(outcome.decided, warning) if warning else {}
    return _reply(viewer, outcome)


@router.post("/undo")
def undo(viewer: Changing, asked: Undo) -> Reply:
    newest_first = sorted(asked.ids, reverse=True)
    outcome = decide_each(viewer.ws, viewer.name, newest_first, lambda decider, id_: decider.undo(id_), viewer.rights)
    reply = _reply(viewer, outcome)
    return reply | {"decisions": [], "undo": None, "remark": reply["remark"] and f"Undone: {reply['remark']}"}


@router.post("/sheet")
async def import_sheet(viewer: Changing, request: Request) -> Reply:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "decisions.csv")
        path.write_bytes(await request.body())
        try:
            outcome = await run_in_threadpool(decide_from_sheet, viewer.ws, viewer.name, path, viewer.rights)
        except InputError as error:
            raise HTTPException(400, str(error).replace(str(path), "The file")) from None
    remark = f"Decisions imported: {len(outcome.decided)}."
    return await run_in_threadpool(_reply, viewer, outcome, remark)


@router.post("/topics")
def change_topic(viewer: Changing, asked: TopicChange) -> Reply:
    # Every list shares the topics.
    viewer.rights.require_coordinator()
    back: dict[str, Any] | None = None
    warnings = []
    if asked.change == "name":
        name_topic(viewer.ws, viewer.name, asked.id, asked.name, asked.was)
        remark = f"Renamed topic {asked.id}"
        back = {"change": "name", "id": asked.id, "name": asked.was, "was": " ".join(asked.name.split())}
    elif asked.change == "merge":
        moved, parts = merge_topics(viewer.ws, viewer.name, asked.id, asked.into)
        remark = f"Merged topic {moved} into {asked.into}"
        back = {"change": "separate", "id": moved, "into": asked.into, "parts": parts}
    else:
        separate_topic(viewer.ws, viewer.name, asked.id, asked.into, asked.parts)
        remark, warnings = f"Separated topic {asked.id}", ["Its pages return to it when the topics are next fitted."]
    undoing = back and _undoing("topics", back, remark)
    return {"remark": remark, "undo": undoing, "warnings": warnings, "refused": _start_publishing(viewer)}


@router.post("/publish")
def publish_now(viewer: Changing) -> Reply:
    if viewer.rights.highest < Role.PUBLISH:
        raise HTTPException(403, "You may not publish. The next cycle publishes what has been decided.")
    release = publish(viewer.ws)
    return {"remark": without_paths(viewer.request, release.summary.replace(release.address, release.version))}


def _start_publishing(viewer: Viewer) -> list[str]:
    """Starts publishing. Returns errors instead of raising them, since the decision is saved either way."""
    try:
        if start := viewer.request.app.state.start_publishing:
            start(viewer.name)
    except Exception as error:
        log.exception("Publishing could not be started.")
        cause = str(error) if isinstance(error, ProbekeeperError) else "The server's log has the cause."
        return [f"Saved, but publishing did not start. {cause} You can press Publish now under Releases."]
    return []


def _reply(viewer: Viewer, outcome: Decided[Any], remark: str = "") -> Reply:
    """Starts publishing if anything was decided, and says what was."""
    logged = [decision for ids in outcome.decided.values() for decision in ids]
    remark = remark or _summary(viewer, outcome.decided)
    warnings = [*outcome.warnings.values(), *["It waits for another person's approval."] * bool(outcome.waiting)]
    is_changed = len(outcome.decided) > len(outcome.waiting)
    refused = [*dict.fromkeys(outcome.refused.values()), *(_start_publishing(viewer) if is_changed else ())]
    return {
        "done": list(outcome.decided),
        "waiting": list(outcome.waiting),
        "decisions": logged,
        "remark": remark,
        "undo": _undoing("undo", {"ids": logged}, remark) if logged else None,
        "warnings": _shown(viewer, warnings),
        "refused": _shown(viewer, refused),
    }


def _summary(viewer: Viewer, decided: Mapping[Any, list[int]]) -> str:
    if not decided:
        return ""
    with viewer.ws.db.read() as connection:
        first = connection.execute(select(decisions).where(decisions.c.id == min(map(min, decided.values())))).one()
    return f"{deed(first)}: {first.url}" + f", and {len(decided) - 1:,} more" * (len(decided) > 1)


def _undoing(path: str, body: dict[str, Any], what: str) -> dict[str, Any]:
    return {"path": path, "body": body, "label": f"Undo “{what.rstrip('.')}”"}


def _shown(viewer: Viewer, messages: Iterable[str]) -> list[str]:
    return [without_paths(viewer.request, message) for message in messages]
