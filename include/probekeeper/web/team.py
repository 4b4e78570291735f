"""The coordinator's routes: who looks after which list."""

from typing import Any, Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel

from probekeeper.curation.people import invitation_link, invite, load_people, revoke
from probekeeper.curation.rights import Role
from probekeeper.web.context import Changing, Text, Viewing
from probekeeper.web.queries import health

router = APIRouter()

_AGEING_DAYS = 14


class PersonChange(BaseModel):
    change: Literal["invite", "revoke"]
    name: Text
    # Names, between spaces or commas.
    lists: Text = ""
    role: Text = "decide"
    notify: Text = ""


@router.get("/people")
def people_page(viewer: Viewing) -> Response:
    viewer.rights.require_coordinator()
    with viewer.ws.db.read() as connection:
        people = load_people(connection)
        lists = [item for item in health(connection, viewer.ws.now(), viewer.rights) if not item.study_only]
    deciders = {item.name: sum(one.rights.on(item.name) >= Role.DECIDE for one in people) for item in lists}
    return viewer.page(
        "people.html",
        people=people,
        uncurated=[item for item in lists if not deciders[item.name]],
        short_handed=[
            item for item in lists if 0 < deciders[item.name] < viewer.ws.settings.policy_for(item.name).approvers
        ],
        ageing=sorted(
            (item for item in lists if item.days_waiting >= _AGEING_DAYS), key=lambda item: -item.days_waiting
        ),
        ageing_days=_AGEING_DAYS,
    )


@router.post("/api/people")
def change_person(viewer: Changing, asked: PersonChange) -> dict[str, Any]:
    viewer.rights.require_coordinator()
    ws, request, names = viewer.ws, viewer.request, asked.lists.replace(",", " ").split()
    if asked.change == "revoke":
        revoke(ws, viewer.name, asked.name, names)
        return {"remark": f"{asked.name} has no rights {'on ' + ', '.join(names) if names else 'now'}."}
    in_airflow = not request.app.state.runs_alone
    if secret := invite(ws, asked.name, names, asked.role, in_airflow=in_airflow, notify=asked.notify or None):
        return {"link": invitation_link(ws.settings.review_url or str(request.base_url), secret), "name": asked.name}
    return {"remark": f"The Airflow login {asked.name} now has only the rights that are shown here."}
