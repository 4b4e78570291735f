"""The routes that change things. Each answers with what was done, what was refused, and the decisions to undo."""

import logging
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from fastapi import APIRouter, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import AfterValidator, BaseModel, Field

from probekeeper.curation.batches import Decided, decide_each
from probekeeper.curation.decisions import Decider
from probekeeper.curation.lookups import require_list
from probekeeper.curation.newcomers import vet_addition
from probekeeper.curation.sheets import decide_from_sheet
from probekeeper.errors import InputError, ProbekeeperError
from probekeeper.publish.steps import publish
from probekeeper.store.database import storable
from probekeeper.topics.catalogue import merge_topics, name_topic, separate_topic
from probekeeper.web.context import Deciding

log = logging.getLogger(__name__)
router = APIRouter(prefix="/api")

_Item = TypeVar("_Item")
Reply = dict[str, Any]
Text = Annotated[str, Field(max_length=4000), AfterValidator(storable)]
Ids = Annotated[list[int], Field(max_length=1000)]


class ProposalDecision(BaseModel):
    decision: Literal["approve", "reject", "pin"]
    ids: Ids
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


class Undo(BaseModel):
    ids: Ids


class TopicChange(BaseModel):
    change: Literal["name", "merge", "separate"]
    id: int
    name: Text = ""
    was: Text = ""
    into: int = 0


@router.post("/proposals")
def decide_proposals(viewer: Deciding, asked: ProposalDecision) -> Reply:
    ways: dict[str, Callable[[Decider, int], int | list[int]]] = {
        "approve": lambda decider, id_: decider.approve(id_, asked.note, asked.category or None),
        "reject": lambda decider, id_: decider.reject(id_, asked.note),
        "pin": lambda decider, id_: decider.keep(id_, asked.note),
    }
    return _decide(viewer, asked.ids, ways[asked.decision])


@router.post("/rows")
def decide_rows(viewer: Deciding, asked: RowDecision) -> Reply:
    name, note, warning = asked.list_name and require_list(viewer.ws, asked.list_name), asked.note, None
    if asked.decision == "add":
        if len(asked.urls) > 1:
            raise InputError(
                "Add one URL at a time, or put many in the suggestions file. The next harvest checks them."
            )
        warning = vet_addition(viewer.ws, name, asked.urls[0])
    ways: dict[str, Callable[[Decider, str], int]] = {
        "add": lambda decider, url: decider.add(name, url, asked.category, asked.notes, note),
        "retire": lambda decider, url: decider.retire(name, url, note),
        "recategorise": lambda decider, url: decider.recategorise(
            name, url, asked.category, note, asked.was.get(url, "")
        ),
        "pin": lambda decider, url: decider.pin(url, note),
        "unpin": lambda decider, url: decider.unpin(url, note),
        "accept": lambda decider, url: decider.accept(url, note),
    }
    return _decide(viewer, asked.urls, ways[asked.decision]) | {"remark": warning and f"Added. {warning}"}


@router.post("/undo")
def undo(viewer: Deciding, asked: Undo) -> Reply:
    reply = _decide(viewer, sorted(asked.ids, reverse=True), lambda decider, id_: decider.undo(id_))
    return reply | {"decisions": []}


@router.post("/sheet")
async def import_sheet(viewer: Deciding, request: Request) -> Reply:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "decisions.csv")
        path.write_bytes(await request.body())
        try:
            outcome = await run_in_threadpool(lambda: decide_from_sheet(viewer.ws, viewer.curator.name, path))
        except InputError as error:
            raise HTTPException(400, str(error).replace(str(path), "The file")) from None
    reply = await run_in_threadpool(_reply, viewer, outcome)
    return reply | {"remark": f"Decisions imported: {len(outcome.decided)}."}


@router.post("/topics")
def change_topic(viewer: Deciding, asked: TopicChange) -> Reply:
    if asked.change == "name":
        name_topic(viewer.ws, viewer.curator.name, asked.id, asked.name, asked.was)
    elif asked.change == "merge":
        merge_topics(viewer.ws, viewer.curator.name, asked.id, asked.into)
    else:
        separate_topic(viewer.ws, viewer.curator.name, asked.id)
    return _reply(viewer, Decided()) | {"refused": _start_publishing(viewer)}


@router.post("/publish")
def publish_now(viewer: Deciding) -> Reply:
    return _reply(viewer, Decided()) | {"remark": publish(viewer.ws).summary}


def _decide(viewer: Deciding, items: Iterable[_Item], way: Callable[[Decider, _Item], int | list[int]]) -> Reply:
    return _reply(viewer, decide_each(viewer.ws, viewer.curator.name, items, way))


def _start_publishing(viewer: Deciding) -> list[str]:
    """Starts publishing. Returns errors instead of raising them, since the decision is saved either way."""
    try:
        if start := viewer.request.app.state.start_publishing:
            start(viewer.curator.name)
    except Exception as error:
        log.exception("Publishing could not be started.")
        cause = str(error) if isinstance(error, ProbekeeperError) else "The server's log has the cause."
        return [f"Saved, but publishing did not start. {cause} You can press Publish now under Releases."]
    return []


def _reply(viewer: Deciding, outcome: Decided[Any]) -> Reply:
    """Starts publishing if anything was decided, and says what was."""
    return {
        "done": list(outcome.decided),
        "decisions": [decision for logged in outcome.decided.values() for decision in logged],
        "warnings": list(outcome.warnings.values()),
        "refused": [*outcome.refused.values(), *(_start_publishing(viewer) if outcome.decided else ())],
    }
