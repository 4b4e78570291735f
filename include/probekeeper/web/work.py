"""The routes for a curator's longer work: audits, harvests, the scorecard and the pull request."""

from typing import Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Response
from pydantic import BaseModel

from probekeeper.curation.rights import Role
from probekeeper.errors import InputError, ServiceError
from probekeeper.harvest.brief import checked_brief
from probekeeper.harvest.dropped import dropped_candidates
from probekeeper.lists.sources import checked_list_name
from probekeeper.operations.jobs import Job, load_jobs, start_job
from probekeeper.private_store import audit_report_key
from probekeeper.publish.export import Export, export_patches, note_sent
from probekeeper.reports.ranking import load_ranking
from probekeeper.store.objects import has_object
from probekeeper.store.schema.people import jobs
from probekeeper.web.context import Changing, RowId, Text, Viewer, Viewing

router = APIRouter()

_DROPPED_SHOWN = 50


class JobRequest(BaseModel):
    kind: Literal["audit", "harvest", "gists", "scorecard"]
    list_name: Text = ""
    https: bool = False
    country: Text = ""
    category: Text = ""
    # One a line.
    keywords: Text = ""
    seeds: Text = ""


class Sending(BaseModel):
    list_name: Text


@router.get("/lists/{name}/work")
def work_page(viewer: Viewing, name: str) -> Response:
    name = viewer.own_list(name)
    dropped = [one for one in dropped_candidates(viewer.ws, name) if one.can_be_rescued][:_DROPPED_SHOWN]
    has_report = has_object(viewer.ws.snapshots, audit_report_key(name))
    found = _jobs(viewer, jobs.c.list_name == name)
    return viewer.list_page("work.html", name, jobs=found, dropped=dropped, has_report=has_report)


@router.get("/lists/{name}/audit.html")
def audit_report(viewer: Viewing, name: str) -> Response:
    if not has_object(viewer.ws.snapshots, key := audit_report_key(name := viewer.own_list(name))):
        raise HTTPException(404, f"{name} has not been audited yet.")
    return _download(viewer.ws.snapshots.get(key), f"{name}-audit.html")


@router.post("/api/jobs")
def begin_job(viewer: Changing, asked: JobRequest) -> dict[str, Any]:
    options: dict[str, Any] = {"https": asked.https} if asked.kind == "audit" else {}
    if asked.kind == "scorecard":
        if viewer.rights.highest < Role.DECIDE:
            raise HTTPException(403, "Ask someone who may decide to score the lists.")
        name = ""
    elif asked.kind == "harvest" and viewer.rights.coordinates:
        name = checked_list_name(asked.list_name.strip())
    else:
        name = viewer.own_list(asked.list_name, Role.DECIDE)
    if asked.kind == "harvest":
        # A list's country decides which rules keep its volunteers safe.
        if asked.country:
            viewer.rights.require_coordinator()
        options = {"country": asked.country.strip() or None, "category": asked.category or None}
        options |= {"keywords": list(filter(str.strip, asked.keywords.splitlines())), "seeds": asked.seeds.split()}
        checked_brief(**options)
    job_id = start_job(viewer.ws, asked.kind, name, options, viewer.request.app.state.start_job)
    return {"go_to": f"/jobs/{job_id}"}


@router.get("/jobs/{job_id}")
def job_page(viewer: Viewing, job_id: RowId, part: bool = False) -> Response:
    if not (found := _jobs(viewer, jobs.c.id == job_id)):
        raise HTTPException(404, "There is no such job.")
    if found[0].list_name:
        viewer.rights.require(Role.LOOK, found[0].list_name)
    return viewer.page("job_state.html" if part else "job.html", job=found[0])


@router.get("/scorecard")
def scorecard_page(viewer: Viewing) -> Response:
    running = [job for job in _jobs(viewer, jobs.c.kind == "scorecard") if job.is_active]
    return viewer.page("scorecard.html", ranking=load_ranking(viewer.ws), running=running)


@router.get("/lists/{name}/pull-request")
def pull_request_page(viewer: Viewing, name: str, part: bool = False) -> Response:
    """Upstream's files may have to be fetched first, so the page asks for its `part` afterwards."""
    name, export, fault = viewer.own_list(name, Role.DECIDE), None, ""
    if not part:
        return viewer.list_page("pull_request.html", name)
    try:
        export = next(export_patches(viewer.ws, [name]), None)
    except (InputError, ServiceError) as error:
        fault = str(error)
    return viewer.page("patch.html", name=name, export=export, fault=fault)


@router.get("/lists/{name}/pull-request.{ending}")
def pull_request_file(viewer: Viewing, name: str, ending: Literal["patch", "md"]) -> Response:
    export = _export(viewer, name)
    return _download(
        export.patch if ending == "patch" else export.pull_request.encode(), f"{export.list_name}.{ending}"
    )


@router.post("/api/sent")
def mark_sent(viewer: Changing, asked: Sending) -> dict[str, Any]:
    note_sent(viewer.ws, _export(viewer, asked.list_name))
    return {"remark": "Noted. Each change stays in this patch until upstream takes or declines it."}


def _export(viewer: Viewer, list_name: str) -> Export:
    if export := next(export_patches(viewer.ws, [viewer.own_list(list_name, Role.DECIDE)]), None):
        return export
    raise HTTPException(404, "The list does not differ from upstream's, so there is nothing to send.")


def _jobs(viewer: Viewer, condition: Any) -> list[Job]:
    with viewer.ws.db.read() as connection:
        return load_jobs(connection, viewer.ws.now(), condition)


def _download(data: bytes, file_name: str) -> Response:
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(file_name)}"}
    return Response(data, media_type="application/octet-stream", headers=headers)
